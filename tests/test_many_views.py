"""Many cameras in one call."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpupipe as gp
from tests.pipeline.test_backends_agree import OCCLUSION, random_options
from tests.random_scenes import random_camera, random_scene, random_size
from tests.support import AHEAD, assert_identical, quad, quietly, renderer, scene_of

ANGLES = np.linspace(0, 6, 8)
EYES = np.c_[3 * np.sin(ANGLES), ANGLES / 4, 3 * np.cos(ANGLES)]
RING = gp.Cameras.perspective(EYES, (0, 0, 0))


def still_life():
    light = gp.PointLight((2, 3, 1), intensity=20)
    return scene_of(gp.shapes.sphere(12), (gp.shapes.box(), None, gp.transform((1, 0, 0))), light)


@pytest.mark.parametrize(
    "kind", [lambda cameras: cameras, list, iter], ids=["as arrays", "list", "iter"]
)
def test_eight_cameras_give_the_eight_single_frames(backend, kind):
    scene, made = still_life(), renderer(backend)
    frames = made.render(scene, kind(RING))
    assert len(frames) == 8 and frames.color.shape == (8, 32, 48, 4)
    assert frames.device.depth.shape == frames["depth"].shape == (8, 32, 48)
    for frame, eye in zip(frames, EYES, strict=True):
        alone = made.render(scene, gp.Camera.perspective(eye, (0, 0, 0)))
        assert_identical(frame, alone)
        assert frame.stats["covered_pixels"] == alone.stats["covered_pixels"] > 0
    assert frames.stats["covered_pixels"] == (frames.depth > 0).sum()
    assert_identical(frames[-1], frames[5:][2])
    assert sum(sum(frame.timings.values()) for frame in frames) > 0
    with pytest.raises(IndexError):
        frames[8]


def test_the_geometry_is_uploaded_once_and_the_views_share_their_launches(kernels, monkeypatch):
    scene, made = still_life(), renderer(kernels)
    single = made.render(scene, RING[0])
    monkeypatch.setattr(made._engine.device, "borrow", None)
    frames = made.render(scene, RING)
    assert [launch[1] for launch in frames.launches] == [launch[1] for launch in single.launches]
    assert frames.timings["upload"] == frames.timings["prepare"] == 0


@settings(max_examples=15)
@given(seed=st.integers(0, 2**32), plain=st.booleans())
def test_batches_of_any_size_change_nothing(kernels, seed, plain):
    rng = np.random.default_rng(seed)
    scene, size, options = random_scene(rng, plain), random_size(rng), random_options(rng, plain)
    tuning = {**OCCLUSION, "batch_samples": 1 << rng.integers(12, 20), "first_capacity": 8}
    made = renderer(kernels, size, tuning=tuning, fuse=rng.random() < 0.7, **options)
    alone = renderer(kernels, size, **options)
    for _ in range(2):
        cameras = [random_camera(rng) for _ in range(rng.integers(1, 8))]
        for frame, camera in zip(quietly(made, scene, cameras), cameras, strict=True):
            assert_identical(frame, quietly(alone, scene, camera))


def test_poses_and_opencv_arrays_are_the_cameras_that_they_describe():
    rotations, lens = (
        np.array([one.rotation for one in RING]),
        [[40, 0, 23], [0, 44, 15], [0, 0, 1]],
    )
    shifts = -np.einsum("nij,nj->ni", rotations, EYES)
    many = gp.Cameras.from_opencv(lens, rotations, shifts, (48, 32))
    poses = np.tile(np.eye(4), (8, 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = rotations.swapaxes(1, 2) * (1, -1, -1), EYES
    scene, made = still_life(), renderer("cpu")
    assert_identical(made.render(scene, poses), made.render(scene, RING))
    one = gp.Camera.from_opencv(lens, rotations[3], shifts[3], (48, 32))
    assert_identical(gp.render(scene, many)[3], made.render(scene, one))
    assert gp.Cameras.from_poses(poses, like=one)[0].calibration == one.calibration


def test_the_ray_tracer_takes_many_cameras_too(fast):
    scene, tracer = still_life(), gp.RayTracer((24, 16), fast)
    frames = tracer.render(scene, RING[:3])
    assert_identical(frames[2], tracer.render(scene, RING[2]))
    assert frames.stats["camera_rays"] == 3 * frames[0].stats["camera_rays"]


def test_a_frame_of_many_can_be_explained():
    frames = renderer("cpu").render(still_life(), RING)
    assert str(frames[5].explain(24, 16)) == str(
        renderer("cpu").render(still_life(), RING[5]).explain(24, 16)
    )


def test_only_a_call_with_nothing_in_any_frame_warns(backend):
    away, made = gp.Camera.perspective((0, 0, 0), (0, 0, 1)), renderer(backend)
    assert made.render(scene_of(quad()), [away, AHEAD]).depth.any(axis=(1, 2)).tolist() == [0, 1]
    with pytest.warns(gp.Warning, match="any frame.*behind the camera"):
        made.render(scene_of(quad()), [away, away])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: [], "no cameras"),
        (lambda: [AHEAD, 3], "must be a gp.Camera"),
        (lambda: np.eye(4), "must be a gp.Camera"),
        (lambda: np.ones((2, 4, 4)), "last row"),
        (lambda: np.diag([2, 2, 2, 1])[None], "scales or shears"),
        (lambda: gp.Cameras.perspective(EYES, EYES[:3]), "eye has 8, target has 3"),
        (lambda: gp.Cameras.perspective(EYES, EYES[2]), "in camera 2, eye equals target"),
        (lambda: gp.Cameras.perspective(EYES * np.nan, (0, 0, 0)), "finite"),
    ],
)
def test_bad_cameras_are_refused(make, message):
    with pytest.raises(gp.ArgumentError, match=message):
        renderer("numpy").render(still_life(), make())


def test_more_frames_than_fit_are_refused_and_the_renderer_lives_on(fast):
    made = renderer(fast, (4096, 4096))
    with pytest.raises(gp.OutOfMemoryError, match="fewer views"):
        made.render(still_life(), gp.Cameras.perspective(EYES.repeat(9999, 0), (0, 0, 0)))
    assert made.with_options(size=(8, 8)).render(still_life(), RING).depth.any()


def test_renderers_with_other_options_share_the_scene(kernels):
    scene, small = still_life(), renderer(kernels, outputs="depth")
    scene.add(gp.DirectionalLight((-1, -1, 0), shadows=True, shadow_size=64))
    small.render(scene, RING[0])
    large = small.with_options(size=(60, 40), outputs="color")
    frame = large.render(scene, RING[0])
    assert frame.timings["upload"] == frame.timings["prepare"] == 0
    assert_identical(frame, renderer(kernels, (60, 40)).render(scene, RING[0]))
    scene.nodes[0].transform = gp.transform((0, 0.5, 0))
    assert_identical(small.render(scene, RING[1]), renderer(kernels).render(scene, RING[1]))
    assert_identical(
        large.render(scene, RING[1]), renderer(kernels, (60, 40)).render(scene, RING[1])
    )


def test_pytorch_takes_the_frames_with_no_copy_on_any_stream(cupy):
    torch = pytest.importorskip("torch")
    scene, made = still_life(), renderer("cuda")
    expected = made.render(scene, RING).color
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        frames = made.render(scene, RING)
        tensor = torch.from_dlpack(frames.device.color)
        assert tensor.data_ptr() == frames.device.color.data.ptr
        np.testing.assert_array_equal(tensor.cpu().numpy(), expected)
