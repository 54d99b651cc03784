"""Seeded scenes that are made of the awkward cases."""

import numpy as np

import gpupipe as gp
from gpupipe.scene.texture import FILTERS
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
    """Enough triangles for several meshlets, and sometimes for several groups."""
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
    count, attributes = mesh.vertex_count, {}
    for name in ("uvs", "uvs2"):
        attributes[name] = rng.normal(0, rng.choice([0.1, 2]), (count, 2))
    if rng.random() < 0.3:
        attributes["normals"] = rng.normal(size=(count, 3))
    if rng.random() < 0.3:
        attributes["colors"] = rng.random((count, 4))
    if rng.random() < 0.3:
        attributes["tangents"] = np.c_[
            rng.normal(size=(count, 3)), np.full(count, rng.choice([-1, 1]))
        ]
    return gp.Mesh(mesh.positions, mesh.triangles, **attributes)


def random_sprites(rng):
    count = rng.integers(2, 150)
    positions = rng.normal(0, rng.choice([1, 1, 300]), (count, 3))
    positions[0, 0] = rng.choice([0, np.nan])
    attributes = {
        "colors": rng.random((count, 4)),
        "normals": rng.normal(size=(count, 3)) if rng.random() < 0.3 else None,
    }
    if rng.random() < 0.5:
        return gp.Points(positions, rng.choice([0.4, 1, 2.5, 9]), **attributes)
    segments = rng.integers(count, size=(rng.integers(1, 150), 2))
    return gp.Lines(
        positions, segments, rng.choice([0.5, 1, 4]), lift=rng.choice([0, 3]), **attributes
    )


def random_pose(rng, mesh):
    count = mesh.vertex_count
    offsets = rng.normal(0, 0.05, (2, 2, count, 3))
    posed = gp.PosedMesh(
        mesh, rng.integers(3, size=(count, 2)), rng.dirichlet((1, 1), count), *offsets
    )
    posed.pose(gp.transform(rng.normal(0, 0.1, (3, 3)), rng.normal(0, 5, (3, 3))), rng.random(2))
    return posed


def random_texture(rng):
    image = rng.integers(0, 256, (*rng.integers(1, 40, 2), 4), np.uint8)
    wraps = tuple(map(str, rng.choice(["repeat", "clamp", "mirror"], 2)))
    moved = rng.normal(size=(2, 3)) if rng.random() < 0.3 else None
    return gp.Texture(
        image, wraps, str(rng.choice(FILTERS)), transform=moved, uv_set=rng.integers(2)
    )


def random_material(rng, plain):
    options = {"double_sided": rng.random() < 0.5, "alpha_mode": "opaque"}
    kind = rng.choice([gp.Unlit, gp.Lambert, gp.BlinnPhong, *[gp.PBR] * 2 * (not plain)])
    if kind is gp.BlinnPhong:
        options["shininess"] = 2 ** rng.uniform(0, 9)
    if plain:
        return kind(tuple(rng.uniform(0.3, 1, 4)), **options)
    options["alpha_mode"] = str(
        rng.choice(["opaque", "opaque", "mask", "dither", "blend", "blend"])
    )
    if options["alpha_mode"] == "blend":
        options["blend"] = str(rng.choice(["over", "add", "multiply"]))
    if rng.random() < 0.2:
        options |= {"wireframe": tuple(rng.random(4)), "wire_width": rng.uniform(0.5, 3)}
    slots = ["texture"] * 2
    if kind is not gp.Unlit:
        options["shading"] = str(rng.choice(["flat", "gouraud", "phong", "phong"]))
        options["emissive"] = tuple(rng.random(3) / 3)
        slots += ["emissive_texture", "normal_texture", "bump_texture", "occlusion_texture"]
    if kind is gp.PBR:
        options |= {
            "metallic": rng.random(),
            "roughness": rng.random(),
            "transmission": rng.choice([0, 0, 0.8]),
        }
        slots += ["metallic_roughness_texture", "transmission_texture"]
    options |= {slot: random_texture(rng) for slot in slots if rng.random() < 0.3}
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


def random_lens(rng, size):
    pose, focal = random_camera(rng), max(size) * rng.uniform(0.7, 1.5)
    matrix = [[focal, 0, size[0] * 0.45], [0, focal * 1.1, size[1] * 0.55], [0, 0, 1]]
    # With one pixel, or with larger coefficients, a fisheye might see too far to its side.
    is_fisheye = rng.random() < 0.3 and max(size) > 1
    spread = (0.02, 0.003, 3e-4, 3e-5) if is_fisheye else (0.2, 0.05, 0.01, 0.01)
    lens = {"distortion": rng.normal(0, spread), "fisheye": is_fisheye}
    shift = -pose.rotation @ pose.eye
    return gp.Camera.from_opencv(matrix, pose.rotation, shift, size, far=pose.far, **lens)


def random_size(rng):
    return tuple(
        rng.choice([1, 7, 16, 33, 47, 64, 97, 130], 2, p=[0.05, 0.05, *[0.15] * 6]).tolist()
    )


def random_scene(rng, plain=False, sprites=True):
    """Plain scenes are opaque and untextured; the others use every feature of the kernels."""
    scene = gp.Scene()
    for _ in range(rng.integers(1, 5)):
        parent = scene.add(transform=random_transforms(rng, 2)) if rng.random() < 0.2 else scene
        mesh = random_mesh(rng)
        if plain:
            mesh.colors = None
        elif rng.random() < 0.2:
            mesh = random_pose(rng, mesh)
        parent.add(mesh, random_material(rng, plain), random_transforms(rng, rng.integers(1, 4)))
    if not plain:  # Always present, so that all these scenes share one set of compiled kernels.
        glass = gp.Lambert(
            (1, 1, 1, 0.5), texture=random_texture(rng), shading="flat", wireframe=(0, 0, 0, 0)
        )
        scene.add(random_mesh(np.random.default_rng(0)), glass, random_transforms(rng, 1))
        if sprites and rng.random() < 0.5:
            paint = gp.Lambert(alpha_mode=str(rng.choice(["opaque", "mask", "blend"])))
            scene.add(random_sprites(rng), paint, random_transforms(rng, 2))
        if rng.random() < 0.3:
            scene.add(
                gp.SpotLight(rng.normal(0, 2, 3), rng.normal(size=3), 20, 70, range=9, intensity=9)
            )
            scene.add(
                gp.EnvironmentLight(intensity=0.5), transform=gp.transform(rotate=(0, 70, 20))
            )
    if rng.random() < 0.6:
        scene.add(gp.PointLight(rng.normal(0, 3, 3), intensity=10))
        scene.add(gp.DirectionalLight(rng.normal(size=3), color="gold"))
        scene.add(gp.AmbientLight(intensity=0.1))
    return scene
