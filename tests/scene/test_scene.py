import pickle

import numpy as np
import pytest
from PIL import Image

import gpupipe as gp
from gpupipe.common.color import parse_color
from gpupipe.drawing.draws import DrawList
from gpupipe.scene.bounds import shared_origins
from tests.random_scenes import bumpy_ball, random_mesh, random_transforms
from tests.support import AHEAD, assert_identical, draw, quad, quietly, renderer, scene_of


@pytest.mark.parametrize("seed", range(5))
def test_bounds_are_exact_under_nested_instances(seed):
    rng = np.random.default_rng(seed)
    mesh, outer, inner = bumpy_ball(rng), random_transforms(rng, 7), random_transforms(rng, 5)
    scene = gp.Scene()
    scene.add(transform=outer).add(mesh, transform=inner)
    points = (outer[:, None] @ inner @ np.c_[mesh.positions, np.ones(mesh.vertex_count)].T)[
        ..., :3, :
    ]
    np.testing.assert_allclose(
        scene.bounds, [points.min((0, 1, 3)), points.max((0, 1, 3))], atol=1e-12
    )
    assert scene.triangle_count == 35 * mesh.triangle_count


def test_kernels_measure_the_same_bounds_as_numpy(kernels):
    meshes = [random_mesh(np.random.default_rng(seed)) for seed in range(20)]
    quietly(renderer(kernels), scene_of(*meshes), AHEAD)
    for mesh in meshes:
        np.testing.assert_array_equal(
            mesh.known_bounds, gp.Mesh(mesh.positions, mesh.triangles).bounds
        )


def test_meshes_that_meet_share_an_origin_and_others_keep_their_own():
    corners = np.array([(5e6, 0, 0), (5e6 + 1, 0, 0), (5e6 + 2, 1, 0), (0, 0, 0)])
    origins = shared_origins(np.stack([corners, corners + 1], axis=1))
    assert (origins[:3] == origins[0]).all() and abs(origins[0] - corners[0]).max() < 9
    assert not origins[3].any()


def test_typed_colors_are_srgb_and_float_arrays_are_linear():
    for typed in ("#808080", "gray", (128 / 255,) * 3, np.full(3, 128, np.uint8)):
        np.testing.assert_allclose(parse_color(typed), [0.2158605] * 3 + [1], rtol=1e-6)
    assert parse_color(np.array([0.5, 2, 0, 0.25])).tolist() == [0.5, 2, 0, 0.25]
    assert gp.Unlit("#ff000080").effective_alpha_mode == "blend"


@pytest.mark.parametrize("shape", [(1, 9), (7, 5), (16, 16), (33, 2)])
def test_mipmaps_of_any_size_keep_the_mean(shape):
    image = np.random.default_rng(0).random((*shape, 4))
    levels = gp.Texture(image).mipmap(True).levels
    assert [level.shape[:2] for level in levels] == [
        tuple(max(side >> i, 1) for side in shape) for i in range(max(shape).bit_length())
    ]
    np.testing.assert_allclose(levels[-1][0, 0] / 65535, image.mean((0, 1)), atol=1e-4)


def test_a_16_bit_grey_image_keeps_its_shade(tmp_path):
    Image.fromarray(np.full((2, 2), 0x8080, np.uint16)).save(tmp_path / "grey.png")
    assert gp.Texture(tmp_path / "grey.png").mipmap(True).levels[0][0, 0, 0] == round(
        0.2158605 * 65535
    )


def test_a_scene_survives_pickling():
    scene = scene_of(quad(gp.Lambert("teal", texture=np.eye(4))), gp.PointLight(intensity=9))
    assert_identical(draw("numpy", pickle.loads(pickle.dumps(scene))), draw("numpy", scene))


def test_a_reader_that_falls_behind_the_journal_starts_again():
    scene, other = scene_of(quad()), scene_of(quad()).nodes[0]
    draws = DrawList(scene)
    for _ in range(70_000):
        other.material = None
    assert draws.catch_up(scene) is None


def test_too_many_instances_are_refused_at_once():
    scene, many = gp.Scene(), np.tile(np.eye(4), (2000, 1, 1))
    scene.add(transform=many).add(transform=many).add(gp.shapes.box(), transform=many)
    for camera in (AHEAD, None):
        with pytest.raises(gp.Error, match="8,000,000,000 instances"):
            draw("numpy", scene, camera)


def test_a_gpu_tensor_with_the_older_dlpack_protocol_reaches_the_host():
    class Tensor:
        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, stream=None):
            raise AssertionError("NumPy cannot take GPU memory")

        def cpu(self):
            return np.eye(3)

    mesh = gp.Mesh(np.eye(3), [(0, 1, 2)], colors=Tensor())
    np.testing.assert_array_equal(mesh.colors[:, :3], np.eye(3))
