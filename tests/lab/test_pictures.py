import io
import sys

import numpy as np
import pytest
from PIL import Image

import gpupipe as gp
from gpupipe.lab import pictures
from gpupipe.pipeline.tuning import TUNINGS
from tests.support import draw, pixel_camera, quad, scene_of, soup

BALL = gp.shapes.sphere(16), gp.Lambert(double_sided=False), gp.transform((0, 0, -1.6))


@pytest.mark.parametrize("outputs", ["color", "depth"])
def test_depth(outputs):
    values = pictures.depth(draw("numpy", scene_of(quad()), outputs=outputs)).values
    assert values[16, 24] == 2 and np.isnan(values[0, 0])


def test_overdraw_counts_hidden_fragments_but_not_culled_ones(backend):
    back = quad(gp.Unlit(double_sided=False), rotate=(0, 180, 0))
    scene = scene_of(quad(), quad(z=-3, scale=9), quad(z=-9, scale=99), back)
    frame = draw(backend, scene, gp.Camera.perspective((0, 0, 0), (0, 0, -1), fov_y=90, far=5))
    np.testing.assert_array_equal(pictures.overdraw(frame).values, 1 + (frame.object_id == 0))


def test_clusters_are_the_devices_compact_patches(kernels):
    grid = gp.shapes.plane(16)  # 512 triangles, in a shuffled order.
    mesh = gp.Mesh(grid.positions, np.random.default_rng(0).permutation(grid.triangles))
    scene = scene_of((mesh, None, gp.transform([(-1, 0, -1), (1, 0, -1)])), BALL[:2])
    scene.nodes[1].transform = gp.transform((0, 0, 9))
    values = pictures.clusters(draw(kernels, scene, size=(128, 64))).values
    assert set(values[:, :64].flat) == {0, 1, 2, 3} and set(values[:, 64:].flat) == {4, 5, 6, 7}
    np.testing.assert_allclose(np.bincount(values.ravel()), 32 * 32, rtol=0.1)
    assert (np.diff(values) != 0).mean() < 0.1


@pytest.mark.parametrize("samples", [1, 4])
def test_tiers_match_the_kernels_counters(kernels, samples):
    sizes, corners = (2, 3, 5, 9, 14, 20, 30, 70), []
    for left, size in zip(np.cumsum(sizes) - sizes, sizes, strict=True):
        corners += [(left, 0, -1), (left, -size, -1), (left + size, 0, -1)]
    size = 160, 72
    frame = draw(kernels, scene_of(soup(*corners)), pixel_camera(size), size, samples=samples)
    values = pictures.tiers(frame).values
    tiers = [values[frame.triangle_id == row][0] for row in range(len(sizes))]
    assert tiers.count(pictures.MEDIUM) == frame.stats["medium_triangles"]
    assert tiers.count(pictures.LARGE) == frame.stats["large_triangles"] > 0


def test_tiers_of_another_backend():
    floor = quad(z=0, at=(0, -1), rotate=(-90, 0, 0), scale=9)
    frame = draw("numpy", scene_of(BALL, floor, gp.Points([(-2, 1.5, -2)])))
    picture = pictures.tiers(frame, "cuda")
    assert set(picture.values.flat) == {-1, pictures.SMALL, pictures.CLIPPED, pictures.SPRITE}
    assert str(TUNINGS["cuda"].small_pixels) in picture.legend[0][0]


@pytest.mark.parametrize("filter, level", [("trilinear", 2), ("bilinear", 0)])
def test_mip_levels(filter, level):
    paint = gp.Unlit(texture=gp.Texture(np.zeros((64, 64)), filter=filter))
    frame = draw("numpy", scene_of(quad(paint), quad(z=-3, scale=9)))  # 16 pixels wide.
    values = pictures.mip_levels(frame).values
    np.testing.assert_allclose(values[frame.object_id == 0], level, atol=1e-3)
    assert np.isnan(values[frame.object_id == 1]).all()


def test_funnel(backend):
    scene = scene_of(
        quad(),
        quad(z=-3),
        *[quad(z=-1, scale=1e-3)] * 2,
        *[quad(gp.Unlit(double_sided=False), rotate=(0, 180, 0))] * 3,
        *[quad(z=2), quad(at=(9, 0))] * 2,
    )
    funnel = pictures.funnel(draw(backend, scene))
    assert list(funnel.steps.values()) == [22, 14, 8, 4, 2]
    assert list(funnel.removed.values()) == [8, 6, 4, 2]
    assert "14  (−8)" in repr(funnel)
    assert (backend == "numpy") == (not funnel.counters)
    assert 2 <= funnel.counters.get("in meshlets that are not culled", 2) <= 14


@pytest.mark.parametrize("items", [(), (BALL,)])
def test_every_picture_draws(fast, items, tmp_path):
    frame = draw(fast, scene_of(*items))
    names = "depth", "overdraw", "clusters", "tiers", "mip_levels", "funnel"
    panels = {name: getattr(pictures, name)(frame) for name in names}
    assert frame.explain(22, 13).color == tuple(frame.color[13, 22])  # They share an engine.
    panels |= {"$_$": frame, "mask": frame.depth > 0, "normal": frame.normal}
    pictures.show(panels).save(tmp_path / "all.png")
    assert np.asarray(Image.open(tmp_path / "all.png")).std() > 10
    assert Image.open(io.BytesIO(panels["depth"]._repr_png_())).width > 300


def test_errors_name_the_remedy(monkeypatch):
    frame = draw("numpy", scene := scene_of(quad()))
    for call, message in [
        (lambda: pictures.clusters(frame), "render with cpu"),
        (lambda: pictures.tiers(frame), "give backend="),
        (lambda: pictures.mip_levels(frame, "gloss"), "choose from texture"),
        (lambda: pictures.depth(scene), "give a frame"),
        (lambda: pictures.show([frame]), "by title"),
        (lambda: pictures.show({"row": np.zeros(3)}), "must have shape"),
    ]:
        with pytest.raises(gp.ArgumentError, match=message):
            call()
    monkeypatch.setattr(pictures, "MAX_TRIANGLES", 1)
    with pytest.raises(gp.ArgumentError, match="part of the scene"):
        pictures.overdraw(frame)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(gp.Error, match="pip install"):
        pictures.depth(frame)._repr_png_()
