"""All of a scene's meshes, laid end to end, so that any set of triangles is one gather."""

from functools import cached_property
from typing import Any

import numpy as np

from gpupipe.common.arrays import Array, starts, to_host
from gpupipe.drawing.draws import DrawList
from gpupipe.maths.normals import vertex_normals


class Geometry:
    """A triangle's id is its number when all instances' triangles are counted in order."""

    def __init__(self, draws: DrawList, positions: list[Array] | None = None) -> None:
        """`positions` stand in for the meshes' own, where vertex shaders have moved those."""
        self.draws = draws
        self.first_id = starts(draws.triangle_counts)
        self.first_vertex = starts([mesh.vertex_count for mesh in draws.meshes])
        self.first_triangle = starts([mesh.triangle_count for mesh in draws.meshes])
        positions = positions or [mesh.positions for mesh in draws.meshes]
        self._recentred = [
            (to_host(points) - origin).astype(np.float32)
            for points, origin in zip(positions, draws.origins, strict=True)
        ]
        self._sprites = np.array([mesh.sprite for mesh in draws.meshes])
        self._attributes: dict[str, Array] = {}
        self._has: dict[str, Array] = {}
        self.positions = _join(self._recentred, 3)
        self.triangles = _join([to_host(mesh.triangles) for mesh in draws.meshes], 3, np.int32)

    @cached_property
    def normals(self) -> Array:
        """(3,V), derived where a mesh has none."""
        pairs = zip(self.draws.meshes, self._recentred, strict=True)
        return _join(
            [
                vertex_normals(points, to_host(m.triangles))
                if m.normals is None
                else to_host(m.normals)
                for m, points in pairs
            ],
            3,
        )

    def attribute(self, name: str) -> Array:
        """(C,V) "uvs", "uvs2", "colors" or "tangents". Zero where a mesh has none."""
        if name not in self._attributes:
            width = 2 if name.startswith("uvs") else 4
            given = [(getattr(mesh, name), mesh.vertex_count) for mesh in self.draws.meshes]
            self._attributes[name] = _join(
                [np.zeros((n, width)) if a is None else to_host(a) for a, n in given], width
            )
        return self._attributes[name]

    def has(self, name: str, instance: Array) -> Array:
        """Whether each instance's mesh has an attribute."""
        if name not in self._has:
            self._has[name] = np.array(
                [getattr(mesh, name) is not None for mesh in self.draws.meshes]
            )
        return np.asarray(self._has[name][self.draws.mesh_index[instance]])

    def sprite_of(self, instance: Array) -> Array:
        """(3,N): `Mesh.sprite` for each instance."""
        return np.asarray(self._sprites[self.draws.mesh_index[instance]].T)

    def locate(self, ids: Array) -> tuple[Array, Array]:
        """Each id's instance, and its row in that instance's mesh."""
        instance = np.searchsorted(self.first_id, ids, side="right") - 1
        return instance, ids - self.first_id[instance]

    def vertices(self, instance: Array, row: Array) -> Array:
        """(3,N): the corners of these triangles, as columns of `positions` and the rest."""
        mesh = self.draws.mesh_index[instance]
        corners = self.triangles.take(self.first_triangle[mesh] + row, axis=1)
        return np.asarray(corners + self.first_vertex[mesh])


def _join(arrays: list[Array], width: int, dtype: Any = np.float32) -> Array:
    rows = np.concatenate([np.zeros((0, width), dtype), *arrays], dtype=dtype, casting="unsafe")
    return np.ascontiguousarray(rows.T)
