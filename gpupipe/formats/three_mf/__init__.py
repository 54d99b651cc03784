"""3MF, the format of 3D printers: its core, its colours and textures, and models in several parts.

https://3mf.io/spec/
"""

import io
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.formats.axes import TURNS
from gpupipe.formats.meshes.surfaces import Surface
from gpupipe.formats.source import Parent, Source
from gpupipe.formats.three_mf.package import Package, Part
from gpupipe.scene.materials import BlinnPhong, Material
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.texture import Texture

_METRES = {
    "micron": 1e-6,
    "millimeter": 1e-3,
    "centimeter": 1e-2,
    "inch": 0.0254,
    "foot": 0.3048,
    "meter": 1,
}
_WRAPS = {"wrap": "repeat", "mirror": "mirror"}  # The others do not repeat.
_NONE = -1  # In place of a property's group or index.
_GREY = (200, 200, 200, 255)
_NODE_SIZE = 4096  # Counted against the file's budget, since components may multiply out.
_MAX_DEPTH = 64

Drawn = tuple[Mesh, Material | None]


def read(source: Source) -> None:
    """Add what the file's build places. Its z is the height above the printer's bed."""
    with Package(source) as package:
        try:
            _Builder(source, package).build()
        except (KeyError, IndexError, ValueError, OverflowError) as error:
            problem = f"a value is missing or wrong: {type(error).__name__}: {error!s:.200}"
            raise source.error(problem) from None


class _Builder:
    def __init__(self, source: Source, package: Package) -> None:
        self._source, self._package = source, package
        self._meshes: dict[Element, list[Drawn]] = {}
        self._materials: dict[Element, Material | None] = {}
        self._sizes: dict[Element, int] = {}

    def build(self) -> None:
        top = self._package.part(self._package.main_name())
        items = top.root.findall("build/item")
        if not items:
            raise self._source.error("its build places no object")
        for item in items:
            self._source.spend(_NODE_SIZE * self._node_count(top, item, 1))
        parent = self._source.parent(TURNS["z"], _METRES[top.root.get("unit", "millimeter")])
        for item in items:
            self._place(top, item, parent)

    def _follow(self, part: Part, link: Element) -> tuple[Part, Element]:
        """The object that an item or a component names, and the part that holds it."""
        part = self._package.part(link.attrib["path"]) if "path" in link.attrib else part
        return part, part.resources[int(link.attrib["objectid"])]

    def _node_count(self, part: Part, link: Element, depth: int) -> int:
        if depth > _MAX_DEPTH:
            raise self._source.error(f"its components form a cycle, or nest over {_MAX_DEPTH} deep")
        part, thing = self._follow(part, link)
        if thing not in self._sizes:
            below = thing.findall("components/component")
            self._sizes[thing] = 1 + sum(self._node_count(part, one, depth + 1) for one in below)
        return self._sizes[thing]

    def _place(self, part: Part, link: Element, parent: Parent) -> None:
        part, thing = self._follow(part, link)
        transform, name = np.eye(4), thing.get("name", "")
        if "transform" in link.attrib:  # It acts on row vectors.
            transform[:3] = np.array(link.attrib["transform"].split(), float).reshape(4, 3).T
        node = parent.add(transform=transform, name=name)
        if thing not in self._meshes:
            self._meshes[thing] = list(self._read_meshes(part, thing))
        for mesh, material in self._meshes[thing]:
            node.add(mesh, material, name=name)
        for component in thing.findall("components/component"):
            self._place(part, component, node)

    def _read_meshes(self, part: Part, thing: Element) -> Iterator[Drawn]:
        """One for the faces that have colours, and one for each texture."""
        if (mesh := thing.find("mesh")) is None:
            return
        if mesh.find("beamlattice") is not None:
            self._source.leave_out("beam lattices")
        positions, triangles, properties = part.meshes[mesh]
        if not len(triangles):
            return
        if triangles.min() < 0 or triangles.max() >= len(positions):
            problem = f"a triangle uses a vertex beyond its {len(positions)}"
            raise self._source.error(problem, f"object {thing.attrib['id']}")
        surface = Surface(positions, triangles)
        surface.complete_normals()
        groups, indices = _inherit(properties, thing)
        if (groups == _NONE).all():
            yield surface.painted()
            return
        colors = np.tile(np.array(_GREY, np.uint8), (len(groups), 3, 1))
        uvs, textured = np.zeros((len(groups), 3, 2), np.float32), np.full(len(groups), _NONE)
        order = np.argsort(groups, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            if groups[rows[0]] == _NONE:
                continue
            group, own = _last_layer(part, part.resources[groups[rows[0]]], indices[rows])
            if group.tag == "texture2dgroup":
                uvs[rows] = np.array([(c.attrib["u"], c.attrib["v"]) for c in group], float)[own]
                textured[rows] = int(group.attrib["texid"])
            else:
                colors[rows] = _colors(part, group)[own]
        surface.colors = surface.split(colors.reshape(-1, 4))
        if (textured != _NONE).any():
            surface.uvs = surface.split(uvs.reshape(-1, 2))
        for texture, piece in surface.by_owner(textured):
            if texture != _NONE and (material := self._material(part.resources[texture])):
                piece.colors = None
                yield piece.mesh(), material
            else:
                yield piece.painted()

    def _material(self, texture: Element) -> Material | None:
        if texture not in self._materials:
            name = texture.attrib["path"]
            pixels = self._source.decode_image(io.BytesIO(self._package.read(name)), f"'{name}'")
            wrap = [_WRAPS.get(texture.get(f"tilestyle{axis}", "wrap"), "clamp") for axis in "uv"]
            is_missing = pixels is None
            self._materials[texture] = (
                None if is_missing else BlinnPhong(texture=Texture(pixels, wrap))
            )
        return self._materials[texture]


def _inherit(properties: Array, thing: Element) -> tuple[Array, Array]:
    """Each triangle's group, and its corners' places in it. What it lacks is its object's."""
    group, first, second, third = properties.T
    group = np.where(group == _NONE, int(thing.get("pid", _NONE)), group)
    first = np.where(first == _NONE, int(thing.get("pindex", 0)), first)
    others = (np.where(index == _NONE, first, index) for index in (second, third))
    return group, np.stack([first, *others], axis=1)


def _last_layer(part: Part, group: Element, indices: Array) -> tuple[Element, Array]:
    """Of properties in layers, the one on top stands for all."""
    if group.tag != "multiproperties":
        return group, indices
    layers = group.attrib["pids"].split()
    places = [
        [*one.attrib["pindices"].split(), *"0" * len(layers)][len(layers) - 1] for one in group
    ]
    return part.resources[int(layers[-1])], np.array(places, int)[indices]


def _colors(part: Part, group: Element) -> Array:
    """(N,4) sRGB bytes."""
    if group.tag == "compositematerials":  # Mixtures of some of a group of base materials.
        bases = _colors(part, part.resources[int(group.attrib["matid"])])
        bases = bases[np.array(group.attrib["matindices"].split(), int)]
        shares = np.array([one.attrib["values"].split() for one in group], float)
        return np.asarray(np.rint(shares @ bases / shares.sum(axis=1, keepdims=True)), np.uint8)
    codes = [one.get("displaycolor") or one.attrib["color"] for one in group]
    return np.array([list(bytes.fromhex(f"{code.strip()[1:]}FF"[:8])) for code in codes], np.uint8)
