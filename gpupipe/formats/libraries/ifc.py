"""IFC, the format of buildings, through IfcOpenShell."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from gpupipe.formats.axes import TURNS
from gpupipe.formats.libraries.isolated import read_isolated
from gpupipe.formats.meshes.surfaces import Surface
from gpupipe.formats.source import Source, map_bytes
from gpupipe.scene.materials import BlinnPhong, Material
from gpupipe.scene.mesh import Mesh

_FAINTEST = 0.15  # Programs give glass a transparency of 1, and draw it all the same.


def read(source: Source) -> None:
    """Add a node for each element, in the file's order."""
    data = map_bytes(source.path)
    if b"END-ISO-10303-21" not in bytes(data[-1024:]):
        raise source.error("the file is cut short, or is not IFC: it must end in END-ISO-10303-21")
    geometries, placed, failed = read_isolated(source, "ifcopenshell", data)
    if not placed:
        raise source.error("none of its elements has a shape that can be built")
    if failed:
        source.warn(
            f"the shapes of {len(failed):,} elements cannot be built, such as {failed[0]!r:.60}"
        )
    parent, materials = source.parent(TURNS["z"]), cache(_material)
    meshes = {key: list(_meshes(geometry, materials)) for key, geometry in geometries.items()}
    for name, matrix, key in placed:
        node = parent.add(transform=np.reshape(matrix, (4, 4)).T, name=name)
        for mesh, material in meshes[key]:
            node.add(mesh, material, name=name)


def _meshes(geometry: dict[str, Any], materials: Any) -> Iterator[tuple[Mesh, Material | None]]:
    triangles = np.frombuffer(geometry["triangles"], np.int32).reshape(-1, 3)
    if not len(triangles):
        return
    surface = Surface(np.frombuffer(geometry["positions"]).reshape(-1, 3), triangles)
    surface.complete_normals()
    # Each piece of an element has a style of its own, and most are alike.
    styles = [*geometry["styles"], None]  # The last is for −1.
    firsts: dict[object, int] = {}
    alike = np.array([firsts.setdefault(style, number) for number, style in enumerate(styles)])
    for number, own in surface.by_owner(alike[np.frombuffer(geometry["style"], np.int32)]):
        yield own.mesh(), styles[number] and materials(styles[number])


def _material(color: tuple[float, ...]) -> Material:
    return BlinnPhong(np.nan_to_num(color, nan=1).clip((0, 0, 0, _FAINTEST), 1).tolist())
