"""Builds bounding-volume hierarchies on the device. See kernels/raytrace/build.cu."""

import weakref
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gpupipe.common.arrays import Array, starts
from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Device, Launch, Work
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.devices.sources import Module
from gpupipe.drawing.draws import DrawList
from gpupipe.pipeline.resources.tables import SceneTables
from gpupipe.scene.camera import box_corners
from gpupipe.scene.mesh import Mesh

BUILD = Module("raytrace/build.cu")
_LARGE_MESH = 1 << 18  # Such a mesh is built alone, which leaves more of each key for its place.


class Forest(NamedTuple):
    """Trees that were built together. Node i is the root of tree i."""

    nodes: Buffer
    triangles: Buffer


def build_forest(device: Device, sizes: Sequence[int], leaf_size: int, **fields: Any) -> Forest:
    """A tree over each of these numbers of items. `fields` say what the items are."""
    items = sum(sizes)
    index_bits, tree_bits = max(sizes).bit_length(), (len(sizes) - 1).bit_length()
    most_nodes = len(sizes) + items // leaf_size  # An inner node has more than a leaf's worth.
    scratch = {
        "keys": device.allocate(8 * max(items, 1)),
        "ranges": device.allocate(most_nodes * layouts.dtype("ItemRange").itemsize),
        "children": device.allocate(most_nodes * layouts.dtype("Children").itemsize),
        "node_count": device.upload(np.array([len(sizes)], np.uint32)),
    }
    roots = layouts.records("ItemRange", len(sizes), first=starts(sizes)[:-1], count=sizes)
    device.write(scratch["ranges"], roots)
    forest = layouts.records(
        "Forest",
        tree_count=len(sizes),
        item_count=items,
        leaf_size=leaf_size,
        index_bits=index_bits,
        axis_bits=min((63 - index_bits - tree_bits) // 3, 16),
        **scratch,
        **fields,
    )
    device.run([Launch(BUILD, "make_tree_keys", [forest], Work(items, "thread"))])
    device.sort(scratch["keys"])

    level_starts = [0, len(sizes)]
    while count := level_starts[-1] - level_starts[-2]:
        arguments = [forest, level_starts[-2], count, len(level_starts) - 2]
        device.run([Launch(BUILD, "split_nodes", arguments, Work(count, "thread"))])
        level_starts.append(int(device.read(scratch["node_count"], np.uint32, 1)[0]))

    triangles = 0 if "instances" in fields else items
    result = Forest(
        device.allocate(level_starts[-1] * layouts.dtype("TreeNode").itemsize),
        device.allocate(triangles * layouts.dtype("LeafTriangle").itemsize),
    )
    layouts.assign(forest, result._asdict())
    levels = [(first, end - first) for first, end in pairwise(level_starts[:-1])]
    branches = CONSTANTS["BRANCHES"]
    device.run(
        [
            Launch(BUILD, "fit_nodes", [forest, first, count], Work(branches * count, "thread"))
            for first, count in reversed(levels)
        ]
    )
    return result


class _Tree(NamedTuple):
    forest: Forest
    root: int
    state: tuple[float, ...]  # The mesh's version and origin when this was built.


class Hierarchies:
    """A tree for each mesh, kept until the mesh changes shape, and one over the instances."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._trees: weakref.WeakKeyDictionary[Mesh, _Tree] = weakref.WeakKeyDictionary()

    def update(self, tables: SceneTables) -> dict[str, Any]:
        """Catch up with the tables, and give TracePass's fields for them."""
        device, draws = self._device, tables.draws
        center, rows, is_in_tree_space = _tree_space(draws)
        space = layouts.records("TreeSpace", center=center, rows=rows)
        corners = (box_corners(np.array(draws.box or [center.tolist()] * 2)) - center) @ rows.T
        limit = np.finfo(np.float32).max
        low, high = corners.min(axis=0).clip(-limit, limit), corners.max(axis=0).clip(-limit, limit)
        box = layouts.records("Box", center=(low + high) / 2, extent=(high - low) / 2)
        scene = {name: tables.buffers[name] for name in ("meshes", "instances")}
        return {
            "trees": device.upload(self._mesh_trees(tables)),
            "nodes": build_forest(
                device, [len(draws.transforms)], 1, **scene, space=space, box=box
            ).nodes,
            "space": space,
            "is_in_tree_space": device.upload(is_in_tree_space),
        }

    def forest_of(self, mesh: Mesh) -> tuple[Forest, int]:
        """Where a mesh's tree is, and its root."""
        return self._trees[mesh][:2]

    def _mesh_trees(self, tables: SceneTables) -> Array:
        meshes, origins = tables.draws.meshes, tables.draws.origins.tolist()
        states = {
            number: (mesh.shape_version, *origins[number])
            for number, mesh in enumerate(meshes)
            if mesh.triangle_count
        }
        stale = [
            number
            for number, state in states.items()
            if meshes[number] not in self._trees or self._trees[meshes[number]].state != state
        ]
        small = [number for number in stale if meshes[number].triangle_count < _LARGE_MESH]
        large = [[number] for number in stale if meshes[number].triangle_count >= _LARGE_MESH]
        for numbers in filter(None, [small, *large]):
            forest = build_forest(
                self._device,
                [meshes[number].triangle_count for number in numbers],
                CONSTANTS["LEAF_TRIANGLES"],
                meshes=tables.buffers["meshes"],
                mesh_of_tree=self._device.upload(np.array(numbers, np.uint32)),
            )
            for root, number in enumerate(numbers):
                self._trees[meshes[number]] = _Tree(forest, root, states[number])

        table = layouts.records("MeshTree", len(meshes))
        for number in states:
            forest, root = self.forest_of(meshes[number])
            table[number] = forest.nodes.address, forest.triangles.address, root
        return table


def _tree_space(draws: DrawList) -> tuple[Array, Array, Array]:
    """A TreeSpace's center and rows, and which instances' meshes are stored in that very space.

    A model's parts mostly share one transform. If so, that space serves all of them at once.
    """
    if draws.box:
        main = draws.triangle_counts.argmax()
        matrix, origins = draws.transforms[main], draws.origins[draws.mesh_index]
        shares = (draws.transforms == matrix).all(axis=(1, 2)) & (origins == origins[main]).all(1)
        is_common = 2 * draws.triangle_counts[shares].sum() >= draws.triangle_count
        if is_common and np.isfinite(matrix).all() and np.linalg.cond(matrix[:, :3]) < 10:
            return matrix @ np.append(origins[main], 1), np.linalg.inv(matrix[:, :3]), shares
    center = np.mean(draws.box or np.zeros((2, 3)), axis=0)
    return center, np.eye(3), np.zeros(len(draws.transforms), bool)
