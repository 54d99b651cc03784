"""From a file's corners, each with its own attributes, to a mesh's shared vertices."""

from collections.abc import Iterator
from typing import overload

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.common.color import srgb_to_linear


def split_vertices(corners: Array, labels: Array, count: int) -> tuple[Array, Array, Array]:
    """Copy vertices until all the corners at each one have the same 32-bit label.

    Returns the corners' new vertices, and each new vertex's old vertex and label. The `count` old
    vertices keep their numbers. Only the corners along seams are sorted, and they are usually few.
    """
    label_of = np.zeros(count, labels.dtype)
    label_of[corners] = labels  # One corner at each vertex wins it.
    losers = np.flatnonzero(label_of[corners] != labels)
    if not len(losers):
        return corners, np.arange(count), label_of
    pairs = corners[losers].astype(np.int64) << 32 | labels[losers].view(np.uint32)
    pairs, copy = np.unique(pairs, return_inverse=True)
    corners = corners.astype(np.int32)
    corners[losers] = count + copy
    originals = np.concatenate([np.arange(count), pairs >> 32])
    return corners, originals, np.concatenate([label_of, pairs.astype(labels.dtype)])


def row_hashes(array: Array) -> Array:
    """A uint64 for each row of numbers. Rows that differ get the same one only by rare chance."""
    hashes = np.zeros(len(array), np.uint64)
    for first in range(0, len(array), 1 << 15):
        some = hashes[first : first + (1 << 15)]
        for column in array[first : first + (1 << 15)].T:
            some += np.add(column, 0.0, dtype=np.float64).view(np.uint64)  # −0 becomes 0.
            scramble(some)
    return hashes


def scramble(hashes: Array) -> Array:
    """Mix the bits of each, in place, so that sums of them are as good as random."""
    for _ in range(2):
        hashes ^= hashes >> 32
        hashes *= 0x9E3779B97F4A7C15  # 2⁶⁴ over the golden ratio.
    return hashes


def is_repeated(keys: Array) -> Array:
    """Which of the keys occur more than once. It is quickest when none does."""
    ordered = np.sort(keys)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return np.zeros(len(keys), bool)
    return np.asarray(repeated.take(repeated.searchsorted(keys), mode="clip") == keys)


def used_vertices(triangles: Array) -> tuple[Array, Array]:
    """The vertices that some triangles or segments use, in order, and those renumbered to match."""
    low, high = int(triangles.min()), int(triangles.max())
    if high - low > 8 * triangles.size:  # Few and scattered: a table would cost more than a sort.
        used, renumbered = np.unique(triangles, return_inverse=True)
        return used, renumbered.reshape(triangles.shape)
    triangles = triangles - low
    is_used = np.zeros(high - low + 1, bool)
    is_used[triangles] = True
    return np.flatnonzero(is_used) + low, (np.cumsum(is_used, dtype=np.int32) - 1)[triangles]


def parts(triangles: Array, owners: Array) -> Iterator[tuple[int, Array | slice, Array]]:
    """For each owner of triangles: its number, its vertices, and its triangles in their order."""
    if owners.min() == owners.max():
        yield int(owners[0]), slice(None), triangles
        return
    order = np.argsort(owners, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
        yield int(owners[own[0]]), *used_vertices(triangles.take(own, axis=0))


@overload
def rows(array: Array, chosen: Array | slice) -> Array: ...
@overload
def rows(array: None, chosen: Array | slice) -> None: ...
def rows(array: Array | None, chosen: Array | slice) -> Array | None:
    """Some rows of an attribute that may be absent."""
    if array is None:
        return None
    # `take` is several times faster, but it first copies the whole of an interleaved array.
    if isinstance(chosen, slice) or (len(chosen) < len(array) and not array.flags.c_contiguous):
        return array[chosen]
    return array.take(chosen, axis=0)


def usable_normals(normals: Array) -> Array:
    """Which rows have a direction. Exporters write zeros or NaNs for those that they lack."""
    squares = np.einsum("ni,ni->n", normals, normals)
    usable: Array = (squares > 0) & (squares < np.inf)
    return usable


def point_normals(normals: Array | None) -> Array | None:
    """Normals for points, if all are usable. There are no triangles to derive the others from."""
    return normals if normals is not None and usable_normals(normals).all() else None


def vertex_colors(srgb: Array) -> Array:
    """Colours for a mesh from sRGB ones that run to 1, to 255 or to 65535."""
    if srgb.dtype == np.uint8:
        return srgb
    srgb = np.nan_to_num(srgb.astype(np.float32)).clip(0)
    brightest = srgb[:, :3].max(initial=0)
    # A little over 1 is rounding or overexposure, not a nearly black model in bytes.
    srgb[:, :3] /= 1 if brightest < 2 else 255 if brightest < 256 else 65535
    srgb[:, :3] = srgb_to_linear(srgb[:, :3].clip(0, 1))
    alpha = srgb[:, 3:]
    strongest = alpha.max(initial=0)
    alpha /= 1 if strongest < 2 else 255 if strongest < 256 else 65535
    return srgb
