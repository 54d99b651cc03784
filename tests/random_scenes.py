"""Seeded scenes that are made of the awkward cases."""

import numpy as np

import gpupipe as gp
from tests.support import soup


def loose_triangles(rng):
    """From far under a pixel to far past the guard band, and on both sides of the eye."""
    count = rng.integers(1, 200)
    sizes = 10 ** rng.uniform(-3, rng.choice([-0.5, 0.5, 5]), (count, 1, 1))
    return soup(rng.normal(0, 1.5, (count, 1, 3)) + sizes * rng.normal(size=(count, 3, 3)))


def slivers(rng):
    a, b = rng.normal(0, 2, (2, 60, 3))
    c = (
        a
        + (b - a) * rng.random((60, 1))
        + rng.normal(size=(60, 3)) * 10 ** rng.uniform(-7, -1, (60, 1))
    )
    return soup(np.stack([a, b, c], axis=1))


def lattice(rng):
    """Corners on whole numbers: shared edges, exact ties and repeated vertices."""
    return gp.Mesh(rng.integers(-2, 3, (20, 3)), rng.integers(0, 20, (40, 3)))


def bumpy_ball(rng):
    """Enough triangles for several clusters, and sometimes for several groups."""
    ball = gp.shapes.sphere(int(rng.choice([3, 12, 34])))
    bumps = 1 + 0.1 * np.sin(ball.positions @ rng.normal(0, 4, (3, 1)))
    order = rng.permutation(ball.triangle_count)
    return gp.Mesh((ball.positions * bumps).astype(np.float32), ball.triangles[order])


def spoiled_grid(rng):
    grid = gp.shapes.plane(int(rng.integers(1, 16)))
    positions = grid.positions * 3
    positions[rng.integers(len(positions)), rng.integers(3)] = rng.choice([np.nan, np.inf, -np.inf])
    return gp.Mesh(positions, grid.triangles)


def random_mesh(rng):
    mesh = rng.choice([loose_triangles, slivers, lattice, bumpy_ball, bumpy_ball, spoiled_grid])(
        rng
    )
    count = mesh.vertex_count
    mesh.uvs = rng.normal(0, rng.choice([0.1, 2]), (count, 2))
    if rng.random() < 0.3:
        mesh.normals = rng.normal(size=(count, 3))
    if rng.random() < 0.3:
        mesh.colors = rng.random((count, 4))
    return mesh


def random_texture(rng):
    image = rng.integers(0, 256, (*rng.integers(1, 40, 2), 4), np.uint8)
    wraps = tuple(map(str, rng.choice(["repeat", "clamp", "mirror"], 2)))
    return gp.Texture(image, wraps, str(rng.choice(["nearest", "bilinear", "trilinear"])))


def random_material(rng, plain):
    options = {"double_sided": rng.random() < 0.5, "alpha_mode": "opaque"}
    kind = rng.choice([gp.Unlit, gp.Lambert, gp.BlinnPhong])
    if not plain:
        options["alpha_mode"] = str(rng.choice(["opaque", "opaque", "mask", "blend"]))
        options["texture"] = random_texture(rng) if rng.random() < 0.5 else None
        if kind is not gp.Unlit:
            options["shading"] = str(rng.choice(["flat", "gouraud", "phong"]))
    if kind is gp.BlinnPhong:
        options["shininess"] = 2 ** rng.uniform(0, 9)
    return kind(tuple(rng.uniform(0.3, 1, 4)), **options)


def random_transforms(rng, count):
    if rng.random() < 0.2:
        return gp.transform(rng.integers(-1, 2, (count, 3)))
    scale = 10 ** rng.uniform(-1.5, 0.3, (count, 1)) * rng.choice([-1, 1, 1.5], (count, 3))
    return gp.transform(rng.normal(0, 1.2, (count, 3)), rng.uniform(0, 360, (count, 3)), scale)


def random_camera(rng):
    eye, target = rng.normal(0, rng.choice([0.5, 3]), 3), rng.normal(0, 0.5, 3)
    if rng.random() < 0.2:
        eye, target = (0, 0, 4), (0, 0, 0)
    near = rng.uniform(0.01, 2) if rng.random() < 0.4 else None
    far = rng.uniform(2.5, 8) if rng.random() < 0.3 else None
    if rng.random() < 0.3:
        return gp.Camera.orthographic(eye, target, height=rng.choice([1, 4, 8]), near=near, far=far)
    return gp.Camera.perspective(eye, target, fov_y=rng.uniform(10, 140), near=near, far=far)


def random_size(rng):
    return tuple(
        rng.choice([1, 7, 16, 33, 47, 64, 97, 130], 2, p=[0.05, 0.05, *[0.15] * 6]).tolist()
    )


def random_scene(rng, plain=False):
    """Plain scenes are opaque and untextured; the others use every feature of the kernels."""
    scene = gp.Scene()
    for _ in range(rng.integers(1, 5)):
        parent = scene.add(transform=random_transforms(rng, 2)) if rng.random() < 0.2 else scene
        mesh = random_mesh(rng)
        if plain:
            mesh.colors = None
        parent.add(mesh, random_material(rng, plain), random_transforms(rng, rng.integers(1, 4)))
    if not plain:  # Always present, so that all these scenes share one set of compiled kernels.
        glass = gp.Lambert((1, 1, 1, 0.5), texture=random_texture(rng), shading="flat")
        scene.add(gp.shapes.box(), glass, random_transforms(rng, 1))
    if rng.random() < 0.6:
        scene.add(gp.PointLight(rng.normal(0, 3, 3), intensity=10))
        scene.add(gp.DirectionalLight(rng.normal(size=3), color="gold"))
        scene.add(gp.AmbientLight(intensity=0.1))
    return scene
