"""The box that a view frames when no camera is given: what there is to see, less any strays."""

from collections.abc import Sequence

import numpy as np

from gpupipe.common.arrays import Array, to_host
from gpupipe.scene.bounds import placed_boxes, tight_bounds
from gpupipe.scene.graph import Scene
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.sprites import Points

Placed = tuple[Mesh, Array]  # A mesh, and the (N,3,4) transforms of its instances.

_SPECK = 1e-3  # An instance this much smaller than the largest would not fill a pixel or two.
_STRAYS = 0.05  # The most points on each side that may be strays, as a share of all primitives.
_FEW = 3  # Beside a surface, this many may be, however few its triangles.
_SHRINKING = 5  # Strays are left out only if they would shrink the rest this many times.
_SAMPLES = 1 << 14


def framed_bounds(scene: Scene, after_shaders: bool = False) -> Array:
    """(2,3): `scene.bounds`, unless something next to invisible makes that far too large."""
    return tight_bounds(without_strays(scene.placed_meshes(after_shaders)))


def has_vertex_shaders(scene: Scene) -> bool:
    """Whether its true bounds are known only once it has been drawn."""
    return any(node.mesh and node.drawn_mesh() is not node.mesh for node in scene.nodes)


@np.errstate(all="ignore")
def without_strays(placed: list[Placed]) -> list[Placed]:
    """The same, less the specks and lone points that lie far from everything else."""
    if not (counts := [len(transforms) for _, transforms in placed]) or not sum(counts):
        return placed
    mesh_boxes = np.array([mesh.bounds for mesh, _ in placed]).repeat(counts, axis=0)
    boxes = placed_boxes(mesh_boxes, np.concatenate([transforms for _, transforms in placed]))
    sizes = (boxes[1] - boxes[0]).max(axis=0)
    is_cloud = np.repeat([mesh.sprite[0] == 1 for mesh, _ in placed], counts)
    is_solid = ~is_cloud & (sizes > _SPECK * sizes[~is_cloud].max(initial=0))
    if is_solid.all():
        return placed

    clouds = [one for one in placed if one[0].sprite[0] == 1]
    primitives = sum(mesh.triangle_count * len(transforms) for mesh, transforms in placed)
    strays = max(_STRAYS * primitives, _FEW * is_solid.any())
    cores = np.concatenate([boxes[:, :, is_solid], _core(clouds, strays)[:, :, None]], axis=2)
    low, high = cores[0].min(axis=1), cores[1].max(axis=1)
    size = (high - low).max()
    if not 0 < _SHRINKING * size < (boxes[1].max(axis=1) - boxes[0].min(axis=1)).max():
        return placed

    near = np.array([low - size, high + size])
    is_near = _lies_in(boxes[0].T, near) & _lies_in(boxes[1].T, near)
    kept = []
    for (mesh, transforms), rows in zip(
        placed, np.split(is_near, np.cumsum(counts)[:-1]), strict=True
    ):
        kept.append((mesh, transforms[rows]))
        if mesh.sprite[0] == 1:
            kept += [_near_points(mesh, one, near) for one in transforms[~rows]]
    return kept


def _core(clouds: Sequence[Placed], strays: float) -> Array:
    """(2,3): the box around the points, less so many on each side. Inside out if none are left."""
    total = sum(mesh.vertex_count * len(transforms) for mesh, transforms in clouds)
    step, samples = 1 + total // _SAMPLES, [np.zeros((0, 3))]
    random = np.random.default_rng(0)
    for mesh, transforms in clouds:
        # At random, since a scanner's order has a rhythm that even steps could fall in with.
        count = mesh.vertex_count * len(transforms)
        chosen = random.choice(count, count // step, replace=False)
        instance, vertex = np.divmod(chosen, max(mesh.vertex_count, 1))
        own, points = transforms[instance], to_host(mesh.positions)[vertex]
        samples.append(np.einsum("nij,nj->ni", own[:, :, :3], points) + own[:, :, 3])
    points = np.concatenate(samples)
    points, skipped = np.sort(points[np.isfinite(points).all(axis=1)], axis=0), int(strays / step)
    if len(points) <= skipped:
        return np.array([[np.inf] * 3, [-np.inf] * 3])
    return np.array([points[skipped], points[-1 - skipped]])


def _near_points(cloud: Mesh, transform: Array, box: Array) -> Placed:
    positions = to_host(cloud.positions)
    is_near = _lies_in(positions @ transform[:, :3].T + transform[:, 3], box)
    return Points(positions[is_near], copy=False), transform[None]


def _lies_in(points: Array, box: Array) -> Array:
    return np.asarray(((points >= box[0]) & (points <= box[1])).all(axis=1))
