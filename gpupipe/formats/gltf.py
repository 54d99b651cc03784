"""glTF 2.0 and GLB: the default scene's tree of nodes, with its meshes and lights."""

from collections.abc import Iterator

import numpy as np

from gpupipe.formats.gltf_accessors import DRACO
from gpupipe.formats.gltf_document import Document, Entry
from gpupipe.formats.gltf_materials import Materials
from gpupipe.formats.gltf_meshes import read_primitive
from gpupipe.formats.gltf_pose import (
    instance_transforms,
    joint_matrices,
    local_transform,
    morph_weights,
)
from gpupipe.formats.source import Parent, Source
from gpupipe.scene.arrays import Array
from gpupipe.scene.graph import Node
from gpupipe.scene.lights import DirectionalLight, Light, PointLight
from gpupipe.scene.materials import Material
from gpupipe.scene.mesh import Mesh

MAX_DEPTH = 4096
_NODE_SIZE = 1024  # About the bytes that a scene's node takes.
_LIGHTS = "KHR_lights_punctual"
_SUPPORTED = (
    DRACO,
    _LIGHTS,
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
)
_REMEDIES = {
    "EXT_meshopt_compression": "unpack it with `gltfpack -noq -i in.glb -o out.glb`",
    "KHR_meshopt_compression": "unpack it with `gltfpack -noq -i in.glb -o out.glb`",
    "KHR_texture_basisu": "export it with PNG, JPEG or WebP textures",
}


def read(source: Source, parent: Parent) -> None:
    """Add the file's default scene to `parent`."""
    top = Document(source).top
    _check_support(top)
    roots = _roots(top)
    builder = _Builder(top, parent, roots)
    if "scene" in top:
        roots = top.link("scene", "scenes").links("nodes", "nodes")
    elif scenes := top.children("scenes"):
        roots = scenes[0].links("nodes", "nodes")
    placed: dict[str, Parent] = {"": parent}
    for node, above in _walk(roots):
        placed[node.place] = builder.add(node, placed[above])
        source.report((len(placed) - 1) / len(top.items("nodes")))
    if "nodes" not in top:  # A library of meshes, with no scene: show them as they are.
        for mesh in top.children("meshes"):
            for content, material in builder.primitives(mesh, mesh):
                parent.add(content, material, name=mesh.name)


def _check_support(top: Entry) -> None:
    asset = top.child("asset")
    if not (version := asset.text("version")).startswith("2"):
        raise asset.error(f"this is glTF {version:.20}: export it as glTF 2.0")
    if (version := asset.text("minVersion", "2.0")) != "2.0":
        raise asset.error(f"it needs a reader of glTF {version:.20}: export it as glTF 2.0")
    lacking = [str(name) for name in top.items("extensionsRequired") if name not in _SUPPORTED]
    if lacking:
        remedy = _REMEDIES.get(lacking[0], "export it without")
        raise top.error(f"it requires {', '.join(lacking)}, which gpupipe lacks: {remedy}")


def _roots(top: Entry) -> list[Entry]:
    """The nodes that have no parent, once it is certain that all nodes form trees."""
    nodes = top.children("nodes")
    children = {child.place for node in nodes for child in node.links("children", "nodes")}
    roots = [node for node in nodes if node.place not in children]
    reached = {node.place for node, _ in _walk(roots)}
    for node in nodes:
        if node.place not in reached:
            raise node.error("its ancestors form a cycle")
    return roots


def _walk(roots: list[Entry]) -> Iterator[tuple[Entry, str]]:
    """Each node with its parent's place, depth first in the file's order."""
    seen = set()
    waiting = [(node, "", 1) for node in reversed(roots)]
    while waiting:
        node, above, depth = waiting.pop()
        if node.place in seen:
            raise node.error("it has two parents, or lies on a cycle")
        if depth > MAX_DEPTH:
            raise node.error(f"it is nested deeper than the limit of {MAX_DEPTH}")
        seen.add(node.place)
        yield node, above
        waiting += [(c, node.place, depth + 1) for c in reversed(node.links("children", "nodes"))]


class _Builder:
    """Turns nodes into the scene's. Nodes that show the same mesh in the same pose share it."""

    def __init__(self, top: Entry, origin: Parent, roots: list[Entry]) -> None:
        self._top, self._origin = top, origin
        self._materials = Materials()
        self._meshes: dict[object, list[tuple[Mesh, Material | None]]] = {}
        self._worlds: dict[str, Array] = {"": np.eye(4)}
        for node, above in _walk(roots) if "skins" in top else ():
            local, world = local_transform(node), self._worlds[above]
            self._worlds[node.place] = world if local is None else world @ local

    def add(self, node: Entry, parent: Parent) -> Node:
        transform, instances = local_transform(node), instance_transforms(node)
        mesh = node.link("mesh", "meshes") if "mesh" in node else node.child("mesh")
        primitives, is_skinned = self.primitives(node, mesh), _is_skinned(node, mesh)
        node.document.spend(_NODE_SIZE * len(primitives), node)
        if len(primitives) == 1 and instances is None and not is_skinned:
            added = parent.add(*primitives[0], transform, node.name or mesh.name)
        else:
            added = parent.add(transform=transform, name=node.name)
            # Joints alone place a skinned mesh: its own node's transform does not count.
            holder = self._origin if is_skinned else added
            for content, material in primitives:
                if instances is not None:
                    node.document.spend(instances.nbytes, node)
                holder.add(content, material, instances, mesh.name or node.name)
        if node.document.source.wants_lights and (link := node.extension(_LIGHTS)):
            light = link.link("light", "lights", self._top.extension(_LIGHTS))
            added.add(_light(light), name=light.name)
        return added

    def primitives(self, node: Entry, mesh: Entry) -> list[tuple[Mesh, Material | None]]:
        if not mesh:
            return []
        weights = morph_weights(node, mesh)
        skin = node.link("skin", "skins") if _is_skinned(node, mesh) else None
        key = (mesh.place, weights, None if skin is None else skin.place)
        if key not in self._meshes:
            joints = None if skin is None else joint_matrices(skin, self._worlds)
            self._meshes[key] = [
                drawn
                for primitive in mesh.children("primitives")
                if (drawn := read_primitive(primitive, self._materials, weights, joints))
            ]
        return self._meshes[key]


def _is_skinned(node: Entry, mesh: Entry) -> bool:
    return "skin" in node and any(
        "JOINTS_0" in primitive.child("attributes") for primitive in mesh.children("primitives")
    )


def _light(entry: Entry) -> Light:
    kind, color = entry.text("type"), entry.numbers("color", (1, 1, 1)).clip(0, 1)
    intensity = min(max(entry.number("intensity", 1), 0), 1e30)
    if kind == "directional":
        return DirectionalLight(color=color, intensity=intensity)
    if kind == "spot":
        entry.document.source.leave_out("the cones of spot lights, which shine all around instead")
    elif kind != "point":
        raise entry.error(f"unknown type of light {kind!r:.40}")
    return PointLight(color=color, intensity=intensity)
