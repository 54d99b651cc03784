import numpy as np
import pytest

import gpupipe as gp
from tests.random_scenes import random_camera, random_scene
from tests.support import AHEAD, assert_same_frame, draw, quad, scene_of


def chain(job):
    clip, sides = gp.stages.vertex(job, job.positions)
    fragments = gp.stages.raster(job, clip, sides)
    return fragments, gp.stages.blend(job, fragments, gp.stages.fragment(job, fragments))


@pytest.mark.parametrize("seed", range(4))
def test_chained_stages_give_the_renderers_picture(backend, seed):
    rng = np.random.default_rng(seed)
    scene, camera = random_scene(rng, plain=seed % 2, sprites=False), random_camera(rng)
    job = gp.stages.Job(scene, camera, (53, 37), backend, background="#123")
    fragments, image = chain(job)
    frame = draw(backend, scene, camera, (53, 37), background="#123")
    np.testing.assert_array_equal(image, frame.color)
    if seed % 2:
        at = fragments.y, fragments.x
        np.testing.assert_array_equal(fragments.depth, frame.depth[at])
        np.testing.assert_array_equal(job.object_id[fragments.triangle], frame.object_id[at])
        np.testing.assert_array_equal(job.triangle_id[fragments.triangle], frame.triangle_id[at])


def test_each_stage_uses_the_arrays_that_it_is_given(backend):
    job = gp.stages.Job(scene_of(quad(gp.Unlit("red"))), AHEAD, (8, 8), backend)
    clip, sides = gp.stages.vertex(job, job.positions / 2)
    assert (clip[0] / (512, 512, 1)).tolist() == pytest.approx([3, 3, 2])
    fragments = gp.stages.raster(job, clip, sides)
    assert (fragments.x.tolist(), fragments.y.tolist()) == ([3, 4, 3, 4], [3, 3, 4, 4])
    image = gp.stages.blend(job, fragments, gp.stages.fragment(job, fragments)[..., [1, 0, 2]])
    assert image[3, 3].tolist() == [0, 255, 0, 255]


def test_an_empty_scene(backend):
    assert not chain(gp.stages.Job(gp.Scene(), AHEAD, (8, 8), backend))[1].any()


def test_arrays_that_do_not_fit_the_job_are_refused():
    job = gp.stages.Job(scene_of(quad()), AHEAD, (8, 8), "numpy")
    fragments, _ = chain(job)
    with pytest.raises(gp.Error, match=r"shape \(4, 3\)"):
        gp.stages.vertex(job, np.zeros((5, 3)))
    with pytest.raises(gp.Error, match="triangle must lie from 0 to 1"):
        gp.stages.fragment(job, fragments._replace(triangle=fragments.triangle + 2))


@pytest.mark.parametrize("paint", [gp.Lambert, gp.BlinnPhong])
def test_triangles_of_every_size_give_the_renderers_picture(fast, paint):
    """On cpu, large triangles are shaded by planes, tile by tile, and small ones are not."""
    scene = scene_of(
        quad(paint("teal"), z=0, at=(0, -1), rotate=(-90, 0, 0), scale=9),
        (gp.shapes.sphere(48), paint("orange"), gp.transform((0.6, 0, -2.5), scale=(1, 0.6, 1))),
        (gp.shapes.sphere(200), paint("white"), gp.transform((-1.5, 0, -3))),
        gp.PointLight((0, 1, -1), intensity=9),
    )
    frame = draw(fast, scene, AHEAD, (403, 301))
    assert_same_frame(frame, draw("numpy", scene, AHEAD, (403, 301)))
    np.testing.assert_array_equal(
        chain(gp.stages.Job(scene, AHEAD, (403, 301), fast))[1], frame.color
    )


def test_arrays_on_the_gpu_stay_there(cupy):
    rng = np.random.default_rng(0)
    job = gp.stages.Job(random_scene(rng, sprites=False), random_camera(rng), (53, 37), "cuda")
    clip, sides = gp.stages.vertex(job, cupy.asarray(job.positions))
    fragments = gp.stages.raster(job, clip, sides)
    colors = gp.stages.fragment(job, fragments)
    image = gp.stages.blend(job, fragments, colors)
    assert all(isinstance(one, cupy.ndarray) for one in (clip, sides, *fragments, colors, image))
    np.testing.assert_array_equal(image.get(), chain(job)[1])
