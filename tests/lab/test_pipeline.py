"""Replacing one stage, and keeping the other three."""

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.lab.pipeline import STAGES

SIZE = (75, 50)
SCENE, CAMERA = gp.lab.still_life(7)
OUTPUTS = ("color", "depth", "object_id", "triangle_id")


def assert_like_the_renderers(frame):
    right = gp.render(SCENE, CAMERA, size=SIZE, backend="numpy", background="#123", outputs=OUTPUTS)
    assert (abs(frame.color.astype(int) - right.color).max(axis=2) > 1).mean() <= 0.001
    for name in OUTPUTS[1:]:
        np.testing.assert_array_equal(frame[name], right[name])


def draw(backend, scene=SCENE, **options):
    return gp.lab.Pipeline(size=SIZE, backend=backend, background="#123", **options).render(
        scene, CAMERA
    )


def test_a_numpy_function_takes_a_stages_place(backend):
    def vertex(job, positions):
        m = job.matrices[job.instance]
        clip = sum(m[..., k] * positions[:, k, None] for k in range(3)) + m[..., 3]
        return clip, np.full(len(job.triangles), 3)

    frame = draw(backend, vertex=vertex)
    assert_like_the_renderers(frame)
    assert set(STAGES) <= set(frame.timings)


def test_what_a_function_gives_is_what_is_drawn():
    def red(job, fragments):
        return np.tile([[1.0, 0, 0], [0, 0, 0]], (len(fragments.x), 1, 1))

    frame = draw("numpy", fragment=red)
    assert (frame.color[frame.depth > 0] == (255, 0, 0, 255)).all() and frame.depth.any()


@pytest.mark.parametrize("stage", STAGES)
def test_a_cupy_function_is_given_cupy_arrays(stage, cupy):
    def own(job, *inputs):
        assert all(isinstance(a.x if isinstance(a, tuple) else a, cupy.ndarray) for a in inputs)
        result = getattr(gp.stages, stage)(job, *inputs)
        if isinstance(result, gp.stages.Fragments):
            return gp.stages.Fragments(*map(cupy.asarray, result))
        return tuple(map(cupy.asarray, result)) if stage == "vertex" else cupy.asarray(result)

    assert_like_the_renderers(draw("cuda", xp=cupy, **{stage: own}))


@pytest.mark.parametrize("name", gp.lab.EXERCISES)
def test_each_solution_gives_the_renderers_picture(name, ordinary, tmp_path):
    own = {gp.lab.EXERCISES[name].stage: gp.lab.start(name, tmp_path, solution=True)}
    others = "cuda" if ordinary == "cuda" else "numpy"
    assert_like_the_renderers(draw(others, **own))
    assert (draw(others, gp.Scene(), **own).color == (0x11, 0x22, 0x33, 255)).all()


def test_a_file_is_read_again_for_each_frame(simt, tmp_path):
    path = gp.lab.start("rasterize", tmp_path)
    pipeline = gp.lab.Pipeline(raster=path, size=SIZE, backend="numpy", background="#123")
    assert (pipeline.render(SCENE, CAMERA).object_id != 0).all()  # There is no floor yet.
    path.write_text(gp.lab.EXERCISES["rasterize"].source(solution=True))
    assert_like_the_renderers(pipeline.render(SCENE, CAMERA))


@pytest.mark.parametrize(
    "own, cause",
    [
        ({"raster": 3}, "raster must be a function or the path"),
        ({"raster": "missing.cu"}, "cannot read missing.cu"),
        ({"vertex": lambda job, p: p}, "two arrays"),
        ({"vertex": lambda job, p: (p[1:], p)}, "vertex stage must return clip of shape"),
        ({"raster": lambda *_: None}, "your raster stage, fragments must be"),
        ({"fragment": lambda *_: None}, "your fragment stage must hold numbers"),
        ({"blend": lambda *_: np.zeros((50, 75, 4))}, "uint8"),
    ],
)
def test_a_stage_that_does_not_fit_is_named(own, cause):
    with pytest.raises(gp.Error, match=cause):
        draw("numpy", **own)


def test_a_file_for_another_stage_is_refused(simt, tmp_path):
    with pytest.raises(gp.Error, match=r"fragment stage's kernels \(correct_weights, shade\)"):
        draw("numpy", fragment=gp.lab.start("rasterize", tmp_path))
