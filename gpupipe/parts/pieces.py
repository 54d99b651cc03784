"""Cuts meshes into pieces that fit a device, and measures them there."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpupipe.common.arrays import Array, frozen
from gpupipe.devices.base import Device
from gpupipe.maths.normals import normals_from_sums
from gpupipe.pipeline.resources.deform import is_deformed
from gpupipe.pipeline.resources.geometry import GeometryStore, lies_on_gpu
from gpupipe.pipeline.resources.prepare import Batch
from gpupipe.pipeline.resources.shaders import UniformStore
from gpupipe.pipeline.resources.textures import TextureStore
from gpupipe.pipeline.resources.vertex_format import VertexFormat
from gpupipe.scene.mesh import Mesh

_FEWEST, _MOST = 256, 1 << 21  # Triangles in a piece.


@dataclass(eq=False)
class Piece:
    """Consecutive triangles of a mesh. It holds none of their data."""

    mesh: Mesh
    rows: slice
    nbytes: int  # About what it takes on a device, while it is being prepared.
    box: Array
    normals: Array | None = None  # The whole mesh's, where it has none of its own.

    def load(self) -> Mesh:
        """The piece as a mesh."""
        if self.rows == slice(0, self.mesh.triangle_count):
            return self.mesh
        return self.mesh.piece(self.rows, self.normals)[0]


@dataclass
class _Cut:
    pieces: list[Piece]
    version: tuple[int, int, int]
    origin: list[float] | None = None  # The one that its normals were derived about.


class Cutter:
    """Remembers its work, so that a mesh is read again only if it changes."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._cuts: dict[Mesh, _Cut] = {}

    def measure(self, meshes: list[Mesh], budget: int) -> None:
        """Cut these meshes into pieces of at most `budget` bytes, and fill in their bounds."""
        known, self._cuts = self._cuts, {}
        whole: list[Piece] = []
        for mesh in meshes:
            version = mesh.shape_version, mesh.paint_version, budget
            if mesh in known and known[mesh].version == version:
                self._cuts[mesh] = known[mesh]
                continue
            kind = VertexFormat.of(mesh)
            nbytes = kind.bytes_to_prepare(mesh.triangle_count, mesh.vertex_count)
            if nbytes <= budget or is_deformed(mesh) or lies_on_gpu(mesh):
                whole.append(Piece(mesh, slice(0, mesh.triangle_count), nbytes, np.zeros((2, 3))))
                pieces = whole[-1:]
            else:
                pieces = list(self._cut(mesh, kind, budget))
                boxes = np.array([piece.box for piece in pieces])
                mesh.known_bounds = frozen(np.array([boxes[:, 0].min(0), boxes[:, 1].max(0)]))
            self._cuts[mesh] = _Cut(pieces, version)
        self._measure_whole(whole, budget)

    def pieces(self, mesh: Mesh, origin: list[float]) -> list[Piece]:
        """A measured mesh's pieces, ready to be drawn relative to this origin."""
        cut = self._cuts[mesh]
        if len(cut.pieces) > 1 and cut.origin != origin and VertexFormat.of(mesh).derives_normals:
            # A vertex on the border of two pieces takes its normal from the triangles of both.
            sums = np.zeros((mesh.vertex_count, 4))
            for piece in cut.pieces:
                bare, vertices = mesh.piece(piece.rows, is_bare=True)
                sums[vertices] += Batch(self._device, [bare]).sum_normals(origin)
            normals = normals_from_sums(sums, mesh.positions, mesh.triangles, np.array(origin))
            cut.origin = origin
            for piece in cut.pieces:
                piece.normals = normals
        return cut.pieces

    def _cut(self, mesh: Mesh, kind: VertexFormat, budget: int) -> Iterator[Piece]:
        # At worst, triangles share no vertices.
        step = min(max(budget // kind.bytes_to_prepare(1, 3), _FEWEST), _MOST)
        for first in range(0, mesh.triangle_count, step):
            rows = slice(first, min(first + step, mesh.triangle_count))
            bare = mesh.piece(rows, is_bare=True)[0]
            Batch(self._device, [bare]).measure([bare])
            nbytes = kind.bytes_to_prepare(bare.triangle_count, bare.vertex_count)
            yield Piece(mesh, rows, nbytes, bare.bounds)

    def _measure_whole(self, pieces: list[Piece], budget: int) -> None:
        device = self._device
        unknown = [
            piece
            for piece in pieces
            if piece.mesh.triangle_count
            and (piece.mesh.known_bounds is None or is_deformed(piece.mesh))
        ]
        loads = np.cumsum([piece.nbytes for piece in unknown]) // budget
        for run in np.split(np.arange(len(unknown)), np.flatnonzero(np.diff(loads)) + 1):
            store = GeometryStore(device, UniformStore(device, TextureStore(device)), _MOST)
            store.measure([unknown[number].mesh for number in run], range(len(run)))
        for piece in pieces:
            piece.box = piece.mesh.bounds
