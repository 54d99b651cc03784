"""trimesh's meshes and scenes, and through them the rarer formats."""

import io
from typing import Any

import numpy as np

from gpupipe.errors import ArgumentError, FileError
from gpupipe.formats.source import Parent, Source
from gpupipe.scene.arrays import Array
from gpupipe.scene.materials import BlinnPhong, Material
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.texture import Texture

_INSTALL = "pip install 'gpupipe[formats]'"


def read(source: Source, parent: Parent) -> None:
    """Add what trimesh finds in the file to `parent`."""
    kind = source.path.suffix.lower()[1:]
    try:
        import trimesh

        # Given bytes and a resolver, trimesh opens no file itself, so our path rules hold.
        scene = trimesh.load_scene(
            io.BytesIO(source.path.read_bytes()), kind, _Images(source), process=False
        )
    except ImportError as error:
        raise source.error(f"reading .{kind} needs {error.name or error}: {_INSTALL}") from None
    except Exception as error:  # Its readers let any kind of exception out of a bad file.
        raise source.error(f"trimesh cannot read it: {type(error).__name__}: {error}") from None
    if not scene.geometry:
        raise source.error("trimesh finds no geometry in it")
    for what in convert(scene, parent):
        source.leave_out(what)


def convert(geometry: Any, parent: Parent) -> list[str]:
    """Add a `Trimesh` or a `Scene` to `parent`, and name the kinds of thing that were left out."""
    if hasattr(geometry, "graph"):
        placed = [(str(node), *geometry.graph[node]) for node in geometry.graph.nodes_geometry]
        shapes = geometry.geometry
    elif hasattr(geometry, "vertices"):
        placed, shapes = [("", None, "")], {"": geometry}
    else:
        raise ArgumentError(f"expected a trimesh.Trimesh or Scene, not {type(geometry).__name__}")
    meshes = {key: _mesh(shape) for key, shape in shapes.items() if hasattr(shape, "faces")}
    left_out = set()
    for name, transform, key in placed:
        if key in meshes:
            parent.add(*meshes[key], transform, name)
        else:
            left_out.add("lines" if hasattr(shapes[key], "entities") else "points")
    return sorted(left_out)


class _Images:
    """What trimesh calls a resolver: it hands over the files that a model names."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def get(self, name: str) -> bytes:
        try:
            return self._source.references.find(name, is_image=True).read_bytes()
        except FileError as error:
            self._source.warn(f"a texture is left out: {error}")
            raise

    __getitem__ = get


def _mesh(shape: Any) -> tuple[Mesh, Material | None]:
    positions, triangles = np.reshape(shape.vertices, (-1, 3)), np.reshape(shape.faces, (-1, 3))
    visual = shape.visual
    if visual.kind == "face":  # A colour per face needs vertices that no other face shares.
        corners = Mesh(positions, triangles).triangles.ravel()
        colors = np.repeat(visual.face_colors, 3, axis=0)
        mesh = Mesh(positions[corners], np.arange(len(corners)).reshape(-1, 3), colors=colors)
        return mesh, _painted(colors)
    # Asking for `vertex_normals` would derive them. Only those that are already there are wanted.
    normals = shape._cache["vertex_normals"]
    if visual.kind == "vertex":
        colors = np.asarray(visual.vertex_colors)
        return Mesh(positions, triangles, normals, colors=colors), _painted(colors)
    if visual.kind != "texture":
        return Mesh(positions, triangles, normals), None
    uvs = None
    if visual.uv is not None and len(visual.uv) == len(positions):
        uvs = visual.uv[:, :2] * (1, -1) + (0, 1)  # trimesh's v runs upward.
    return Mesh(positions, triangles, normals, uvs), _material(visual.material, uvs is not None)


def _painted(colors: Array) -> Material | None:
    return BlinnPhong(alpha_mode="blend") if colors[:, 3].min(initial=255) < 255 else None


def _material(material: Any, has_uvs: bool) -> Material:
    is_pbr = hasattr(material, "baseColorTexture")
    image = material.baseColorTexture if is_pbr else getattr(material, "image", None)
    texture = Texture(image) if image is not None and has_uvs else None
    if is_pbr:  # trimesh keeps glTF's linear factor, in bytes.
        factor = material.baseColorFactor
        color = np.ones(4) if factor is None else factor / 255
        return BlinnPhong(
            color, texture=texture, alpha_mode=(material.alphaMode or "").lower() or None
        )
    return BlinnPhong("white" if texture else np.asarray(material.main_color), texture=texture)
