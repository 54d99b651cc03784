"""A surface on its way from a file's faces to a mesh."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.formats.meshes.creases import split_creases
from gpupipe.formats.meshes.vertices import parts, row_hashes, rows, split_vertices, usable_normals
from gpupipe.maths.normals import vertex_normals
from gpupipe.scene.materials import BlinnPhong, Material
from gpupipe.scene.mesh import Mesh


@dataclass
class Surface:
    """Arrays that nobody else holds. `uvs` have v upward, as nearly all formats do."""

    positions: Array
    triangles: Array
    normals: Array | None = None
    uvs: Array | None = None
    colors: Array | None = None

    def weld(self) -> None:
        """Join vertices that are alike, and complete the normals as if they always were one."""
        if self.normals is not None:
            arrays = self.positions, self.normals, self.uvs, self.colors
            self._join_by(np.hstack([array for array in arrays if array is not None]))
            self.complete_normals()
            return
        # Normals are derived across seams, so uvs and colours come back only afterwards.
        uvs, colors = (rows(array, self.triangles.ravel()) for array in (self.uvs, self.colors))
        self.uvs = self.colors = None
        self._join_by(self.positions)
        self.complete_normals()
        self.uvs = None if uvs is None else self.split(uvs)
        self.colors = None if colors is None else self.split(colors)

    def _join_by(self, values: Array) -> None:
        _, first, same = np.unique(row_hashes(values), return_index=True, return_inverse=True)
        order = np.argsort(first)  # Neighbours in the file stay neighbours in memory.
        self.renumber(np.argsort(order)[same][self.triangles], first[order])

    def complete_normals(self) -> None:
        """Make creases sharp if it has no normals, and else derive those that are unusable."""
        if self.normals is None:
            if creased := split_creases(self.positions, self.triangles):
                self.renumber(*creased)
        elif not (usable := usable_normals(self.normals)).all():
            derived = vertex_normals(self.positions, self.triangles)
            self.normals = np.where(usable[:, None], self.normals, derived)

    def split(self, values: Array) -> Array:
        """Turn values per corner into values per vertex, copying vertices where corners differ."""
        if self.normals is None:  # Derive them first, or the seams would show.
            self.normals = vertex_normals(self.positions, self.triangles)
        corners, old = self.triangles.ravel(), np.arange(len(self.positions))
        for column in values.astype(np.float32).T:
            corners, copied, _ = split_vertices(corners, column.view(np.int32), len(old))
            old = old[copied]
        self.renumber(corners.reshape(-1, 3), old)
        per_vertex = np.zeros((len(old), values.shape[1]), values.dtype)
        per_vertex[corners] = values
        return per_vertex

    def renumber(self, triangles: Array, old: Array | slice) -> None:
        """Take these triangles, over copies of the `old` vertices."""
        self.positions, self.triangles = rows(self.positions, old), triangles
        self.normals = rows(self.normals, old)
        self.uvs = rows(self.uvs, old)
        self.colors = rows(self.colors, old)

    def by_owner(self, owners: Array) -> Iterator[tuple[int, "Surface"]]:
        """The surface of each owner of triangles. With one owner for all, one number will do."""
        if self.normals is None and owners.min() != owners.max():
            self.normals = vertex_normals(self.positions, self.triangles)
        for owner, vertices, triangles in parts(self.triangles, owners):
            own = replace(self)
            own.renumber(triangles, vertices)
            yield owner, own

    def mesh(self) -> Mesh:
        """The finished mesh."""
        uvs = None if self.uvs is None else np.stack([self.uvs[:, 0], 1.0 - self.uvs[:, 1]], axis=1)
        return Mesh(self.positions, self.triangles, self.normals, uvs, self.colors, _adopt=True)

    def painted(self) -> tuple[Mesh, Material | None]:
        """The mesh, and the material for one that has nothing but vertex colours."""
        mesh = self.mesh()
        is_clear = mesh.colors is not None and mesh.colors[:, 3].min() < 0.99
        return mesh, BlinnPhong(alpha_mode="blend") if is_clear else None
