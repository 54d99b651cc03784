"""Three trees that spare a ray most triangles, and a count of the tests that each leaves it.

An octree and a k-d tree divide *space*: cells never overlap, but a triangle may lie in many. A
bounding-volume hierarchy divides the *triangles*: each is in one leaf, but boxes may overlap.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gpupipe.common.arrays import Array, Size, image_size, numeric, to_host
from gpupipe.devices import layouts, open_device
from gpupipe.errors import ArgumentError
from gpupipe.pipeline.resources.tables import SceneTables
from gpupipe.pipeline.tuning import TUNINGS
from gpupipe.raytrace.hierarchy import Hierarchies
from gpupipe.renderer.engines import resolve_backend
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.scene.mesh import Mesh

_PLANES = 15  # The k-d tree tries this many cuts along each axis.
_STEP_COST = 1.0  # Of opening a node, where testing a triangle costs 1.


@dataclass
class Node:
    """A `box`, with either smaller `children` in it or the numbers of some `triangles`."""

    box: Array  # (2,3): its low and high corners.
    children: list["Node"] = field(default_factory=list)
    triangles: Array = field(default_factory=lambda: np.zeros(0, int))

    def walk(self, depth: int = 0) -> Iterator[tuple["Node", int]]:
        """Each node from here down, with its depth. This one lies at `depth`."""
        yield self, depth
        for child in self.children:
            yield from child.walk(depth + 1)


class Cast(NamedTuple):
    """For each ray: what it hit, and the work that it took."""

    triangle: Array  # Or -1.
    t: Array  # Or infinity.
    box_tests: Array
    triangle_tests: Array


def no_tree(mesh: Mesh) -> Node:
    """One box with every triangle of `mesh` in it."""
    return Node(mesh.bounds, triangles=np.arange(mesh.triangle_count))


def octree(mesh: Mesh, leaf_size: int = 8, depth: int = 6) -> Node:
    """Cuts the cells of `mesh` in eight, down to `leaf_size` triangles or `depth` levels."""
    lows, highs = _triangle_boxes(mesh)

    def build(box: Array, inside: Array, levels: int) -> Node:
        if len(inside) <= leaf_size or levels <= 0:
            return Node(box, triangles=inside)
        planes, children = np.array([box[0], box.mean(axis=0), box[1]]), []
        for corner in np.array(list(itertools.product((0, 1), repeat=3))):
            cell = planes[[corner, corner + 1], np.arange(3)]
            touches = ((lows[inside] <= cell[1]) & (highs[inside] >= cell[0])).all(axis=1)
            if touches.any():
                children.append(build(cell, inside[touches], levels - 1))
        return Node(box, children)

    low, high = mesh.bounds
    return build(np.array([low, low + (high - low).max()]), np.arange(len(lows)), depth)


def kd_tree(mesh: Mesh, leaf_size: int = 4, depth: int = 20) -> Node:
    """Cuts each cell in two, at the plane that the surface area heuristic finds cheapest.

    A ray that crosses a cell crosses a part of it with a chance in proportion to that part's
    surface area. So a cut costs the sum, over both parts, of area × triangles. It stops at
    `leaf_size` triangles of `mesh`, or `depth` levels.
    """
    lows, highs = _triangle_boxes(mesh)
    shares = np.linspace(0, 1, _PLANES + 2)[1:-1, None]

    def build(box: Array, inside: Array, levels: int) -> Node:
        if len(inside) <= leaf_size or levels <= 0:
            return Node(box, triangles=inside)
        size = box[1] - box[0]
        planes = box[0] + shares * size  # By cut and axis, as are the arrays below.
        below, above = lows[inside, None] <= planes, highs[inside, None] >= planes
        u, v = np.roll(size, 1), np.roll(size, 2)
        ends, sides = u * v, size * (u + v)  # A part's half area is ends + share × sides.
        cost = (ends + shares * sides) * below.sum(0) + (ends + (1 - shares) * sides) * above.sum(0)
        cut, axis = np.unravel_index(cost.argmin(), cost.shape)
        if cost[cut, axis] >= ends.sum() * (len(inside) - _STEP_COST):  # No better than no cut.
            return Node(box, triangles=inside)
        lower, upper = box.copy(), box.copy()
        lower[1, axis] = upper[0, axis] = planes[cut, axis]
        parts = (lower, inside[below[:, cut, axis]]), (upper, inside[above[:, cut, axis]])
        return Node(box, [build(cell, some, levels - 1) for cell, some in parts if len(some)])

    return build(np.array(mesh.bounds), np.arange(len(lows)), depth)


def hierarchy(mesh: Mesh, backend: str = "auto") -> Node:
    """The ray tracer's own bounding-volume hierarchy of `mesh`, built by kernels on `backend`."""
    count = len(_corners(mesh))
    if (backend := resolve_backend(backend)) == "numpy":
        raise ArgumentError("kernels build the hierarchy: use the backend cuda, cpu or simt")
    device, scene = open_device(backend), Scene()
    scene.add(mesh)
    tables, built = SceneTables(device, TUNINGS[backend]), Hierarchies(device)
    tables.update(scene)
    built.update(tables)
    forest, root = built.forest_of(tables.draws.meshes[0])
    node_type = layouts.dtype("TreeNode")
    nodes = device.read(forest.nodes, node_type, forest.nodes.nbytes // node_type.itemsize)
    ids = device.read(forest.triangles, layouts.dtype("LeafTriangle"), count)["id"]
    boxes = nodes["planes"].reshape(len(nodes), 2, 3, -1).transpose(0, 3, 1, 2)
    boxes = boxes + tables.draws.origins[0]

    def convert(box: Array, index: int) -> Node:
        children = zip(boxes[index], *nodes["children"][index].tolist(), strict=True)
        return Node(
            box,
            [
                Node(own, triangles=ids[first : first + size]) if size else convert(own, first)
                for own, first, size in children
                if first or size
            ],
        )

    return convert(mesh.bounds, root)


def camera_rays(camera: Camera, size: Size) -> tuple[Array, Array]:
    """(H,W,3) origins and directions from `camera` through each pixel of `size`. t is depth."""
    width, height = image_size(size)
    fx, fy, cx, cy, skew = camera.intrinsics((width, height))
    column, row = np.meshgrid(np.arange(width) + 0.5, np.arange(height) + 0.5)
    y = (row - cy) / fy
    aside = np.stack([(column - cx - skew * y) / fx, y], axis=-1) @ camera.rotation[:2]
    in_direction = float(camera.is_perspective)
    return camera.eye + aside * (1 - in_direction), camera.rotation[2] + aside * in_direction


def cast(tree: Node, mesh: Mesh, origins: Any, directions: Any) -> Cast:
    """Find the nearest triangle of `mesh` for rays of (...,3) `origins` and `directions`.

    Rays go down its `tree` together, but count as if alone.
    """
    origins, directions = numeric(origins, "origins"), numeric(directions, "directions")
    if origins.shape != directions.shape or origins.shape[-1:] != (3,):
        raise ArgumentError(
            f"origins and directions must have one shape (..., 3), not {origins.shape} "
            f"and {directions.shape}"
        )
    shape, origins, directions = (
        origins.shape[:-1],
        origins.reshape(-1, 3),
        directions.reshape(-1, 3),
    )
    corners, count = _corners(mesh), len(origins)
    per_step = 1 / np.where(directions == 0, 1e-300, directions)
    found = Cast(np.full(count, -1), np.full(count, np.inf), *np.zeros((2, count), int))

    def visit(node: Node, rays: Array, signs: Array) -> None:
        # The slab test: a ray is in the box while it is between all three pairs of planes.
        found.box_tests[rays] += 1
        t = (node.box[:, None] - origins[rays]) * per_step[rays]
        enter, leave = t.min(axis=0).max(axis=1).clip(0), t.max(axis=0).min(axis=1)
        rays = rays[enter * (1 - 1e-9) <= np.minimum(leave, found.t[rays])]
        if not len(rays):
            return
        # Nearest first, so that an early hit rules out the boxes behind it.
        for child in sorted(node.children, key=lambda one: one.box.sum(axis=0) @ signs):
            visit(child, rays, signs)
        found.triangle_tests[rays] += len(node.triangles)
        for first in range(0, len(node.triangles), 64):  # A few at a time, to bound memory.
            some = node.triangles[first : first + 64]
            t = _distances(corners[some], origins[rays, None], directions[rays, None])
            is_nearer = t.min(axis=1) < found.t[rays]
            found.t[rays[is_nearer]] = t[is_nearer].min(axis=1)
            found.triangle[rays[is_nearer]] = some[t[is_nearer].argmin(axis=1)]

    with np.errstate(all="ignore"):
        for signs in np.array(list(itertools.product((-1, 1), repeat=3))):
            visit(tree, np.flatnonzero(((directions < 0) == (signs < 0)).all(axis=1)), signs)
    return Cast(*(values.reshape(shape) for values in found))


def _distances(corners: Array, origins: Array, directions: Array) -> Array:
    """Möller and Trumbore's test: solve origin + t·direction = a + u·ab + v·ac by Cramer's rule."""
    a, ab, ac = corners[:, 0], corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    p, q = np.cross(directions, ac), np.cross(origins - a, ab)
    u, v, t = np.array(
        [np.vecdot(origins - a, p), np.vecdot(directions, q), np.vecdot(ac, q)]
    ) / np.vecdot(ab, p)
    return np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0), t, np.inf)


def _corners(mesh: Mesh) -> Array:
    if not isinstance(mesh, Mesh) or not mesh.is_surface or not mesh.triangle_count:
        raise ArgumentError("a tree needs a gp.Mesh with triangles, such as gp.shapes.sphere()")
    return np.asarray(to_host(mesh.positions)[to_host(mesh.triangles)], np.float64)


def _triangle_boxes(mesh: Mesh) -> tuple[Array, Array]:
    corners = _corners(mesh)
    return corners.min(axis=1), corners.max(axis=1)
