"""Which attributes a mesh has on the device, and the memory that they take."""

from typing import NamedTuple

from gpupipe.pipeline.resources.deform import has_own_normals
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.posed import PosedMesh
from gpupipe.scene.shader import ShadedMesh

# The bytes that each array takes for one meshlet vertex.
VERTEX_BYTES = {
    "positions": 12,
    "normals": 12,
    "uvs": 8,
    "uvs2": 8,
    "colors": 16,
    "tangents": 16,
    "varyings": 16,
}
_PAINT = ("uvs", "uvs2", "colors", "tangents")


class VertexFormat(NamedTuple):
    """Meshes of one kind can share a batch."""

    has_doubles: bool
    has_normals: bool
    is_surface: bool
    paint: tuple[str, ...]  # The other attributes that they have.

    @staticmethod
    def of(mesh: Mesh) -> "VertexFormat":
        """The mesh's kind."""
        paint = tuple(name for name in _PAINT if getattr(mesh, name) is not None)
        if isinstance(mesh, PosedMesh | ShadedMesh):
            return VertexFormat(False, has_own_normals(mesh), mesh.is_surface, paint)
        return VertexFormat(
            mesh.positions.dtype.itemsize == 8, mesh.normals is not None, mesh.is_surface, paint
        )

    @property
    def derives_normals(self) -> bool:
        """Whether normals must come from the triangles."""
        return self.is_surface and not self.has_normals

    def bytes_to_prepare(self, triangles: int, vertices: int) -> int:
        """About the most device memory that a mesh takes at any time."""
        attributes = sum(VERTEX_BYTES[name] for name in ("positions", "normals", *self.paint))
        copies = min(3 * triangles, 2 * vertices)  # Each meshlet has its own.
        scratch = 12 * self.has_doubles + 20 * self.derives_normals
        return 32 * triangles + (attributes + scratch) * vertices + (attributes + 4) * copies
