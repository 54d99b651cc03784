"""COLMAP models and transforms.json."""

import json
import math

import numpy as np
import pytest
from PIL import Image

import gpupipe as gp
from gpupipe.formats.cameras.colmap import IS_FISHEYE

SIZE = (160, 120)
LENS = {"f": 130, "fx": 130, "fy": 120, "cx": 83.25, "cy": 57.5}
COEFFICIENTS = {"k": -0.1, "k1": -0.1, "k2": 0.03, "p1": 0.01, "p2": -0.02, "k3": 0.02}
COEFFICIENTS |= {"k4": 0.05, "k5": -0.02, "k6": 0.03}
CAMERAS_TXT = "# Camera list\n1 PINHOLE 64 48 50 52 31 25\n2 SIMPLE_PINHOLE 20 30 40 10 15\n"
IMAGES_TXT = "# Images\n7 1 0 0 0 1 2 3 1 b 2.jpg\n1.5 2.5 -1\n3 0 1 0 0 0 0 4 2 a/é.jpg\n\n"
POSE = gp.transform((1, 2, 3), (20, 30, 40))


@pytest.fixture
def pycolmap():
    return pytest.importorskip("pycolmap")


def colmap_model(pycolmap, model, names=("a.jpg",)):
    lens = pycolmap.Camera.create_from_model_id(
        1, getattr(pycolmap.CameraModelId, model), 130, *SIZE
    )
    if model in IS_FISHEYE:
        lens.params = [(LENS | COEFFICIENTS)[name] for name in lens.params_info.split(", ")]
    made = pycolmap.Reconstruction()
    made.add_camera_with_trivial_rig(lens)
    pose = pycolmap.Rigid3d(pycolmap.Rotation3d(np.array([0.3, -0.5, 0.2])), [1, -2, 3])
    for number, name in enumerate(names, 1):
        image = pycolmap.Image(name=name, keypoints=np.ones((2, 2)), camera_id=1, image_id=number)
        made.add_image_with_trivial_frame(image, pose)
    return made


def assert_markers_land(camera, image):
    """A marker that pycolmap projects to a pixel's centre, a fifth of a pixel wide, covers it."""
    pixels = np.array([(x, y) for x in (3, 40, 81, 156) for y in (2, 60, 117)])
    corners = pixels[:, None] + 0.5 + np.array([(-0.1, -0.1), (0.1, -0.1), (0, 0.1)])
    rays = image.camera.cam_from_img(corners.reshape(-1, 2))
    points = image.cam_from_world().inverse() * (4 * np.insert(rays, 2, 1, axis=1))
    np.testing.assert_allclose(image.project_point(points[0]), corners[0, 0], atol=1e-4)
    scene = gp.Scene()
    scene.add(gp.Mesh(points, np.arange(len(points)).reshape(-1, 3)))
    frame = gp.render(scene, camera, backend="numpy", outputs=("triangle_id", "depth"))
    assert frame.triangle_id[pixels[:, 1], pixels[:, 0]].tolist() == list(range(len(pixels)))
    np.testing.assert_allclose(frame.depth[frame.triangle_id >= 0], [4] * len(pixels), 1e-4)


def text_model(folder, cameras=CAMERAS_TXT, images=IMAGES_TXT, encoding="utf-8"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cameras.txt").write_bytes(cameras.encode(encoding))
    (folder / "images.txt").write_bytes(images.encode(encoding))
    return folder


def summary(cameras):
    return [(n, c.eye.round(9).tolist(), c.calibration) for n, c in cameras.items()]


@pytest.mark.parametrize("form", ["text", "binary"])
@pytest.mark.parametrize("model", IS_FISHEYE)
def test_markers_land_where_colmap_projects_them(pycolmap, tmp_path, model, form):
    made = colmap_model(pycolmap, model)
    getattr(made, f"write_{form}")(tmp_path)
    assert_markers_land(gp.load_cameras(tmp_path)["a.jpg"], made.image(1))


def test_every_other_colmap_model_is_refused_by_name(pycolmap, tmp_path):
    others = pycolmap.CameraModelId.__members__.keys() - {"INVALID", *IS_FISHEYE}
    assert "FOV" in others
    for model in others:
        colmap_model(pycolmap, model).write_binary(tmp_path)
        with pytest.raises(gp.FileError, match=f"cannot apply the camera model {model}:"):
            gp.load_cameras(tmp_path)


@pytest.mark.parametrize("form", ["text", "binary"])
def test_a_rigs_second_camera_has_its_own_pose(pycolmap, tmp_path, form):
    options = pycolmap.SyntheticDatasetOptions(
        num_rigs=1, num_cameras_per_rig=2, num_frames_per_rig=2
    )
    made = pycolmap.synthesize_dataset(options)
    getattr(made, f"write_{form}")(tmp_path)
    cameras = gp.load_cameras(tmp_path)
    assert len(cameras) == 4
    for image in made.images.values():
        np.testing.assert_allclose(cameras[image.name].eye, image.projection_center(), atol=1e-9)


EXPECTED = [
    ("a/é.jpg", [0, 0, 4], ((40, 40, 10, 15, 0), (20, 30))),
    ("b 2.jpg", [-1, -2, -3], ((50, 52, 31, 25, 0), (64, 48))),
]


@pytest.mark.parametrize("given", [".", "sparse", "sparse/0", "sparse/0/cameras.txt"])
def test_a_project_is_found_from_any_level(pycolmap, tmp_path, given):
    text_model(tmp_path / "sparse/0")
    assert summary(gp.load_cameras(tmp_path / given)) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("\n", "\r\n", "utf-8-sig"),
        ("\n", "\r\n", "utf-16"),
        ("1.5 2.5 -1\n", "", "utf-8"),
        ("\n\n", "", "utf-8"),
        (" 1 ", "\t1  ", "utf-8"),
        ("7 1 0", "7 0.99 0", "utf-8"),
        ("50 52", "50,0 52,00", "utf-8"),
    ],
)
def test_colmap_text_as_people_save_it(tmp_path, old, new, encoding):
    text_model(tmp_path, CAMERAS_TXT.replace(old, new), IMAGES_TXT.replace(old, new), encoding)
    assert summary(gp.load_cameras(tmp_path)) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("50 52", "50;5 52", "cameras.txt, line 2: expected"),
        ("50 52", "50", "PINHOLE has 4 parameters, not 3"),
        (" PINHOLE", " PANORAMA", "'PANORAMA' is unknown"),
        (" 2 a/é.jpg", " 2", "images.txt, line 4: expected"),
        (" 2 a/", " 9 a/", "camera 9"),
        ("3 0 1", "7 0 1", "two images have the id 7"),
        ("64 48", "64 99999", "each side must be"),
    ],
)
def test_wrong_colmap_text_is_refused(tmp_path, old, new, problem):
    text_model(tmp_path, CAMERAS_TXT.replace(old, new), IMAGES_TXT.replace(old, new))
    with pytest.raises(gp.FileError, match=problem):
        gp.load_cameras(tmp_path)


@pytest.mark.parametrize("name", ["cameras.bin", "images.bin"])
def test_a_binary_file_cut_anywhere_is_refused(pycolmap, tmp_path, name):
    colmap_model(pycolmap, "OPENCV", ["a.jpg", "b.jpg"]).write_binary(tmp_path)
    whole = (tmp_path / name).read_bytes()
    for length in range(len(whole)):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(gp.FileError, match="cut short"):
            gp.load_cameras(tmp_path)


def nerf(folder, frames=({},), **top):
    frames = [{"file_path": "./train/r_0", "transform_matrix": POSE.tolist()} | f for f in frames]
    (folder / "transforms.json").write_text(json.dumps(top | {"frames": frames}))
    return folder / "transforms.json"


@pytest.mark.parametrize("place", ["top", "frame"])
@pytest.mark.parametrize(
    ("model", "more"),
    [
        ("PINHOLE", {}),
        ("OPENCV", {}),
        ("FULL_OPENCV", {"camera_model": "FULL_OPENCV"}),
        ("OPENCV_FISHEYE", {"camera_model": "OPENCV_FISHEYE"}),
        ("OPENCV_FISHEYE", {"is_fisheye": True}),
    ],
)
def test_markers_land_after_a_conversion_to_nerf(pycolmap, tmp_path, model, more, place):
    image = (made := colmap_model(pycolmap, model)).image(1)
    names = image.camera.params_info.replace("fx", "fl_x").replace("fy", "fl_y").split(", ")
    lens = dict(zip(names, image.camera.params, strict=True)) | {"w": 160.0, "h": 120.0} | more
    pose = {
        "transform_matrix": (image.cam_from_world().inverse().matrix() * (1, -1, -1, 1)).tolist()
    }
    top, frame = (lens, pose) if place == "top" else ({"x_fov": 9, "w": 9, "h": 9}, pose | lens)
    (camera,) = gp.load_cameras(nerf(tmp_path, [frame], **top)).values()
    assert_markers_land(camera, made.image(1))


def test_distortion_params_are_in_nerfstudios_order(tmp_path):
    lens = {"w": 64, "h": 48, "fl_x": 60}
    listed = gp.load_cameras(
        nerf(tmp_path, distortion_params=[0.1, 0.2, 0.3, 0, 0.04, 0.05], **lens)
    )
    assert listed["./train/r_0"].distortion.coefficients[:5] == (0.1, 0.2, 0.04, 0.05, 0.3)


def test_blender_scenes_take_their_size_from_the_caller_or_the_image(tmp_path):
    path = nerf(tmp_path, camera_angle_x=2 * math.atan(0.5))
    with pytest.raises(gp.FileError, match="give --size"):
        gp.load_cameras(path)
    (tmp_path / "train").mkdir()
    Image.new("RGB", (40, 30)).save(tmp_path / "train/r_0.png")
    for given, (width, height) in [(None, (40, 30)), ((16, 16), (16, 16))]:
        (camera,) = gp.load_cameras(path, size=given).values()
        assert camera.calibration[1] == (width, height)
        np.testing.assert_allclose(camera.calibration[0], (width, width, width / 2, height / 2, 0))
    (camera,) = gp.load_cameras(nerf(tmp_path, fl_x=50), size=(80, 60)).values()
    assert camera.intrinsics((80, 60)).fx == 100


def test_a_scaled_blender_camera_sees_the_same(tmp_path):
    frames = [{}, {"transform_matrix": gp.transform((1, 2, 3), (20, 30, 40), 0.3).tolist()}]
    cameras = gp.load_cameras(nerf(tmp_path, frames, x_fov=40), size=SIZE)
    assert list(cameras) == ["./train/r_0", "./train/r_0~1"]
    for camera in cameras.values():
        np.testing.assert_allclose(camera.eye, (1, 2, 3))
        np.testing.assert_allclose(camera.rotation, (POSE[:3, :3] * (1, -1, -1)).T)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"k4": 0.1}, "cannot apply k4"),
        ({"p1": 0.1, "is_fisheye": True}, "cannot apply p1 to a fisheye"),
        ({"camera_model": "EQUIRECTANGULAR"}, "model EQUIRECTANGULAR"),
        ({"camera_model": "FISHEYE624", "distortion_params": [0] * 12}, "model FISHEYE624"),
        ({"ftheta_p0": 0}, "model ftheta_p0"),
        ({"latlong": True}, "model latlong"),
        ({"rolling_shutter": [0, 0, 1]}, "rolling shutter"),
        ({"rolling_shutter": [[0], 0]}, "rolling_shutter"),
        ({"fl_x": None}, "no focal length"),
        ({"fl_x": "wide"}, "fl_x must hold numbers"),
        ({"fl_x": None, "camera_angle_x": 40}, "in radians"),
        ({"w": 10.5}, "whole numbers"),
        ({"w": 1e30}, "w must be"),
        ({"transform_matrix": POSE.T.tolist()}, "transposed"),
        ({"transform_matrix": (POSE * (1, 1, -1, 1)).tolist()}, "mirrors"),
        ({"transform_matrix": [1, 2]}, "shape"),
        ({"file_path": 3}, "must be text"),
    ],
)
def test_what_cannot_be_applied_is_refused(tmp_path, keys, problem):
    with pytest.raises(gp.FileError, match=f"frame 0: .*{problem}"):
        gp.load_cameras(nerf(tmp_path, [{"w": 64, "h": 48, "fl_x": 60} | keys]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_from_windows(tmp_path, encoding):
    clean = summary(gp.load_cameras(path := nerf(tmp_path, w=8, h=8, fl_x=9)))
    path.write_text(path.read_text(), encoding)
    assert summary(gp.load_cameras(path)) == clean


def test_a_path_that_means_no_one_set_of_cameras(tmp_path):
    for text, problem in [("{", "not valid JSON"), ("[]", "no list"), ('{"frames": []}', "no cam")]:
        (tmp_path / "x.json").write_text(text)
        with pytest.raises(gp.FileError, match=problem):
            gp.load_cameras(tmp_path / "x.json")
    with pytest.raises(gp.FileError, match="No such file"):
        gp.load_cameras(tmp_path / "gone")
    with pytest.raises(gp.FileError, match="neither"):
        gp.load_cameras(tmp_path)
    nerf(tmp_path, w=8, h=8, fl_x=9)
    assert len(gp.load_cameras(tmp_path)) == 1
    text_model(tmp_path / "colmap/sparse/0")
    with pytest.raises(gp.FileError, match=r"several sets.*transforms\.json.*images\.txt"):
        gp.load_cameras(tmp_path)


def test_cameras_turn_as_a_z_up_model_does(tmp_path):
    corners = [POSE @ (x, y, -2 - x, 1) for x, y in [(-0.5, -0.3), (0.4, -0.2), (0, 0.5)]]
    lines = "".join(f"v {x} {y} {z}\n" for x, y, z, _ in corners)
    (model := tmp_path / "m.obj").write_text(lines + "f 1 2 3\n")
    path = nerf(tmp_path, w=40, h=30, fl_x=40)
    plain, turned = (
        gp.render(gp.load(model, up=up), *gp.load_cameras(path, up=up).values(), backend="numpy")
        for up in "yz"
    )
    assert (plain.depth > 0).sum() > 50
    np.testing.assert_allclose(turned.depth, plain.depth, 1e-4)


@pytest.mark.parametrize("pose", ["3 0 0", "3 nan 1", "3 -inf 1"])
def test_a_lost_colmap_pose_is_skipped_by_name(tmp_path, pose):
    text_model(tmp_path, CAMERAS_TXT, IMAGES_TXT.replace("3 0 1", pose))
    with pytest.warns(gp.Warning, match="1 of 2 views.*a/é.jpg"):
        assert list(gp.load_cameras(tmp_path)) == ["b 2.jpg"]


@pytest.mark.parametrize("mark", [-math.inf, math.nan, None, 0])
def test_a_lost_nerf_pose_is_skipped_by_name(tmp_path, mark):
    lost = {"file_path": "lost.jpg", "transform_matrix": [[mark] * 4] * 4}
    good = {"file_path": "good.jpg", "transform_matrix": POSE.tolist()}
    top, path = {"w": 8, "h": 6, "fl_x": 9}, tmp_path / "transforms.json"
    path.write_text(json.dumps(top | {"frames": [lost, good]}))
    with pytest.warns(gp.Warning, match="lost.jpg"):
        assert list(gp.load_cameras(path)) == ["good.jpg"]
    path.write_text(json.dumps(top | {"frames": [lost]}))
    with pytest.raises(gp.FileError, match="no cameras in it that have a pose"):
        gp.load_cameras(path)


@pytest.mark.parametrize(
    "lens",
    [
        "PINHOLE 640 480 500 500 320 240",
        "PINHOLE 640 480 500.25 500.25 319.625 239.375",
        "SIMPLE_RADIAL 640 480 500 320 240 -0.012345678901234567",
        "OPENCV 640 480 500 500 320 240 0.1 0.01 0.0012 0.0034",
    ],
)
def test_colmap_text_cut_in_its_last_line_is_refused(tmp_path, lens):
    cameras = f"# Camera list\n1 {lens}"
    images = "# Number of images: 2\n1 1 0 0 0 1 2 3 1 a.jpg\n1.5 2.5 -1\n2 1 0 0 0 1 2 3 1 b.jpg"
    text_model(tmp_path, cameras if "SIMPLE" not in lens else cameras + "\n", images)
    assert list(gp.load_cameras(tmp_path)) == ["a.jpg", "b.jpg"]
    cut_images = [images[:n] for n in range(30, len(images)) if not images[n - 1].isspace()]
    for pair in [
        *((cameras[:n], images) for n in range(len(cameras))),
        *((cameras + "\n", cut) for cut in cut_images),
    ]:
        text_model(tmp_path, *pair)
        with pytest.raises(gp.FileError):
            gp.load_cameras(tmp_path)
