import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpupipe.formats.meshes.polygons import triangulate
from gpupipe.formats.meshes.vertices import split_vertices, used_vertices
from tests.formats.files import area_vectors


@given(
    radii=st.lists(st.floats(0.1, 1), min_size=4, max_size=12),
    seed=st.integers(0, 1000),
)
def test_triangles_tile_a_star_in_any_plane_and_keep_its_winding(radii, seed):
    size = len(radii)
    angles = np.arange(size) * 2 * np.pi / size
    flat = np.stack([np.cos(angles), np.sin(angles)], axis=1) * np.array(radii)[:, None]
    axes = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 2)))[0].T
    positions, corners = flat @ axes + 100, np.arange(size)
    triangles = corners[triangulate(positions, corners, np.array([size]))].reshape(-1, 3)
    areas = area_vectors(positions[triangles]) @ np.cross(*axes)
    assert len(triangles) == size - 2
    assert areas.min() > -1e-9
    assert areas.sum() == pytest.approx(radii @ np.roll(radii, 1) * np.sin(angles[1]) / 2)


def test_mixed_polygons_keep_their_order():
    angles = np.arange(14)
    positions = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    corners = np.arange(14)
    triangles = corners[triangulate(positions, corners, np.array([4, 2, 3, 5]))].reshape(-1, 3)
    assert triangles[:, 0].tolist() == [0, 0, 6, 9, 9, 9]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(-2, 2)), min_size=1))
def test_split_vertices_makes_one_vertex_of_each_distinct_corner(pairs):
    corners, labels = np.array(pairs, np.int32).T
    new, originals, label_of = split_vertices(corners, labels, 6)
    assert (originals[new] == corners).all()
    assert (label_of[new] == labels).all()
    assert len(set(new.tolist())) == len(set(pairs))


@pytest.mark.parametrize("last", [9, 9000])
def test_used_vertices(last):
    used, triangles = used_vertices(np.array([[last, 3, 5], [5, 3, 7]]))
    assert used.tolist() == [3, 5, 7, last]
    assert triangles.tolist() == [[3, 0, 1], [1, 0, 2]]
