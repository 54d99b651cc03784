"""glTF accessors: typed arrays within buffers, perhaps interleaved, sparse or compressed."""

from typing import Any

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.errors import import_extra
from gpupipe.formats.gltf.document import Entry

DRACO = "KHR_draco_mesh_compression"

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def read_floats(accessor: Entry, *types: str) -> Array:
    """(count, width) float32, from an accessor of one of these types."""
    return _as_floats(accessor, _read(accessor, types))


def read_indices(accessor: Entry, kind: str = "SCALAR") -> Array:
    """(count, width) unsigned whole numbers."""
    return _unsigned(accessor, _read(accessor, (kind,)))


class Attributes:
    """A primitive's indices and vertex attributes, whether plain or packed by Draco."""

    def __init__(self, primitive: Entry) -> None:
        self.primitive = primitive
        self._accessors = primitive.child("attributes")
        self._packed_ids = primitive.extension(DRACO).child("attributes")
        self._draco = None
        # A file that does not require Draco carries a plain copy too, which needs no decoder.
        if self._packed_ids and "bufferView" not in self._accessor("POSITION"):
            self._draco = _decode_draco(primitive.extension(DRACO))
            self.count = len(self._draco.points)
        else:
            self.count = self._accessor("POSITION").integer("count")

    def __contains__(self, name: str) -> bool:
        return name in self._accessors

    def floats(self, name: str, *types: str) -> Array:
        """One attribute as float32."""
        return _as_floats(self._accessor(name), self._values(name, types))

    def joints(self, name: str) -> Array:
        """Four joint numbers per vertex."""
        return _unsigned(self._accessor(name), self._values(name, ("VEC4",)))

    def indices(self) -> Array:
        """The vertices in drawing order, all within range."""
        if self._draco is not None:
            indices = np.ravel(self._draco.faces)
        elif "indices" in self.primitive:
            indices = read_indices(self.primitive.link("indices", "accessors"))[:, 0]
        else:
            self.primitive.document.spend(4 * self.count, self.primitive)
            return np.arange(self.count, dtype=np.uint32)
        if len(indices) and (highest := indices.max()) >= self.count:
            raise self.primitive.error(f"it uses vertex {highest}, but has {self.count} vertices")
        return indices

    def _accessor(self, name: str) -> Entry:
        return self._accessors.link(name, "accessors")

    def _values(self, name: str, types: tuple[str, ...]) -> Array:
        accessor = self._accessor(name)
        if self._draco is not None and name in self._packed_ids:
            found = self._draco.get_attribute_by_unique_id(self._packed_ids.integer(name))
            if found is None or np.shape(found["data"])[1:] != (_width(accessor, types),):
                raise self._packed_ids.error(f"the compressed data has no fitting {name}")
            values = np.asarray(found["data"]).astype(_component(accessor), copy=False)
        else:
            values = _read(accessor, types)
        if len(values) != self.count:
            raise accessor.error(f"{name} has {len(values)} items for {self.count} vertices")
        return values


def _decode_draco(extension: Entry) -> Any:
    draco = import_extra("DracoPy", "Draco compression")
    data = extension.document.view(extension.link("bufferView", "bufferViews"))
    try:
        mesh = draco.decode(bytes(data))
        extension.document.spend(mesh.faces.nbytes, extension)
    except Exception as error:  # DracoPy's errors have no narrower base in common.
        raise extension.error(f"the compressed mesh cannot be unpacked: {error}") from None
    return mesh


def _read(accessor: Entry, types: tuple[str, ...]) -> Array:
    dtype, shape = _component(accessor), (accessor.integer("count"), _width(accessor, types))
    sparse = accessor.child("sparse")
    if "bufferView" in accessor and not sparse:
        return _strided(accessor, dtype, shape)
    accessor.document.spend(shape[0] * shape[1] * 4, accessor)
    values = np.zeros(shape, dtype)
    if "bufferView" in accessor:
        values[:] = _strided(accessor, dtype, shape)
    if sparse:
        count, where = sparse.integer("count"), sparse.child("indices")
        rows = _unsigned(where, _strided(where, _component(where), (count, 1)))[:, 0]
        if count and rows.max() >= len(values):
            raise where.error(f"it replaces item {rows.max()}, but there are {len(values)}")
        values[rows] = _strided(sparse.child("values"), dtype, (count, shape[1]))
    return values


def _strided(entry: Entry, dtype: np.dtype[Any], shape: tuple[int, int]) -> Array:
    """An array that looks straight into the buffer."""
    view = entry.link("bufferView", "bufferViews")
    data, offset = entry.document.view(view), entry.integer("byteOffset", 0)
    item_size = shape[1] * dtype.itemsize
    stride = view.integer("byteStride", 0) or item_size
    if stride < item_size:
        raise view.error(f"byteStride is {stride}, but the items of {entry.place} take {item_size}")
    end = offset + max(0, (shape[0] - 1) * stride + item_size)
    if end > len(data):
        raise entry.error(f"{shape[0]:,} items need {end:,} bytes; {view.place} has {len(data):,}")
    return np.ndarray(shape, dtype, data, offset, (stride, dtype.itemsize))


def _as_floats(accessor: Entry, values: Array) -> Array:
    floats = values.astype(np.float32, copy=False)
    if values.dtype.kind != "f" and accessor.flag("normalized"):
        floats = np.maximum(floats / np.iinfo(values.dtype).max, -1)
    return floats


def _unsigned(entry: Entry, values: Array) -> Array:
    if values.dtype.kind != "u":
        raise entry.error(f"indices must be unsigned whole numbers, not {values.dtype}")
    return values


def _component(entry: Entry) -> np.dtype[Any]:
    if (code := entry.integer("componentType")) not in _COMPONENTS:
        raise entry.error(f"unknown componentType {code}")
    return np.dtype(_COMPONENTS[code])


def _width(accessor: Entry, types: tuple[str, ...]) -> int:
    if (kind := accessor.text("type")) not in types:
        raise accessor.error(f"type must be {' or '.join(types)} here, not {kind!r:.40}")
    return _WIDTHS[kind]
