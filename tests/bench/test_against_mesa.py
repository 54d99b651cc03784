"""OpenGL is the outside oracle: it shares no code with gpupipe, and must see the same triangles."""

import dataclasses
from contextlib import closing

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.bench.peers.batches import with_planes
from gpupipe.bench.results import Agreement
from gpupipe.bench.workloads import scenes
from gpupipe.bench.workloads.simple import simplified
from gpupipe.bench.workloads.solids import bumpy_body, irregular_sphere
from gpupipe.bench.workloads.workload import Workload, orbit

SIZE = (480, 270)
MODELS = ["spot/spot.obj", "zdm2.glb", "ToyCar/ToyCar.gltf", "living_room.glb"]


def assert_same_triangles(opengl, scene, camera):
    from tests.bench.opengl_ids import render_ids  # It needs moderngl, which `opengl` vouches for.

    camera = with_planes(camera, scene)
    theirs = render_ids(scene, camera, SIZE)
    ours = gp.render(scene, camera, size=SIZE, outputs=theirs._fields)
    shown = ours.object_id >= 0
    assert shown.mean() > 0.03
    same = (ours.object_id == theirs.object_id) & (ours.triangle_id == theirs.triangle_id)
    close = abs(ours.depth - theirs.depth) <= 1e-4 * ours.depth
    assert (same | (close & shown)).mean() >= 0.999  # Close ones are z-fighting.
    # Wrong ids at the right depths would all pass for that.
    assert (same & close)[shown].mean() > 0.9


def assorted(offset=(0, 0, 0)):
    """Merged, baked and instanced meshes, some of each mirrored, stretched or open at the back."""
    sphere, triangles = irregular_sphere(800, seed=1)
    points = bumpy_body(sphere, seed=1).positions
    scene = gp.Scene()
    root = scene.add(transform=gp.transform(offset))
    solid = gp.BlinnPhong("tomato", double_sided=False)
    places = [(x, 0, 0) for x in (-3, -1, 1, 3)]
    stretches = [(1, 1, 1), (-1, 0.5, 1), (0.5, 1, 1), (1, 1, -0.7)]
    root.add(gp.Mesh(points, triangles), solid, gp.transform(places, (20, 40, 0), stretches))
    for place, stretch in zip(places, stretches, strict=True):
        above = gp.transform(np.add(place, (0, 2, 0)), (0, 10, 70), stretch)
        root.add(gp.Mesh(points, triangles[:600]), solid, above)
        below = gp.transform(np.add(place, (0, -2, 0)), (0, 10, 70), stretch)
        root.add(gp.Mesh(points, triangles[:500]), gp.BlinnPhong("teal"), below)
    return scene


@pytest.mark.parametrize("view", ["outside", "inside"])
@pytest.mark.parametrize("name", MODELS)
def test_real_models(opengl, models, name, view):
    scene = gp.load(models / "showcase" / name)
    for node in scene.nodes:
        if node.mesh:  # The peer cuts no holes, and from inside a closed model only backs show.
            both = node.material.double_sided or view == "inside"
            node.material = gp.Unlit(double_sided=both)
    box = scene.bounds
    camera = gp.Camera.framing(box)
    if view == "inside":
        eye = box[0] + (box[1] - box[0]) * (0.52, 0.47, 0.55)
        camera = gp.Camera.perspective(eye, np.add(eye, (0.5, -0.4, -1)), fov_y=70)
    assert_same_triangles(opengl, scene, camera)


@pytest.mark.parametrize("name", ["interior", "hall", "scan", "terrain", "instances", "meshes"])
def test_workloads(opengl, name):
    workload = scenes.make(name, 20_000, seed=5)
    assert_same_triangles(opengl, workload.scene, workload.camera(77))


@pytest.mark.parametrize(
    "camera",
    [
        gp.Camera.perspective((2, 1, 8), (0, 0, 0)),
        gp.Camera.perspective((-1.1, 0.2, 0.9), (3, 0, 0), fov_y=100),
        gp.Camera.orthographic((-2, 3, -8), (0, 0, 0), height=7),
        gp.Camera.from_opencv(
            [[300, 20, 200], [0, 260, 150], [0, 0, 1]], np.eye(3), (0, 0, 7), size=SIZE
        ),
    ],
    ids=["perspective", "through the near plane", "orthographic", "opencv"],
)
def test_cameras(opengl, camera):
    assert_same_triangles(opengl, assorted(), camera)


def test_far_from_the_origin(opengl):
    far = np.array([4e6, 300, -6e6])
    assert_same_triangles(opengl, assorted(far), gp.Camera.perspective(np.add(far, (2, 1, 8)), far))


@pytest.mark.parametrize("name", [*scenes.SCENES, "default lights"])
def test_the_peer_shades_as_we_do(opengl, name):
    if name in scenes.SCENES:
        workload = scenes.make(name, 20_000)
    else:
        workload = Workload(name, assorted(), orbit((0, 0, 0), 9, 20, radius=6))
    peer = opengl.OpenGL(workload, SIZE)
    for frame in (0, 200):  # By then the sun has moved.
        peer.aim(frame)
        peer.draw()
    theirs = peer.picture()
    peer.close()
    workload.move(200)
    ours = gp.render(workload.scene, workload.camera(200), size=SIZE, **workload.options).color
    agreement = Agreement.of(theirs, ours)
    # OpenGL chooses mipmaps once for 2×2 pixels, and rounds to bytes after every layer.
    is_rough = name in ("pbr", "msaa", "layers", "everything")
    assert agreement.pixels > (0.95 if is_rough else 0.995)
    assert agreement.blocks > 0.995


@pytest.mark.parametrize("name", ["wall", "interior", "instances", "meshes", "moving"])
def test_the_peers_cheapest_shader_gives_our_picture(opengl, name):
    workload = simplified(scenes.make(name, 2_000))
    with closing(opengl.OpenGL(workload, SIZE)) as peer:
        peer.aim(2)
        peer.draw()
        theirs = peer.picture()
    workload.move(2)
    ours = gp.render(workload.scene, workload.camera(2), size=SIZE).color
    assert ours[..., :3].any(axis=-1).mean() > 0.3
    assert (abs(theirs.astype(int) - ours).max(axis=-1) <= 1).mean() > 0.995


def test_the_peer_refuses_materials_that_it_would_shade_differently(opengl):
    workload = scenes.make("scan", 100)
    node = workload.scene.nodes[-1]
    node.material = dataclasses.replace(node.material, shading="flat")
    with pytest.raises(gp.Error, match="--plain"):
        opengl.OpenGL(workload, SIZE)
