"""Turns meshes into meshlets on the device. The kernels are in kernels/prepare/."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array, frozen, starts, to_host
from gpupipe.devices import layouts
from gpupipe.devices.base import Buffer, Device, Launch, Work
from gpupipe.devices.layouts import CONSTANTS
from gpupipe.devices.sources import Module
from gpupipe.pipeline.resources.deform import Deformer
from gpupipe.pipeline.resources.vertex_format import VERTEX_BYTES, VertexFormat
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.shader import ShadedMesh

MESHLET, FIT = Module("prepare/meshlets.cu"), Module("prepare/fit.cu")
NORMALS = Module("prepare/normals.cu")
_SUM_BYTES = layouts.dtype("NormalSum").itemsize
_FLOAT_MAX = float(np.finfo(np.float32).max)
_LOW_AND_HIGH = np.array([[1.0], [-1.0]])  # The kernel finds a high bound as the least negative.
_GROUP_MESHLETS = CONSTANTS["GROUP_MESHLETS"]
_SAMPLES = 1024
_SHAPE = (
    "positions",
    "corners",
    "triangle_of_slot",
    "slot_of_triangle",
    "first_vertices",
    "meshlets",
    "groups",
)


class Batch:
    """Meshes that are prepared by the same launches, so that many small ones cost as one large.

    Call `measure`, and then `place`. A batch that `moves` holds one mesh and keeps its scratch
    memory, so that after `reshape` the same two calls only refit the meshlets that it has.
    """

    def __init__(
        self,
        device: Device,
        meshes: Sequence[Mesh],
        moves: bool = False,
        deformer: Deformer | None = None,
    ) -> None:
        self.kind, self.moves = VertexFormat.of(meshes[0]), moves
        self.largest_meshlet = 0  # In vertices.
        self.records = layouts.records("Mesh", len(meshes))  # Valid after `place`.
        self._device, self._deformer = device, deformer
        self._varyings = (
            len(meshes[0].shader.varying_types) if isinstance(meshes[0], ShadedMesh) else 0
        )
        self._buffers: dict[str, Buffer] = {}
        self._refits: dict[bytes, Callable[[], None]] = {}
        self._has_doubts = False
        self._bulks = np.tile(_LOW_AND_HIGH * -np.inf, (len(meshes), 1, 3))
        for row, mesh in enumerate(meshes):
            if mesh.vertex_count > _SAMPLES and not moves:
                self._bulks[row] = _bulk_of(mesh.positions)

        sizes = np.array([mesh.triangle_count for mesh in meshes])
        groups = -(-sizes // CONSTANTS["GROUP_TRIANGLES"])
        first_meshlet = starts(-(-sizes // CONSTANTS["MESHLET_TRIANGLES"]))
        first_vertex = starts([mesh.vertex_count for mesh in meshes])
        self._sources = layouts.records(
            "SourceMesh",
            len(meshes),
            first_vertex=first_vertex[:-1],
            first_triangle=starts(sizes)[:-1],
            triangle_count=sizes,
            first_meshlet=first_meshlet[:-1],
            first_group=starts(groups)[:-1],
        )
        self._vertices, self.triangle_count = int(first_vertex[-1]), int(sizes.sum())
        self._meshlets, self._groups = int(first_meshlet[-1]), int(groups.sum())
        self._argument = layouts.records(
            "Batch",
            mesh_count=len(meshes),
            group_count=self._groups,
            has_doubles=self.kind.has_doubles,
            has_surfaces=self.kind.is_surface,
            fit_cones=self.kind.is_surface and not moves,
            source_vertex_count=self._vertices,
            varying_count=self._varyings,
        )
        self._hold(
            meshes=device.upload(self._sources),
            mesh_of_group=device.upload(np.repeat(np.arange(len(meshes), dtype=np.uint32), groups)),
            bounds=device.allocate(8 * (6 * len(meshes) + 1)),
        )
        corner_count, half_width, lift = zip(*(mesh.sprite for mesh in meshes), strict=True)
        sprite = {"corner_count": corner_count, "half_width": half_width, "lift": lift}
        layouts.assign(
            self.records["geometry"],
            {
                **sprite,
                "takes_light": self.kind.is_surface or self.kind.has_normals,
                "has_own_normals": self.kind.has_normals,
            },
        )
        self._upload(meshes, triangles=np.int32, **dict.fromkeys(self.kind.paint, np.float32))
        self.reshape(meshes)

    @property
    def shape_bytes(self) -> int:
        """The device memory that positions, topology and id maps take."""
        kept = (*_SHAPE, "source_vertex")
        return sum(self._buffers[name].nbytes for name in kept if name in self._buffers)

    @property
    def raster_bytes(self) -> int:
        """What Vertex and Raster read to draw all of it."""
        return sum(self._buffers[name].nbytes for name in ("positions", "corners", "meshlets"))

    def read_slots(self, row: int) -> Array:
        """Where each triangle of one mesh lies in meshlet order."""
        slots = self._device.read(self._buffers["slot_of_triangle"], np.uint32, self.triangle_count)
        return slots[self._sources["first_triangle"][row] :][: self._sources["triangle_count"][row]]

    def reshape(self, meshes: Sequence[Mesh]) -> None:
        """Take the meshes' positions and normals as they are now."""
        if self._deformer:
            self._hold(**{f"source_{n}": one for n, one in self._deformer.run(meshes[0]).items()})
            return
        precision = np.float64 if self.kind.has_doubles else np.float32
        self._upload(meshes, positions=precision, normals=np.float32)

    def measure(self, meshes: Sequence[Mesh]) -> None:
        """Fill in the meshes' bounds, so that NumPy need not."""
        self._device.fill(self._buffers["bounds"], 0xFF)
        if self.largest_meshlet:
            self._refit()
        else:
            self._device.stopwatch.add("prepare", self._device.run([self._measuring()]))
        keys = self._read_bounds()
        # Undo `sortable`. A key that nothing lowered comes out as NaN.
        least = np.where(keys >> 63, keys ^ np.uint64(1 << 63), ~keys).view(np.float64)
        self._boxes = frozen(np.fmin(least, np.inf).reshape(-1, 2, 3) * _LOW_AND_HIGH)
        for mesh, box in zip(meshes, self._boxes, strict=True):
            mesh.known_bounds = box

    def sum_normals(self, origin: list[float]) -> Array:
        """(V,4) float64: for a batch of one mesh, what its vertices' normals are derived from."""
        self._sources["origin"] = origin
        self._device.write(self._buffers["meshes"], self._sources)
        self._hold(normal_sums=self._device.allocate(_SUM_BYTES * self._vertices, fill=0))
        self._device.run([self._launch(NORMALS, "sum_source_normals", Work(self._groups, "block"))])
        sums = self._device.read(self._buffers["normal_sums"], np.float64, 4 * self._vertices)
        return sums.reshape(-1, 4)

    def place(self, origins: Array) -> None:
        """Store the meshes relative to these origins, and describe the result in `records`."""
        bulks = np.minimum(np.maximum(self._bulks, self._boxes[:, :1]), self._boxes[:, 1:])
        bulks[:, 0] = np.maximum(bulks[:, 0], self._boxes[:, 0])  # An empty box stays empty.
        for name, corners in (("box", self._boxes), ("bulk", bulks)):
            boxes = np.minimum(np.maximum(corners - origins[:, None], -_FLOAT_MAX), _FLOAT_MAX)
            half_low, half_high = boxes.astype("f4").swapaxes(0, 1) / 2  # Halves cannot overflow.
            layouts.assign(
                self.records[name], {"center": half_low + half_high, "extent": half_high - half_low}
            )
        if not self.largest_meshlet or (self.records["origin"] != origins).any():
            self.records["origin"] = origins
            bulk = self.records["bulk"]
            with np.errstate(over="ignore"):
                low, size = bulk["center"] - bulk["extent"], 2 * bulk["extent"].max(1)
            layouts.assign(self._sources, {"origin": origins, "low": low, "size": size})
            with self._device.stopwatch.time("prepare"):
                self._device.write(self._buffers["meshes"], self._sources)
                if not self.largest_meshlet:
                    self._build_meshlets()
                self._clear_normal_sums()
                self._device.run(self._fitting())
                if self.kind.derives_normals:
                    self._read_bounds()
        if self._has_doubts:
            self._settle_doubtful_normals()
        # A batch that moves is given new positions and normals before it next needs any.
        sources = ("source_positions", "source_normals")
        for name in sources if self.moves else self._buffers.keys() - {*_SHAPE, *VERTEX_BYTES}:
            self._buffers.pop(name, None)

    def _refit(self) -> None:
        """Measure and fit in one trip, since the origin will most likely stay."""
        # New positions come in a few blocks of a memory pool by turns, so recordings get reused.
        if (key := self._argument.tobytes()) not in self._refits:
            if len(self._refits) >= 64:
                self._refits.clear()
            self._refits[key] = self._device.record([*self._fitting(), self._measuring()])
        self._clear_normal_sums()
        with self._device.stopwatch.time("prepare"):
            self._refits[key]()

    def _read_bounds(self) -> Array:
        """The meshes' bounds as keys. The same trip tells whether any normal is doubtful."""
        words = self._device.read(self._buffers["bounds"], np.uint64, 6 * len(self._sources) + 1)
        self._has_doubts = not words[-1]
        return words[:-1]

    def _settle_doubtful_normals(self) -> None:
        nbytes = layouts.dtype("NormalTensor").itemsize * self._vertices
        with self._device.stopwatch.time("prepare"):
            tensors = self._device.allocate(nbytes, fill=0)
            argument = layouts.assign(self._argument.copy(), {"normal_tensors": tensors})
            by_meshlet = Work(self._groups * _GROUP_MESHLETS, "warp")
            by_vertex = Work(self.triangle_count, "thread")
            self._device.run(
                [
                    Launch(NORMALS, "sum_normal_tensors", [argument], by_meshlet),
                    Launch(NORMALS, "settle_doubtful_normals", [argument], by_vertex),
                ]
            )

    def _measuring(self) -> Launch:
        return self._launch(FIT, "measure_meshes", Work(32 * self._groups, "warp"))

    def _clear_normal_sums(self) -> None:
        if self.kind.derives_normals:
            self._device.fill(self._buffers["normal_sums"], 0)

    def _fitting(self) -> list[Launch]:
        """The launches that bring the meshlets up to date with the positions."""
        by_meshlet = Work(self._groups * _GROUP_MESHLETS, "warp")
        launches = [
            self._launch(FIT, "fit_meshlets", by_meshlet),
            self._launch(FIT, "fit_groups", Work(self._groups, "warp")),
        ]
        if self.kind.derives_normals:
            sums = _SUM_BYTES * self.largest_meshlet
            launches += [
                Launch(NORMALS, "sum_normals", [self._argument], by_meshlet, shared_per_warp=sums),
                self._launch(NORMALS, "finish_normals", Work(self.triangle_count, "thread")),
            ]
        return launches

    def _build_meshlets(self) -> None:
        device, count, by_group = self._device, self.triangle_count, Work(self._groups, "block")
        if self._groups > len(self._sources):
            index_bits, mesh_bits = count.bit_length(), (len(self._sources) - 1).bit_length()
            axis_bits = min((64 - index_bits - mesh_bits) // 3, 16)
            layouts.assign(self._argument, {"index_bits": index_bits, "axis_bits": axis_bits})
            self._allocate(sort_keys=8 * count)
            device.run([self._launch(MESHLET, "make_sort_keys", by_group)])
            device.sort(self._buffers["sort_keys"])
        padded = count + 32  # A CPU reads whole vectors.
        self._allocate(
            corners=4 * padded,
            triangle_of_slot=4 * padded,
            slot_of_triangle=4 * count,
            first_vertices=4 * self._meshlets,
            meshlets=self._meshlets * layouts.dtype("Meshlet").itemsize,
            groups=self._groups * layouts.dtype("Box").itemsize,
        )
        self._hold(totals=device.upload(np.array([0, 2**64 - 1], np.uint64)))
        device.run([self._launch(MESHLET, "build_meshlets", by_group)])
        self._buffers.pop("sort_keys", None)
        vertices, largest = device.read(self._buffers["totals"], np.int64, 2).tolist()

        vertices += 16  # A CPU reads whole vectors of them.
        counts = dict.fromkeys(["positions", *self.kind.paint], 1)
        counts |= {
            "normals": self.kind.is_surface or self.kind.has_normals,
            "varyings": self._varyings,
        }
        present = {name: VERTEX_BYTES[name] * n * vertices for name, n in counts.items() if n}
        self._allocate(source_vertex=4 * vertices, **present)
        self._argument["vertex_count"] = vertices
        if self.kind.derives_normals:
            self._allocate(normal_sums=_SUM_BYTES * self._vertices)
        device.run([self._launch(MESHLET, "link_vertices", by_group)])
        self._argument["largest_meshlet"] = self.largest_meshlet = ~largest
        del self._buffers["source_triangles"]
        self._argument["source_triangles"] = 0

        def part(name: str, first: str, itemsize: int) -> Array:
            return self._sources[first].astype(np.uint64) * itemsize + self._buffers[name].address

        by_slot = ("corners", "triangle_of_slot", "slot_of_triangle")
        layouts.assign(
            self.records["geometry"],
            {
                "normals": self._buffers["positions"],  # With none, anything that can be read.
                **{name: self._buffers[name] for name in present},
                "varying_count": self._varyings,
                "varying_stride": vertices,
                **{name: part(name, "first_triangle", 4) for name in by_slot},
                "first_vertices": part("first_vertices", "first_meshlet", 4),
                "meshlets": part("meshlets", "first_meshlet", layouts.dtype("Meshlet").itemsize),
                "groups": part("groups", "first_group", layouts.dtype("Box").itemsize),
                "triangle_count": self._sources["triangle_count"],
            },
        )

    def _upload(self, meshes: Sequence[Mesh], **dtypes: Any) -> None:
        with self._device.stopwatch.time("upload"):
            for name, dtype in dtypes.items():
                arrays = [getattr(mesh, name) for mesh in meshes]
                if arrays[0] is not None:
                    whole = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
                    self._hold(**{f"source_{name}": self._device.borrow(whole, dtype)})

    def _allocate(self, **sizes: int) -> None:
        self._hold(**{name: self._device.allocate(size) for name, size in sizes.items()})

    def _hold(self, **buffers: Buffer) -> None:
        self._buffers.update(buffers)
        layouts.assign(self._argument, buffers)

    def _launch(self, module: Module, kernel: str, work: Work) -> Launch:
        return Launch(module, kernel, [self._argument], work)


@np.errstate(all="ignore")
def _bulk_of(positions: Any) -> Array:
    """(2,3): a generous box around most of these, going by a sample.

    Morton codes have few bits. Spread over one huge triangle, they would tell no small ones apart.
    """
    sample = np.nan_to_num(to_host(positions[:: len(positions) // _SAMPLES]).astype(np.float64))
    low, high = np.sort(sample, axis=0)[[_SAMPLES // 64, -_SAMPLES // 64]]
    margin = 4 * (high - low).max() or np.inf
    return np.array([low - margin, high + margin])
