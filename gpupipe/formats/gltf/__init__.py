"""glTF 2.0 and GLB: the default scene's tree of nodes, with all that hangs from them."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from gpupipe.formats.gltf.accessors import DRACO
from gpupipe.formats.gltf.animation import read_clips, read_skin, weighted_nodes
from gpupipe.formats.gltf.document import MESHOPT, Document, Entry
from gpupipe.formats.gltf.materials import Materials
from gpupipe.formats.gltf.meshes import is_skinned, read_primitive
from gpupipe.formats.gltf.pointers import POINTER, Holders
from gpupipe.formats.gltf.pose import instance_transforms, local_transform, morph_weights
from gpupipe.formats.gltf.staging import LIGHTS, read_camera, read_light
from gpupipe.formats.gltf.textures import protect_images
from gpupipe.formats.source import Parent, Source
from gpupipe.scene.graph import Scene
from gpupipe.scene.materials import Material
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.node import Node

MAX_DEPTH = 4096
_NODE_SIZE = 1024  # About the bytes that a scene's node takes.
_VISIBILITY = "KHR_node_visibility"
_SUPPORTED = (
    DRACO,
    _VISIBILITY,
    LIGHTS,
    POINTER,
    *MESHOPT,
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_basisu",
    "KHR_texture_transform",
)


def read(source: Source) -> None:
    """Add the file's default scene."""
    parent = source.parent()
    top = Document(source).top
    _check_support(top)
    protect_images(top)
    roots = _roots(top)
    builder = _Builder(top, parent)
    if "scene" in top:
        roots = top.link("scene", "scenes").links("nodes", "nodes")
    elif scenes := top.children("scenes"):
        roots = scenes[0].links("nodes", "nodes")
    for count, (node, above) in enumerate(_walk(roots), 1):
        builder.add(node, above)
        source.report(count / len(top.items("nodes")))
    if "nodes" not in top:  # A library of meshes, with no scene: show them as they are.
        for mesh in top.children("meshes"):
            for content, material in builder.primitives(mesh, mesh):
                parent.add(content, material, name=mesh.name)
    builder.finish(source.scene)


def _check_support(top: Entry) -> None:
    asset = top.child("asset")
    if not (version := asset.text("version")).startswith("2"):
        raise asset.error(f"this is glTF {version:.20}: export it as glTF 2.0")
    if (version := asset.text("minVersion", "2.0")) != "2.0":
        raise asset.error(f"it needs a reader of glTF {version:.20}: export it as glTF 2.0")
    lacking = [str(name) for name in top.items("extensionsRequired") if name not in _SUPPORTED]
    if lacking:
        raise top.error(f"it requires {', '.join(lacking)}, which gpupipe lacks: export it without")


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

    def __init__(self, top: Entry, origin: Parent) -> None:
        self._top, self._origin = top, origin
        self._materials = Materials()
        self._meshes: dict[object, list[tuple[Mesh, Material]]] = {}
        self._weighted = weighted_nodes(top)
        # These three go by a node's place in the file.
        self._placed: dict[str, Node] = {}
        self._shown: dict[str, list[Mesh]] = {}
        self._hidden: set[str] = set()
        self._holders: Holders = defaultdict(list)
        self._skinned: dict[Mesh, tuple[Node, Entry]] = {}
        self._parents = {
            child.place: node
            for node in top.children("nodes")
            for child in node.links("children", "nodes")
        }

    def add(self, node: Entry, above: str) -> None:
        parent = self._placed.get(above, self._origin)
        transform, instances = local_transform(node), instance_transforms(node)
        mesh = node.link("mesh", "meshes") if "mesh" in node else node.child("mesh")
        is_visible = above not in self._hidden and node.extension(_VISIBILITY).flag("visible", True)
        if not is_visible:  # It still places its joints and cameras.
            self._hidden.add(node.place)
        primitives, skin = self.primitives(node, mesh) if is_visible else [], _skin(node, mesh)
        node.document.spend(_NODE_SIZE * len(primitives), node)
        if len(primitives) == 1 and instances is None and skin is None:
            added = parent.add(*primitives[0], transform, node.name or mesh.name)
        else:
            added = parent.add(transform=transform, name=node.name)
            for content, material in primitives:
                if instances is not None:
                    node.document.spend(instances.nbytes, node)
                name = mesh.name or node.name
                if skin is None or not np.size(getattr(content, "joints", ())):
                    added.add(content, material, instances, name)
                else:  # Joints alone place a skinned mesh: its node's transform does not count.
                    self._skinned[content] = self._origin.add(content, material, name=name), skin
        self._placed[node.place] = added
        self._shown[node.place] = [content for content, _ in primitives]
        if is_visible and node.document.source.wants_lights and (link := node.extension(LIGHTS)):
            light = link.link("light", "lights", self._top.extension(LIGHTS))
            self._holders[light.place].append(added.add(read_light(light), name=light.name))
        if "camera" in node and (camera := read_camera(lens := node.link("camera", "cameras"))):
            self._holders[lens.place].append(added.add(camera, name=node.name or lens.name))

    def primitives(self, node: Entry, mesh: Entry) -> list[tuple[Mesh, Material]]:
        weights, skin = morph_weights(node, mesh), _skin(node, mesh)
        pose = node.place if node.place in self._weighted else weights
        key = (mesh.place, pose, None if skin is None else skin.place)
        if key not in self._meshes:
            self._meshes[key] = [
                drawn
                for primitive in mesh.children("primitives")
                if (drawn := read_primitive(primitive, self._materials, weights, skin))
            ]
        return self._meshes[key]

    def finish(self, scene: Scene) -> None:
        """Add what refers to other nodes, now that all are there."""
        for node, skin in self._skinned.values():
            joints = [self._joint(joint) for joint in skin.links("joints", "nodes")]
            scene.skins.append(read_skin(skin, node, joints))
        for node in scene.nodes if self._top.items("animations") else ():
            if node.mesh:
                self._holders[self._materials.places[node.material]].append(node)
        scene.animations += read_clips(self._top, self._placed, self._shown, self._holders)

    def _joint(self, joint: Entry) -> Node:
        """Some exporters leave the skeleton out of the scene. It then comes in as empty nodes."""
        missing, node = [], joint
        while node.place not in self._placed:
            missing.append(node)
            if node.place not in self._parents:
                break
            node = self._parents[node.place]
        parent = self._placed.get(node.place, self._origin)
        for node in reversed(missing):
            parent = parent.add(transform=local_transform(node), name=node.name)
            self._placed[node.place] = parent
        return self._placed[joint.place]


def _skin(node: Entry, mesh: Entry) -> Entry | None:
    if "skin" in node and any(map(is_skinned, mesh.children("primitives"))):
        return node.link("skin", "skins")
    return None
