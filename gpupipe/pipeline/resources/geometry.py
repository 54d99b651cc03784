"""Keeps each mesh's meshlets on the device for as long as the mesh lives."""

import weakref
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gpupipe.common.arrays import Array, on_gpu
from gpupipe.devices import layouts
from gpupipe.devices.base import Device
from gpupipe.drawing.draws import DrawList, Edits
from gpupipe.pipeline.resources.deform import Deformer, is_deformed
from gpupipe.pipeline.resources.prepare import Batch
from gpupipe.pipeline.resources.shaders import UniformStore
from gpupipe.pipeline.resources.vertex_format import VertexFormat
from gpupipe.scene.mesh import Mesh

# NumPy copies a struct field by field, and plain bytes many times faster.
_WHOLE_MESH = np.dtype(f"V{layouts.dtype('Mesh').itemsize}")


def lies_on_gpu(mesh: Mesh) -> bool:
    """Whether the user gave any of its arrays in GPU memory."""
    arrays = mesh.positions, mesh.triangles, mesh.normals, mesh.uvs, mesh.uvs2, mesh.tangents
    return any(map(on_gpu, arrays))


class _Entry(NamedTuple):
    batch: Batch
    row: int
    shape_version: int
    paint_version: int


class GeometryStore:
    """`table` has a Mesh struct for each mesh of the draw list that `update` last saw."""

    def __init__(self, device: Device, uniforms: UniformStore, batch_triangles: int) -> None:
        self.table = layouts.records("Mesh", 0)
        self.batches: set[Batch] = set()  # Those that the table points into.
        self._device, self._uniforms, self._batch_triangles = device, uniforms, batch_triangles
        self._entries: weakref.WeakKeyDictionary[Mesh, _Entry] = weakref.WeakKeyDictionary()

    def update(self, draws: DrawList, edits: Edits | None) -> list[int]:
        """Prepare what is new or changed, and measure `draws`. Gives the rows that changed."""
        meshes = draws.meshes
        if edits is None:
            self.table, self.batches = layouts.records("Mesh", len(meshes)), set()
        stale = []
        for number in range(len(meshes)) if edits is None else edits.reshaped:
            mesh, entry = meshes[number], self._entries.get(meshes[number])
            if entry and entry[2:] == (mesh.shape_version, mesh.paint_version):
                self.table[number] = entry.batch.records[entry.row]
                self.batches.add(entry.batch)
            elif mesh.triangle_count:
                stale.append(number)

        # Bounds come from the device, origins from all the bounds, and meshlets from the origins.
        jobs = self.measure(meshes, stale)
        draws.measure(edits)
        if len(stale) < len(meshes) and (edits is None or edits.reshaped):
            shifted = (self.table["origin"] != draws.origins).any(axis=1)
            shifted[stale] = False
            jobs += self.measure(meshes, np.flatnonzero(shifted).tolist())
        for batch, numbers in jobs:
            batch.place(draws.origins[numbers])
            self.table.view(_WHOLE_MESH)[numbers] = batch.records.view(_WHOLE_MESH)
            for row, mesh in enumerate(meshes[number] for number in numbers):
                self._entries[mesh] = _Entry(batch, row, mesh.shape_version, mesh.paint_version)
        if any(batch not in self.batches for batch, _ in jobs):
            self.batches = {self._entries[mesh].batch for mesh in meshes if mesh.triangle_count}
        return [number for _, numbers in jobs for number in numbers]

    def read_meshlets(self, mesh: Mesh) -> Array:
        """The number of the meshlet that holds each of a mesh's triangles."""
        entry = self._entries[mesh]
        return entry.batch.read_slots(entry.row) // layouts.CONSTANTS["MESHLET_TRIANGLES"]

    def measure(self, meshes: list[Mesh], stale: Iterable[int]) -> list[tuple[Batch, list[int]]]:
        """Upload and measure these meshes. Gives each batch, with the numbers of its meshes."""
        jobs = []
        waiting: dict[VertexFormat, list[int]] = defaultdict(list)
        for number in stale:
            mesh, kind = meshes[number], VertexFormat.of(meshes[number])
            old = self._entries.pop(mesh, None)
            same_paint = old is not None and old.paint_version == mesh.paint_version
            if old and same_paint and old.batch.moves and old.batch.kind == kind:
                old.batch.reshape([mesh])
                jobs.append((old.batch, [number]))
            elif is_deformed(mesh):
                jobs.append(
                    (
                        Batch(self._device, [mesh], True, Deformer(self._device, self._uniforms)),
                        [number],
                    )
                )
            elif old and same_paint and old.shape_version != mesh.shape_version:
                jobs.append((Batch(self._device, [mesh], moves=True), [number]))  # It will again.
            elif lies_on_gpu(mesh):
                jobs.append((Batch(self._device, [mesh]), [number]))
            else:
                waiting[kind].append(number)
        for numbers in waiting.values():
            for run in self._runs(meshes, numbers):
                jobs.append((Batch(self._device, [meshes[number] for number in run]), run))
        for batch, numbers in jobs:
            batch.measure([meshes[number] for number in numbers])
        return jobs

    def _runs(self, meshes: list[Mesh], numbers: list[int]) -> list[list[int]]:
        """Split meshes into batches of bounded size. A mesh that is larger goes alone."""
        runs: list[list[int]] = []
        room = 0
        for number in numbers:
            size = max(meshes[number].triangle_count, meshes[number].vertex_count)
            if size > room:
                runs.append([])
                room = self._batch_triangles
            runs[-1].append(number)
            room -= size
        return runs
