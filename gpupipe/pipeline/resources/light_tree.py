"""A bounding-volume hierarchy over lights with a range, so that a fragment visits few of them.

It is stored as a list, in which each sphere comes just before all that it bounds. A fragment
outside one skips those entries: see `gather_light` in kernels/fragment/fragment.cuh.
"""

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices import layouts

_LEAF_LIGHTS = 4
_BRANCHES = 4
_MARGIN = 1.001  # For rounding.


def with_bounds(table: Array) -> Array:
    """A table of WorldLight, with the lights that have a range put into a tree at its end."""
    has_range = (table["per_range"] > 0) & (table["is_point"] == 1)
    if has_range.sum() <= 2 * _LEAF_LIGHTS:
        return table
    centers, radii = table["place"], 1 / np.where(has_range, table["per_range"], 1)
    rows, spheres = np.flatnonzero(~has_range).tolist(), []

    def add(members: Array) -> None:
        own, reach, start = centers[members], radii[members], len(rows)
        middle = (own.min(axis=0) + own.max(axis=0)) / 2
        rows.append(members[0])  # The sphere will take this place.
        if len(members) <= _LEAF_LIGHTS:
            rows.extend(members)
        else:
            for part in _split(centers, members, _BRANCHES):
                add(part)
        radius = _MARGIN * (np.linalg.norm(own - middle, axis=1) + reach).max()
        spheres.append((start, middle, 1 / radius, len(rows) - start - 1))

    add(np.flatnonzero(has_range))
    starts, middles, per_range, bounded = map(list, zip(*spheres, strict=True))
    tree = table[rows]
    tree[starts] = layouts.records(
        "WorldLight", len(starts), place=middles, is_point=1, per_range=per_range, bounded=bounded
    )
    return tree


def _split(centers: Array, members: Array, count: int) -> list[Array]:
    """Halves at the median of the longest side, and so on, into at most `count` parts."""
    if count == 1 or len(members) <= _LEAF_LIGHTS:
        return [members]
    own = centers[members]
    ordered = members[own[:, np.ptp(own, axis=0).argmax()].argsort(kind="stable")]
    return [
        part for half in np.array_split(ordered, 2) for part in _split(centers, half, count // 2)
    ]
