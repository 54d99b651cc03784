"""Tessellates the model that the first argument names, and pickles the result to the second."""

import os
import pickle
import sys
from pathlib import Path
from typing import Any

import ifcopenshell
import ifcopenshell.geom

# They have shapes, but are the air in rooms and the holes for doors.
_NOT_SOLID = ("IfcSpace", "IfcSpatialZone", "IfcOpeningElement", "IfcVirtualElement")
# CGAL is many times as fast on polygons, and Open CASCADE takes what it cannot. Manifold is faster
# still, but cuts walls under a roof wrongly.
_KERNELS = "hybrid-cgal-simple-opencascade"


def plain_geometry(geometry: Any) -> dict[str, Any]:
    """Float64 `positions` in metres, and int32 `triangles` with the `style` of each, as bytes."""
    styles = []
    for style in geometry.materials:
        color, clear = style.get_color(), style.transparency if style.has_transparency() else 0
        styles.append((color.r(), color.g(), color.b(), 1 - clear))
    return {
        "positions": geometry.verts_buffer,
        "triangles": geometry.faces_buffer,
        "style": geometry.material_ids_buffer,
        "styles": styles,
    }


def has_body(product: Any) -> bool:
    """Whether it is something to be seen."""
    if not product.Representation or any(map(product.is_a, _NOT_SOLID)):
        return False
    forms = product.Representation.Representations or ()
    return any(form.RepresentationIdentifier not in ("Axis", "FootPrint") for form in forms)


def main(model: str, result: str) -> None:
    """An error ends the process, with its message."""
    file = ifcopenshell.open(model)
    products = {one.id(): one for one in file.by_type("IfcProduct") if has_body(one)}
    geometries, placed = {}, {}
    if products:
        settings, threads = ifcopenshell.geom.settings(), os.cpu_count() or 1
        settings.set("surface-colour", True)
        shapes = ifcopenshell.geom.iterate(
            settings, file, threads, [*products.values()], geometry_library=_KERNELS
        )
        for shape in shapes:
            if shape.geometry.id not in geometries:
                geometries[shape.geometry.id] = plain_geometry(shape.geometry)
            matrix = shape.transformation.matrix
            placed[shape.id] = shape.name or shape.type, matrix, shape.geometry.id
    failed = [
        one.Name or one.is_a()
        for number, one in products.items()
        if number not in placed and one.is_a("IfcElement")
    ]
    plain = geometries, [placed[number] for number in sorted(placed)], failed
    Path(result).write_bytes(pickle.dumps(plain))


if __name__ == "__main__":
    main(*sys.argv[1:])
