"""COLLADA, FBX and 3DS, through Assimp."""

import re
from typing import Any

import numpy as np

from gpupipe.formats.axes import scale_of
from gpupipe.formats.libraries import fbx
from gpupipe.formats.libraries.isolated import read_isolated
from gpupipe.formats.looks.phong import Materials, PhongDefinition
from gpupipe.formats.looks.phong_maps import Map
from gpupipe.formats.meshes.surfaces import Surface
from gpupipe.formats.meshes.vertices import usable_normals, vertex_colors
from gpupipe.formats.source import Parent, Source, map_bytes
from gpupipe.scene.materials import Material
from gpupipe.scene.mesh import Mesh

# The values of aiTextureType that can fill each map. The later ones are those of PBR materials.
_TEXTURE_TYPES = {"color": (1, 12), "opacity": (8,), "glow": (4, 14), "relief": (6, 13, 5)}
_WRAPS = {1: "clamp", 2: "mirror", 3: "clamp"}  # aiTextureMapMode
_NUMBERS = {
    "kd": "COLOR_DIFFUSE",
    "ks": "COLOR_SPECULAR",
    "ke": "COLOR_EMISSIVE",
    "ns": "SHININESS",
    "d": "OPACITY",
}
_DAE_LINES = re.compile(rb"<(lines|linestrips)\b(?:[^>]*/>|.*?(?:</\1>|\Z))", re.DOTALL)
_DAE_ANIMATION = re.compile(rb"<channel\b")


def read(source: Source) -> None:
    """Add the file's nodes, as they stand at rest."""
    data, metres = _prepared(source)
    meshes, definitions, (root, *nodes) = read_isolated(source, "assimp_py", data)
    materials, definitions = Materials(source), [_definition(source, one) for one in definitions]
    drawn = [_dressed(one, definitions[one["material"]], materials) for one in meshes]
    if not any(drawn):
        raise source.error("there are no faces in it")

    # Assimp puts the file's axes in the root's matrix, and but for FBX its unit too.
    linear = np.array(root[2])[:3, :3]
    if not 0 < (scale := scale_of(linear)) < np.inf:
        raise source.error("its unit or its axes make no sense")
    top = source.parent(np.round(linear / scale, 6) + 0, metres or float(f"{scale:.7g}"))
    placed: list[Parent] = [top]
    for parent, name, matrix, _ in nodes:
        placed.append(placed[parent].add(transform=[*matrix[:3], (0, 0, 0, 1)], name=name))
    for node, (_, name, _, own) in zip(placed, [root, *nodes], strict=True):
        for mesh, material in (one for number in own for one in drawn[number]):
            node.add(mesh, material, name=name)


def _prepared(source: Source) -> tuple[bytes | memoryview, float | None]:
    """What Assimp is given, and the unit if it will not say. It takes some cut files as whole."""
    data, kind = map_bytes(source.path), source.path.suffix.lower()
    if kind == ".fbx":
        return fbx.prepare(source, data)
    if kind == ".3ds":
        if bytes(data[:2]) != b"MM" or not 6 < int.from_bytes(data[2:6], "little") <= len(data):
            raise source.error("the file is cut short, or is not a 3DS model")
        return data, None
    if _DAE_ANIMATION.search(data):
        source.leave_out("COLLADA's animations")
    faces, count = _DAE_LINES.subn(b"", data)  # The binding refuses a file that has any lines.
    if count:
        source.leave_out("COLLADA's lines")
    return faces, None


def _definition(source: Source, stored: dict[str, Any]) -> PhongDefinition | None:
    if stored.get("NAME") in ("DefaultMaterial", "%%%DEFAULT"):
        return None
    numbers = {k: np.ravel(stored[name]).tolist() for k, name in _NUMBERS.items() if name in stored}
    numbers = {key: values for key, values in numbers.items() if np.isfinite(values).all()}
    if "ks" in numbers:
        numbers["ks"] = [value * stored.get("SHININESS_STRENGTH", 1) for value in numbers["ks"]]
    if len(color := numbers.get("kd", [])) == 4 and numbers.get("d", [1]) == [1]:
        numbers["d"] = color[3:]
    # The binding gives one placement for all of a material's maps.
    u, v, width, height, _ = np.nan_to_num(stored.get("UVTRANSFORM_BASE", (0, 0, 1, 1, 0))).tolist()
    wrap, maps = _WRAPS.get(stored.get("MAPPINGMODE_U_BASE", 0), "repeat"), {}
    for kind, types in _TEXTURE_TYPES.items():
        if names := [name for one in types for name in stored["TEXTURES"].get(one, ()) if name]:
            maps[kind] = Map(names[0], None, (width, height), (u, v), wrap)
    for name in (name for names in stored["TEXTURES"].values() for name in names):
        source.protect(name)
    return PhongDefinition(numbers, maps)


def _dressed(
    mesh: dict[str, Any], definition: PhongDefinition | None, materials: Materials
) -> list[tuple[Mesh, Material | None]]:
    if not (mesh["vertices"] and mesh["arrays"].get("triangles")):
        return []
    triangles = np.frombuffer(mesh["arrays"].pop("triangles"), np.int32).reshape(-1, 3)
    arrays = {
        name: np.frombuffer(data, np.float32).reshape(mesh["vertices"], -1)
        for name, data in mesh["arrays"].items()
    }
    surface = Surface(triangles=triangles, **arrays)
    if surface.uvs is not None:
        surface.uvs = np.pad(surface.uvs, ((0, 0), (0, 1)))[:, :2]
    if surface.colors is not None:
        surface.colors = vertex_colors(surface.colors[:, :3])
    if surface.normals is not None and not usable_normals(surface.normals).any():
        surface.normals = None
    surface.weld()  # Assimp gives each corner a vertex of its own.
    return materials.dress(surface, definition)
