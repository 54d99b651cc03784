"""trimesh's meshes and scenes."""

from typing import Any

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.errors import ArgumentError
from gpupipe.formats.meshes.creases import split_creases
from gpupipe.formats.meshes.vertices import rows
from gpupipe.formats.source import Parent
from gpupipe.scene.materials import PBR, BlinnPhong, Material
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.sprites import Lines, Points
from gpupipe.scene.texture import Texture


def convert(geometry: Any, parent: Parent) -> None:
    """Add a `Trimesh`, a `PointCloud`, a `Path3D` or a `Scene` to `parent`."""
    if hasattr(geometry, "graph"):
        placed = [(str(node), *geometry.graph[node]) for node in geometry.graph.nodes_geometry]
        shapes = geometry.geometry
    elif hasattr(geometry, "vertices"):
        placed, shapes = [("", None, "")], {"": geometry}
    else:
        raise ArgumentError(f"expected a trimesh.Trimesh or Scene, not {type(geometry).__name__}")
    meshes = {
        key: _mesh(shape) if hasattr(shape, "faces") else (_sprites(shape), None)
        for key, shape in shapes.items()
    }
    for name, transform, key in placed:
        parent.add(*meshes[key], transform, name)


def _sprites(shape: Any) -> Mesh:
    if not hasattr(shape, "vertices"):
        raise ArgumentError(f"a {type(shape).__name__} cannot be drawn: turn it into a Trimesh")
    if not hasattr(shape, "entities"):
        return Points(shape.vertices, colors=shape.colors if len(shape.colors) else None)
    paths = [entity.discrete(shape.vertices) for entity in shape.entities]
    pairs = [np.stack([path[:-1], path[1:]], axis=1) for path in paths if len(path) > 1]
    ends = np.concatenate(pairs).reshape(-1, pairs[0].shape[2]) if pairs else np.zeros((0, 3))
    ends = np.pad(ends, ((0, 0), (0, 3 - ends.shape[1])))  # A drawing has no z.
    return Lines(ends, np.arange(len(ends)).reshape(-1, 2))


def _mesh(shape: Any) -> tuple[Mesh, Material | None]:
    plain = Mesh(np.reshape(shape.vertices, (-1, 3)), np.reshape(shape.faces, (-1, 3)))
    positions, triangles, visual = plain.positions, plain.triangles, shape.visual
    if visual.kind == "face":  # A colour per face needs vertices that no other face shares.
        colors = np.repeat(visual.face_colors, 3, axis=0)
        apart = np.arange(triangles.size).reshape(-1, 3)
        return Mesh(positions[triangles.ravel()], apart, colors=colors), _painted(colors)
    # Asking for `vertex_normals` would derive them. Only those that are already there are wanted.
    normals, uvs, painted, material = shape._cache["vertex_normals"], None, None, None
    if visual.kind == "vertex":
        painted = np.asarray(visual.vertex_colors)
        material = _painted(painted)
    elif visual.kind == "texture":
        if visual.uv is not None and len(visual.uv) == len(positions):
            uvs = visual.uv[:, :2] * (1, -1) + (0, 1)  # trimesh's v runs upward.
        material = _material(visual.material, uvs is not None)
    if normals is None and (creased := split_creases(positions, triangles)):
        triangles, old = creased
        positions, uvs, painted = positions[old], rows(uvs, old), rows(painted, old)
    return Mesh(positions, triangles, normals, uvs, painted), material


def _painted(colors: Array) -> Material | None:
    return BlinnPhong(alpha_mode="blend") if colors[:, 3].min(initial=255) < 255 else None


def _material(material: Any, has_uvs: bool) -> Material:
    def texture(name: str) -> Texture | None:
        image = getattr(material, name, None)
        return Texture(image) if image is not None and has_uvs else None

    def factor(name: str, default: Any) -> Any:
        return default if (value := getattr(material, name)) is None else value

    if not hasattr(material, "baseColorTexture"):
        image = texture("image")
        return BlinnPhong("white" if image else np.asarray(material.main_color), texture=image)
    return PBR(
        np.divide(factor("baseColorFactor", [255] * 4), 255),  # glTF's linear factor, in bytes.
        texture=texture("baseColorTexture"),
        alpha_mode=factor("alphaMode", "").lower() or None,
        alpha_cutoff=factor("alphaCutoff", 0.5),
        # Unlike glTF, trimesh leaves this unset for what is no metal, such as COLLADA's paints.
        metallic=factor("metallicFactor", float(material.metallicRoughnessTexture is not None)),
        roughness=np.clip(factor("roughnessFactor", 1), 0, 1),
        metallic_roughness_texture=texture("metallicRoughnessTexture"),
        normal_texture=texture("normalTexture"),
        occlusion_texture=texture("occlusionTexture"),
        emissive=np.asarray(factor("emissiveFactor", [0, 0, 0]), float),
        emissive_texture=texture("emissiveTexture"),
    )
