import sys
import threading

import numpy as np
import pytest
from PIL import Image, ImageSequence

import gpupipe as gp

av = pytest.importorskip("av")


def renderer(size=(96, 64), **options):
    return gp.Renderer(size, "numpy", outputs="color", **options)


def decoded(path):
    """(N,H,W,3) ints. Pillow reads the GIFs, so that FFmpeg does not check its own work."""
    if path.suffix == ".gif":
        with Image.open(path) as gif:
            return np.array([f.convert("RGB") for f in ImageSequence.Iterator(gif)], int)
    with av.open(path) as file:
        return np.array([f.to_ndarray(format="rgb24") for f in file.decode(video=0)], int)


def bar(scale=(3, 0.4, 0.2), at=(0, 0, 0), color="#c04020"):
    scene = gp.Scene()
    scene.add(gp.shapes.box(), gp.Unlit(color), gp.transform(at, scale=scale))
    return scene


def sliding(seconds=1):
    scene = bar((1, 1, 1))
    track = gp.Track(scene.nodes[0], "translation", [0, seconds], [[0, 0, 0], [9, 3, 0]])
    scene.animations.append(gp.Clip([track], "slide"))
    return scene


def assert_whole(frames):
    """The model shows in each frame, and never touches its edge."""
    shown = (frames < 200).any(axis=-1)
    assert shown.any(axis=(1, 2)).all()
    assert not shown[:, [0, -1]].any() and not shown[:, :, [0, -1]].any()


@pytest.fixture(params=[".mp4", ".gif"])
def path(request, tmp_path):
    return tmp_path / f"a: 100%d{request.param}"


def test_an_mp4_is_of_the_kind_that_every_player_takes(tmp_path):
    path = tmp_path / "odd.mp4"
    gp.render_video(renderer((95, 63)), bar(), path, turntable=True, fps=24, seconds=0.5)
    with av.open(path) as file:
        stream = file.streams.video[0]
        codec = stream.codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 96, 64)
        assert (codec.colorspace, codec.color_primaries, codec.color_trc) == (1, 1, 13)
        assert codec.color_range == 1
        assert (stream.frames, stream.average_rate, file.duration) == (12, 24, 500_000)
    data = path.read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize("rgb", [(255, 0, 0), (0, 200, 0), (30, 60, 220), (128, 128, 128)])
def test_colours_come_back_and_a_clear_background_is_white(path, rgb):
    scene = bar((1, 1, 1), color=np.array(rgb, np.uint8))
    gp.render_video(renderer(), scene, path, turntable=True, seconds=0.1)
    frames, slack = decoded(path), 3 * (path.suffix == ".mp4")  # Rounding to video range and back.
    assert abs(frames[:, 32, 48] - rgb).max() <= slack
    assert abs(frames[:, 0, 0] - 255).max() <= slack


def test_what_shows_through_lies_on_white(tmp_path):
    scene, path = gp.Scene(), tmp_path / "a.gif"
    scene.add(gp.shapes.plane(), gp.Unlit((0, 0, 1, 0.4)))
    gp.render_video(renderer(), scene, path, turntable=True, seconds=0.01)
    assert decoded(path)[0, 32, 48].tolist() == [153, 153, 255]


@pytest.mark.parametrize(("fps", "count"), [(30, 30), (24, 24), (50, 50), (7, 7), (1, 1)])
def test_a_gif_keeps_time(tmp_path, fps, count):
    gp.render_video(renderer(), bar(), tmp_path / "a.gif", turntable=True, fps=fps, seconds=1)
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.info["loop"] == 0
        ends = np.cumsum([frame.info["duration"] for frame in ImageSequence.Iterator(gif)])
    assert abs(ends - np.arange(1, count + 1) * 1000 / fps).max() <= 5


def test_what_stands_still_in_a_gif_does_not_flicker(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    scene = gp.Scene()
    scene.add(gp.shapes.box(), gp.Lambert("teal"))
    gp.render_video(renderer(background=noise), scene, tmp_path / "a.gif", turntable=True, fps=2)
    frames = decoded(tmp_path / "a.gif")
    assert (frames[:, :, :10] == frames[0, :, :10]).all() and (frames[1] != frames[0]).any()


@pytest.mark.parametrize("size", [(96, 64), (40, 120)])
@pytest.mark.parametrize(
    ("scale", "at"),
    [((3, 0.4, 0.4), 0), ((1, 5, 1), 0), ((4, 0.1, 4), 0), ((1e-5,) * 3, 0), ((1, 1, 2), 5e6)],
)
def test_a_turntable_never_crops_and_fills_the_picture(tmp_path, size, scale, at):
    path = tmp_path / "a.gif"
    gp.render_video(renderer(size), bar(scale, (at,) * 3), path, turntable=True, fps=4)
    assert_whole(frames := decoded(path))
    swept = (frames < 200).any(axis=(0, 3))
    assert max(swept.any(axis=0).mean(), swept.any(axis=1).mean()) > 0.75


def test_a_turntable_is_one_turn_in_even_steps(tmp_path):
    scene, path = bar(), tmp_path / "a.gif"
    scene.add(gp.shapes.box(), gp.Unlit("blue"), gp.transform((1, 0, 0), scale=0.15 * np.ones(3)))
    scene.nodes[0].transform = gp.transform(scale=(3, 0.01, 0.5))
    camera = gp.Camera.orthographic((0, 9, 0), (0, 0, 0), up=(0, 0, -1), height=4)
    gp.render_video(renderer((128, 128)), scene, path, camera, turntable=True, fps=2)
    spots = [np.argwhere(frame[..., 0] < 50).mean(axis=0) - 63.5 for frame in decoded(path)]
    angles = np.degrees([np.arctan2(-y, x) for y, x in spots])
    assert abs((np.roll(angles, -1) - angles) % 360 - 30).max() < 2


@pytest.mark.parametrize("turntable", [False, True])
@pytest.mark.parametrize("measured", [0, 10**7])
def test_the_framing_holds_every_pose(path, turntable, measured, monkeypatch):
    monkeypatch.setattr("gpupipe.video.timeline._MEASURED_TRIANGLES", measured)
    gp.render_video(renderer(), sliding(2.5), path, clip="slide", turntable=turntable, fps=4)
    assert_whole(frames := decoded(path))
    assert len(frames) == (20 if turntable else 10)  # Two whole plays to the turn.
    assert abs(frames[0] - frames[5]).max() > 100


def test_a_scenes_own_camera_moves_with_the_animation(tmp_path):
    scene = sliding()
    scene.nodes[0].add(gp.Camera.perspective((0, 0, 5), (0, 0, 0)), name="rider")
    gp.render_video(renderer(), scene, tmp_path / "a.gif", "rider", clip=0, fps=4)
    frames = decoded(tmp_path / "a.gif")
    assert_whole(frames)
    assert (frames == frames[0]).all()


def test_the_pose_is_put_back(path):
    scene = sliding()
    box = gp.shapes.box()
    count = box.vertex_count
    bent = gp.PosedMesh(box, np.zeros((count, 1)), np.ones((count, 1)), np.ones((1, count, 3)))
    scene.skins.append(gp.Skin(scene.add(bent), [scene.nodes[0]]))
    scene.animations.append(gp.Clip([gp.Track(bent, "weights", [0, 1], [[0], [1]])], "swell"))
    rest = bent.positions
    scene.animate(0.3, "slide")
    before = scene.nodes[0].transform, bent.positions
    gp.render_video(renderer(), scene, path, clip="swell", fps=3)
    assert np.array_equal(scene.nodes[0].transform, before[0])
    assert np.array_equal(bent.positions, before[1])
    scene.animate(0, None)  # The scene still knows which clip to undo.
    assert np.array_equal(bent.positions, rest)


def test_progress_counts_up_to_the_frames(path):
    calls = []
    gp.render_video(renderer(), sliding(), path, clip=0, fps=5, progress=lambda *c: calls.append(c))
    assert calls == sorted(calls) and calls[-1] == (5, 5) and calls.count((5, 5)) == 1


def test_an_interrupted_video_leaves_the_old_file_and_the_pose(path):
    def interrupt(done, total):
        if done == total - 2:
            raise KeyboardInterrupt

    scene, threads = sliding(), threading.active_count()
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        gp.render_video(renderer(), scene, path, clip=0, fps=10, progress=interrupt)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == b"old"
    assert not scene.nodes[0].transform[:3, 3].any()
    assert threading.active_count() == threads


def test_rendering_runs_ahead_of_encoding_but_not_far(tmp_path, monkeypatch):
    from gpupipe.video.encoders import Mp4

    rendered, leads, ahead, add = [], [], threading.Event(), Mp4.add

    def slow_add(self, color):
        assert ahead.wait(60)
        leads.append(len(rendered) - len(leads))
        add(self, color)

    def note(done, total):
        rendered.append(done)
        if done == 3:
            ahead.set()

    monkeypatch.setattr(Mp4, "add", slow_add)
    gp.render_video(renderer(), bar(), tmp_path / "a.mp4", turntable=True, fps=3, progress=note)
    assert leads[0] == 3 == max(leads)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.avi", {"turntable": True}, ".mp4 or .gif"),
        ("no/a.mp4", {"turntable": True}, "cannot write"),
        ("a.mp4", {}, "nothing would move"),
        ("a.mp4", {"clip": "walk"}, "choose from 0 'slide'"),
        ("a.mp4", {"clip": 0, "camera": "side"}, "no camera"),
        ("a.mp4", {"clip": 0, "camera": (1, 2, 3)}, "gp.Camera"),
        ("a.mp4", {"clip": 0, "fps": 0}, "fps must be"),
        ("a.mp4", {"clip": 0, "seconds": -1}, "seconds must be"),
        ("a.mp4", {"clip": 0, "seconds": 1e300}, "limit"),
        ("a.gif", {"clip": 0, "fps": 60}, "at most 50"),
    ],
)
def test_bad_requests_are_refused(tmp_path, name, options, message):
    with pytest.raises(gp.Error, match=message):
        gp.render_video(renderer(), sliding(), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    monkeypatch.delitem(sys.modules, "gpupipe.video.encoders", raising=False)
    monkeypatch.delattr(gp.video, "encoders", raising=False)
    with pytest.raises(gp.Error, match=r"\[video\]"):
        gp.render_video(renderer(), bar(), tmp_path / "a.mp4", turntable=True)
