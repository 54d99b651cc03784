"""The parts of the viewer that need no server."""

import io

import numpy as np
import pytest
from PIL import Image

import gpupipe as gp
from gpupipe.drawing.settings import OUTPUTS
from gpupipe.viewer import pictures
from gpupipe.viewer.orbit import Orbit, Pose
from gpupipe.viewer.pacing import Pacer
from gpupipe.viewer.renderer import LOOKS, Choices, ViewerRenderer, restyled

FACING = (0, 1, 0, 0)  # Along −z, with y up.


def settled(pacer, fixed, full):
    """The scale that it ends on, if a frame takes `fixed` seconds and `full` for all pixels."""
    scales = []
    for _ in range(40):
        pacer.note(fixed + full * pacer.scale**2)
        scales.append(pacer.scale)
    assert len(set(scales[20:])) == 1
    return scales[-1]


@pytest.mark.parametrize(
    ("fixed", "full", "scale"),
    [(0, 0.02, 1), (0.002, 0.1, 0.5), (0.02, 0.12, 0.25), (0, 9, 0.125), (0.3, 0.02, 1)],
)
def test_the_resolution_drops_only_as_far_as_it_helps(fixed, full, scale):
    assert settled(Pacer(), fixed, full) == scale


def test_the_resolution_recovers_and_ignores_a_hiccup():
    pacer = Pacer()
    assert settled(pacer, 0, 0.4) == 0.25
    assert settled(pacer, 0, 0.01) == 1
    for seconds in (0.01, 0.2, 0.01, 0.01):
        pacer.note(seconds)
        assert pacer.scale == 1


def two_balls():
    scene = gp.Scene()
    pair = scene.add(transform=gp.transform([(-1.2, 0, 0), (1.2, 0, 0)]))
    pair.add(gp.shapes.sphere(), gp.PBR("tomato"), gp.transform(rotate=(20, 0, 0)), "ball")
    scene.add(gp.PointLight(intensity=90), transform=gp.transform((0, 3, 4)))
    return scene


@pytest.mark.parametrize("output", [name for name in OUTPUTS if name != "color"])
def test_each_output_makes_a_readable_picture(output):
    scene = two_balls()
    scene.add(gp.AmbientLight(intensity=0.1))
    frame = gp.render(scene, size=(64, 48), backend="numpy", outputs=(output, "depth"))
    picture, shown = pictures.paint(output, frame[output]), frame.depth > 0
    rgb = picture.pixels[..., :3]
    assert np.array_equal(rgb.any(axis=2), shown) and picture.legend
    assert len(np.unique(rgb[shown], axis=0)) >= (2 if output == "object_id" else 30)
    jpeg = Image.open(io.BytesIO(pictures.encode(picture.pixels, is_sharp=True)))
    assert abs(np.asarray(jpeg, int) - rgb).mean() < 3
    assert not pictures.paint(output, np.full_like(frame[output], frame[output][0, 0])).pixels.any()


def test_depth_runs_along_its_legend():
    picture = pictures.paint("depth", np.array([[2e-9, 0, 6e-9]], np.float32))
    assert picture.ends == ("2e-09", "6e-09")
    colors = ["#" + bytes(rgb).hex() for rgb in picture.pixels[0, :, :3]]
    assert colors == [pictures.RAMP[0], "#000000", pictures.RAMP[-1]]


@pytest.mark.parametrize("look", LOOKS[1:])
def test_a_look_changes_only_the_colours(look):
    scene, options = two_balls(), {"size": (64, 48), "backend": "numpy", "outputs": list(OUTPUTS)}
    own, twin = gp.render(scene, **options), gp.render(restyled(scene, look), **options)
    for output in ("depth", "object_id", "triangle_id"):
        assert np.array_equal(own[output], twin[output])
    assert np.array_equal(own.color, twin.color) == (look == "phong")


def test_other_sizes_outputs_and_looks_share_the_geometry():
    renderer = ViewerRenderer(scene := two_balls(), "auto", 4, "black", 1, None)
    camera, first = (
        gp.Camera.framing(scene.bounds),
        Choices("color", renderer.backend, "original", True),
    )
    assert renderer.render(first, camera, (64, 48), 4).timings["prepare"] > 0
    for change in ({}, {"output": "depth"}, {"fuse": False}, {"look": "flat"}, {}):
        assert (
            renderer.render(first._replace(**change), camera, (32, 24), 1).timings["prepare"] == 0
        )


def test_the_view_starts_from_a_given_camera():
    given = gp.Camera.perspective((0.5, 0, 0.1), (0.5, 0, -1), fov_y=60)
    orbit = Orbit(two_balls(), given)
    camera = orbit.camera(Pose(tuple(orbit.start), FACING, (64, 48)))
    assert np.allclose(camera.eye, given.eye) and np.allclose(camera.rotation, given.rotation)
    assert np.allclose(camera.intrinsics((64, 48)), given.intrinsics((64, 48)))


@pytest.mark.parametrize("canvas", [(30, 200), (200, 30)])
def test_no_window_crops_the_model(canvas):
    scene = two_balls()
    camera = Orbit(scene, None).camera(Pose((0, 0, 4), FACING, canvas))
    shown = gp.render(scene, camera, size=canvas, backend="numpy").depth > 0
    assert shown.any() and not shown[[0, -1]].any() and not shown[:, [0, -1]].any()


def test_a_vast_canvas_gets_a_frame_of_4k():
    assert Pose((0, 0, 4), FACING, (160_000, 90_000)).size == (3840, 2160)
