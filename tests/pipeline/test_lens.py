"""Lens distortion."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpupipe as gp
from tests.pipeline.test_backends_agree import OCCLUSION, random_options
from tests.random_scenes import random_camera, random_lens, random_scene, random_size
from tests.support import (
    assert_identical,
    assert_same_frame,
    draw,
    quad,
    quietly,
    renderer,
    scene_of,
)

SIZE = 320, 240
K = np.array([[260, 0, 161.3], [0, 250, 117.8], [0, 0, 1]])
LENSES = {
    "barrel": {"distortion": (-0.28, 0.09, 0.002, -0.001)},
    "pincushion": {"distortion": (0.25, -0.05, -0.003, 0.002, 0.03)},
    "rational": {
        "distortion": (0.6, 0.1, 0.001, 0.002, 0.01, 0.9, 0.2, 0.02, 4e-3, 0, -3e-3, 1e-3)
    },
    "fisheye": {"distortion": (0.05, -0.02, 0.01, -0.002), "fisheye": True},
}
STRAIGHT = np.eye(3), (0, 0, 0)


def project(points, lens, turn=(0.0, 0, 0), shift=(0.0, 0, 0)):
    cv2 = pytest.importorskip("cv2")
    function = cv2.fisheye.projectPoints if lens.get("fisheye") else cv2.projectPoints
    found, _ = function(
        points[None], np.array(turn), np.array(shift), K, np.array(lens["distortion"])
    )
    return found.reshape(-1, 2)


@pytest.mark.parametrize("lens", LENSES.values(), ids=LENSES)
def test_markers_land_where_opencv_projects_them(backend, lens):
    turn, shift = (0.1, -0.2, 0.3), (0.2, -0.1, 0.5)
    rotation = pytest.importorskip("cv2").Rodrigues(np.array(turn))[0]
    x, y = np.meshgrid(np.linspace(-0.53, 0.52, 9), np.linspace(-0.4, 0.4, 7))
    markers = (3 * np.c_[x.ravel(), y.ravel(), np.ones(x.size)] - shift) @ rotation
    scene = scene_of((gp.shapes.sphere(8), gp.Unlit("white"), gp.transform(markers, scale=0.04)))
    camera = gp.Camera.from_opencv(K, rotation, shift, SIZE, **lens)
    ids = draw(backend, scene, camera, SIZE).object_id
    found = [np.argwhere(ids == number).mean(axis=0)[::-1] for number in range(len(markers))]
    expected = project(markers, lens, turn, shift)
    assert np.hypot(*(found - expected).T).max() < 0.5
    assert abs(expected - project(markers, {"distortion": np.zeros(4)}, turn, shift)).max() > 5


@pytest.mark.parametrize("lens", LENSES.values(), ids=LENSES)
@pytest.mark.parametrize("make", [gp.Renderer, gp.RayTracer])
def test_every_pixel_of_one_huge_triangle_shows_the_point_on_its_own_ray(fast, lens, make):
    corners = np.array([(-40, -30, 2.0), (40, -30, 9), (0, 60, 4)])
    camera = gp.Camera.from_opencv(K, *STRAIGHT, SIZE, **lens)
    made = make(SIZE, fast, outputs=("depth", "barycentric"))
    frame = made.render(scene_of(gp.Mesh(corners, [(0, 1, 2)])), camera)
    points = frame.barycentric.reshape(-1, 3).astype(float) @ corners
    pixels = np.indices(SIZE[::-1]).reshape(2, -1)[::-1].T
    assert abs(project(points, lens) - pixels).max() < 0.025
    np.testing.assert_allclose(frame.depth.ravel(), points[:, 2], rtol=1e-5)


@settings(max_examples=25)
@given(seed=st.integers(0, 2**32))
def test_random_scenes_match_the_reference(kernels, seed):
    rng = np.random.default_rng(seed)
    scene, size, options = random_scene(rng), random_size(rng), random_options(rng, False)
    made, reference = (
        renderer(kernels, size, tuning=OCCLUSION, **options),
        renderer("numpy", size, **options),
    )
    for camera in random_lens(rng, size), random_camera(rng), random_lens(rng, size):
        assert_same_frame(quietly(made, scene, camera), quietly(reference, scene, camera))


def test_one_call_takes_cameras_with_different_lenses(kernels):
    scene, made = scene_of(quad(z=2), quad(z=1, scale=0.2)), renderer(kernels, (32, 24))
    lenses = [LENSES["barrel"]] * 3 + [{}, LENSES["fisheye"]]
    cameras = [
        gp.Camera.from_opencv(K, np.eye(3), (x / 9, 0, 0), SIZE, **lens)
        for x, lens in enumerate(lenses)
    ]
    for frame, camera in zip(made.render(scene, cameras), cameras, strict=True):
        assert_identical(frame, made.render(scene, camera))


def test_pixels_past_a_fold_in_the_calibration_show_nothing(backend):
    camera = gp.Camera.from_opencv(K, *STRAIGHT, SIZE, distortion=(-0.5, 0, 0, 0))
    seen = draw(backend, scene_of(quad(z=1, scale=99)), camera, (80, 60)).depth > 0
    y, x = np.indices(seen.shape) * 4 + 1.5
    radius = np.hypot((x - K[0, 2]) / K[0, 0], (y - K[1, 2]) / K[1, 1])
    fold = (2 / 3) ** 1.5  # The peak of r − r³/2.
    assert seen[radius < fold - 0.02].all() and not seen[radius > fold].any()


@pytest.mark.parametrize(
    ("lens", "message"),
    [
        ({"distortion": (0.1, 0.1)}, "it has 2 numbers"),
        ({"distortion": (np.nan, 0, 0, 0)}, "finite"),
        ({"distortion": np.full(14, 0.01)}, "tilted"),
        ({"distortion": np.full(5, 0.01), "fisheye": True}, "four coefficients"),
        ({"distortion": (-0.1, 0.01, 0, 0), "fisheye": True}, "88°"),
    ],
)
def test_a_lens_that_cannot_be_applied_is_refused(lens, message):
    with pytest.raises(gp.ArgumentError, match=message):
        camera = gp.Camera.from_opencv(K * (0.4, 0.4, 1), *STRAIGHT, SIZE, **lens)
        draw("numpy", scene_of(quad(z=1)), camera, SIZE)


def test_what_takes_no_lens_says_so():
    scene = scene_of(quad(z=2))
    camera = gp.Camera.from_opencv(K, *STRAIGHT, SIZE, **LENSES["barrel"])
    with pytest.raises(gp.OutputError, match="distortion"):
        draw("numpy", scene, camera, (32, 24)).explain(3, 3)
    with pytest.raises(gp.ArgumentError, match="distortion"):
        gp.stages.Job(scene, camera, SIZE)
