"""A scene and a camera in the form that is best for a conventional renderer.

As a game engine would, this bakes the meshes that are placed once into world space and merges the
small ones of a material, so that 50,000 meshes cost a few draws. The other meshes stay instanced.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import gpupipe as gp
from gpupipe.common.arrays import Array, Size, starts, to_host
from gpupipe.drawing.draws import DrawList
from gpupipe.drawing.lighting import LightTable
from gpupipe.maths.normals import vertex_normals
from gpupipe.scene.camera import box_corners
from gpupipe.scene.materials import Lit, Material

_MERGE_BELOW = 1 << 16  # Triangles. A larger mesh is well worth a draw call of its own.
_IDENTITY = np.eye(4)[:3]


@dataclass
class Batch:
    """One draw call. Its vertices are in world space unless it has `transforms`."""

    positions: Array
    normals: Array
    triangles: Array
    material: Material
    objects: Array  # The `object_id` of each instance, or of each merged mesh.
    transforms: Array | None = None  # (N,3,4). Either all of them mirror or none does.
    mirrored: bool = False
    mesh: gp.Mesh | None = None  # For points and textured meshes, which have more attributes.


def batches(draws: DrawList, origin: Array, bake_all: bool = False) -> Iterator[Batch]:
    """The scene's draw calls, one at a time to bound memory. World space is moved to `origin`."""
    transforms = draws.transforms - np.outer(origin, (0, 0, 0, 1))
    mirrors = (np.linalg.det(transforms[:, :, :3]) < 0).tolist()
    uses = np.bincount(draws.mesh_index).tolist()
    groups: dict[tuple[int, int | None, bool], list[int]] = defaultdict(list)
    for row, (mesh, material) in enumerate(
        zip(draws.mesh_index.tolist(), draws.material_index.tolist(), strict=True)
    ):
        count = draws.meshes[mesh].triangle_count
        is_bare = _is_bare(draws.meshes[mesh], draws.materials[material])
        if count and (bake_all or (is_bare and uses[mesh] == 1 and count < _MERGE_BELOW)):
            groups[material, None, False].append(row)
        elif count:
            groups[material, mesh, mirrors[row]].append(row)

    for (material, shared, mirrored), rows in groups.items():
        look = draws.materials[material], np.array(rows)
        if shared is not None and not _is_bare(whole := draws.meshes[shared], look[0]):
            is_in_place = len(rows) == 1 and np.array_equal(transforms[rows[0]], _IDENTITY)
            places = None if is_in_place else transforms[rows]
            yield Batch(*mesh_arrays(whole), *look, places, mirrored, whole)
        elif shared is not None and len(rows) > 1:
            yield Batch(*mesh_arrays(draws.meshes[shared]), *look, transforms[rows], mirrored)
        else:
            meshes = [draws.meshes[mesh] for mesh in draws.mesh_index[rows]]
            yield Batch(*_merged(meshes, transforms[rows]), *look)


def normal_matrices(transforms: Array) -> Array:
    """What carries normals under these (...,3,4) transforms, up to a positive factor."""
    return np.linalg.pinv(transforms[..., :3]).swapaxes(-1, -2)


def world_origin(camera: gp.Camera) -> Array:
    """A point to measure from, so that float32 is enough for a scene at survey coordinates."""
    assert camera.far is not None
    return camera.eye if abs(camera.eye).max() > 100 * camera.far else np.zeros(3)


def with_planes(camera: gp.Camera, scene: gp.Scene) -> gp.Camera:
    """The camera with both planes set, and the near one far enough out for a 24-bit z/w buffer."""
    if camera.near is not None and camera.far is not None:
        return camera
    box = scene.bounds
    extent = float(np.linalg.norm(box[1] - box[0])) or 1.0
    depths = (box_corners(box) - camera.eye) @ camera.rotation[2]
    near = max(extent / 200, 0.99 * float(depths.min())) if camera.near is None else camera.near
    far = 1.01 * max(float(depths.max()), near) if camera.far is None else camera.far
    return dataclasses.replace(camera, near=near, far=far)


def clip_matrix(camera: gp.Camera, size: Size, origin: Array) -> Array:
    """(4,4) from world space to OpenGL's clip space, but with y down, so that row 0 is the top."""
    assert camera.near is not None and camera.far is not None
    (fx, fy, cx, cy, skew), (width, height) = camera.intrinsics(size), size
    near, far = camera.near, camera.far
    if camera.is_perspective:
        z, w = [0, 0, far + near, -2 * far * near], np.array([0, 0, 1, 0])
    else:
        z, w = [0, 0, 2, -far - near], np.array([0, 0, 0, 1])
    x = (np.array([fx, skew, 0, 0]) + cx * w) * 2 / width - w
    y = (np.array([0, fy, 0, 0]) + cy * w) * 2 / height - w
    view = np.eye(4)
    view[:3, :3], view[:3, 3] = camera.rotation, camera.rotation @ (origin - camera.eye)
    matrix: Array = np.array([x, y, np.array(z) / (far - near), w]) @ view
    return matrix


def light_places(lights: LightTable, camera: gp.Camera, origin: Array) -> Array:
    """(L,3) in world space: each point light's position, and the direction to each other light."""
    places: Array = lights.places[:, :3] - lights.places[:, 3:] * origin
    return places @ camera.rotation if lights.in_view_space else places


def surface_terms(material: Material) -> list[float]:
    """The base colour, the highlight's colour with its normalising factor, and the shininess."""
    assert isinstance(material, gp.BlinnPhong)
    highlight = material.linear_specular * (material.shininess + 8) / (8 * np.pi)
    return [*material.linear_color[:3].tolist(), *highlight.tolist(), material.shininess]


def is_simply_lit(material: Material) -> bool:
    """Whether it is lit at every pixel, with none of the extras that no peer has."""
    return (
        isinstance(material, Lit)
        and (material.shading, material.blend) == ("phong", "over")
        and not (material.shader or material.wireframe is not None)
        and not material.linear_emissive.any()
    )


def join(parts: list[tuple[Array, Array, Array]]) -> tuple[Array, Array, Array]:
    """Several (positions, normals, triangles) as one."""
    if len(parts) == 1:
        return parts[0]
    positions, normals, triangles = zip(*parts, strict=True)
    firsts = starts([len(points) for points in positions])[:-1].tolist()
    shifted = [part + first for part, first in zip(triangles, firsts, strict=True)]
    return np.concatenate(positions), np.concatenate(normals), np.concatenate(shifted)


def _is_bare(mesh: gp.Mesh, material: Material) -> bool:
    """Whether positions, normals and triangles are all that is needed to draw it."""
    return mesh.is_surface and mesh.colors is None and not material.textures


def mesh_arrays(mesh: gp.Mesh) -> tuple[Array, Array, Array]:
    """Positions, normals and triangles on the host."""
    positions, triangles = to_host(mesh.positions), to_host(mesh.triangles)
    if not mesh.is_surface:
        return positions, positions[:0], triangles[:0]
    if mesh.normals is None:
        return positions, vertex_normals(positions, triangles), triangles
    return positions, to_host(mesh.normals), triangles


def _merged(meshes: list[gp.Mesh], transforms: Array) -> tuple[Array, Array, Array]:
    """The meshes as one, in world space."""
    turns, mirrors = normal_matrices(transforms), np.linalg.det(transforms[:, :, :3]) < 0
    parts = []
    for mesh, transform, turn, mirrored in zip(meshes, transforms, turns, mirrors, strict=True):
        positions, normals, triangles = mesh_arrays(mesh)
        if not np.array_equal(transform, _IDENTITY):
            positions = (positions @ transform[:, :3].T + transform[:, 3]).astype(np.float32)
            normals = (normals @ turn.T).astype(np.float32)
        parts.append((positions, normals, triangles[:, ::-1] if mirrored else triangles))
    return join(parts)
