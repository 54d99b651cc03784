"""The viewer, through its socket. test_browser.py goes through a real page."""

import http.client
import io
import signal
import socket
import subprocess
import sys
import threading
import time
from unittest.mock import Mock
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

import gpupipe as gp

pytest.importorskip("viser")

from websockets.exceptions import InvalidStatus

from gpupipe.bench.viewer import HeadlessClient
from gpupipe.viewer import pacing, server, session
from gpupipe.viewer.renderer import ViewerRenderer

CANVAS = (160, 120)
TIMES = " ms</td>"  # In the panel once a frame has been sent.


def until(condition):
    deadline = time.monotonic() + 120  # Kernels may have to be compiled.
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def picture(visitor):
    return np.asarray(Image.open(io.BytesIO(visitor.jpeg or until(lambda: visitor.jpeg))), int)


def shows(visitor, rgb):
    """Waits until the middle of the picture has this colour, as nearly as JPEG allows."""

    def is_there():
        image = picture(visitor)
        return abs(image[len(image) // 2, image.shape[1] // 2] - rgb).max() < 8

    return until(is_there)


def says(visitor, text):
    return until(lambda: next((html for html in visitor.html.values() if text in html), None))


def ball(scale=1, at=0, name="ball"):
    scene = gp.Scene()
    scene.add(gp.shapes.sphere(), gp.Unlit("red"), gp.transform((at,) * 3, scale=scale), name)
    return scene


def click(visitor, x=0.5, y=0.5, modifier=None):
    ray = {"ray_origin": (0, 0, 0), "ray_direction": (0, 0, 1)}
    visitor.send(
        "ScenePointerMessage", event_type="click", screen_pos=[(x, y)], modifier=modifier, **ray
    )


def status_of(url):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc)
    connection.request("GET", url.partition(parts.netloc)[2])
    return connection.getresponse().status


@pytest.fixture
def visit():
    visitors = []

    def visit(viewer, canvas=CANVAS):
        visitors.append(visitor := HeadlessClient(viewer.url, canvas))
        visitor.look(0)
        says(visitor, TIMES)
        return visitor

    yield visit
    for visitor in visitors:
        visitor.close()


def test_it_listens_on_loopback_and_says_nothing(start, capfd):
    viewer = start(ball())
    assert urlsplit(viewer.url).hostname == "127.0.0.1"  # The name comes from the bound socket.
    assert status_of(viewer.url) == status_of(viewer.url + "?darkMode") == 200
    assert f'<iframe src="{viewer.url}"' in viewer._repr_html_()
    viewer.close()
    assert capfd.readouterr() == ("", "")


def test_without_the_secret_there_is_no_page_and_no_socket(start):
    viewer, other = start(ball()), start(ball())
    home = f"http://{urlsplit(viewer.url).netloc}"
    for path in ("/", "/index.html", urlsplit(other.url).path, urlsplit(viewer.url).path[:-2]):
        assert status_of(home + path) == 403
        with pytest.raises(InvalidStatus, match="403"):
            HeadlessClient(home + path, CANVAS)


def test_a_client_cannot_open_a_share_tunnel(start, visit, monkeypatch):
    monkeypatch.setattr("viser._viser.ViserTunnel", tunnel := Mock(side_effect=AssertionError))
    answers, request = [], server.PrivateServer.request_share_url
    monkeypatch.setattr(
        server.PrivateServer, "request_share_url", lambda self: answers.append(request(self))
    )
    visit(start(ball())).send("ShareUrlRequest")
    until(lambda: answers or tunnel.called)
    assert answers == [None] and not tunnel.called


def test_a_taken_port_gives_way_to_a_free_one(start):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        viewer = start(ball(), port=taken.getsockname()[1])
        assert urlsplit(viewer.url).port != taken.getsockname()[1]
        assert status_of(viewer.url) == 200


def test_an_address_that_cannot_be_bound_is_an_error(start, monkeypatch):
    monkeypatch.setattr(socket, "create_server", Mock(side_effect=PermissionError(13, "denied")))
    with pytest.raises(gp.ArgumentError, match=r"cannot listen on 127\.0\.0\.1, port 0.*denied"):
        start(ball())


@pytest.mark.parametrize(
    "options", [{"port": 70000}, {"host": ""}, {"samples": 3}, {"backend": "gl"}, {"background": 2}]
)
def test_bad_options_are_refused_at_once(start, options):
    with pytest.raises(gp.ArgumentError, match=next(iter(options))):
        start(ball(), **options)


def test_closing_frees_the_port_and_the_threads(start, visit):
    before = set(threading.enumerate())
    viewer = start(ball())
    visit(viewer)
    viewer.close()
    socket.create_server(("127.0.0.1", urlsplit(viewer.url).port)).close()
    until(lambda: set(threading.enumerate()) <= before)
    assert repr(viewer) == "Viewer(closed)"


@pytest.mark.parametrize(("scale", "at"), [(1e-7, 0), (1e9, 0), (0.3, 5e6)])
def test_a_model_of_any_size_and_place_looks_the_same(start, visit, scale, at):
    viewers = start(ball()), start(ball(scale, at))
    visitors = [visit(viewer) for viewer in viewers]
    until(lambda: all(viewer.stats[0].is_sharp for viewer in viewers))
    until(lambda: all(picture(visitor).shape[1::-1] == CANVAS for visitor in visitors))
    usual, other = (picture(visitor)[..., 0] > 128 for visitor in visitors)
    assert usual.mean() > 0.1 and (usual != other).mean() < 0.01


def test_an_empty_view_is_no_error(start, visit):
    says(visit(start(gp.Scene())), "Nothing at 160×120")


def test_clients_have_their_own_choices_and_outlive_each_other(start, visit):
    viewer = start(scene := ball())
    one, other = visit(viewer), visit(viewer, (60, 90))
    one.choose("Output", "normal")
    shows(one, (128, 171, 247))  # The way to the camera, which is 20° up.
    shows(other, (255, 0, 0))
    one.close()
    until(lambda: len(viewer.stats) == 1)
    scene.nodes[0].material = gp.Unlit("blue")  # An edit shows by itself.
    shows(other, (0, 0, 255))


def test_backend_shading_and_fusing_can_be_chosen(start, visit):
    scene = ball()
    material, visitor = scene.nodes[0].material, visit(start(scene))
    visitor.choose("Fuse stages", False)
    assert all(
        f">{stage}<" in says(visitor, ">raster<") for stage in ("vertex", "fragment", "blend")
    )
    visitor.choose("Backend", "numpy")
    visitor.choose("Shading", "clay")
    says(visitor, "on numpy")
    until(lambda: picture(visitor)[..., 1].max() > 128)
    assert scene.nodes[0].material is material


def test_a_slow_view_is_coarse_in_motion_then_sharp_then_idle(start, visit, monkeypatch):
    monkeypatch.setattr(pacing.Pacer, "scale", 0.25)
    monkeypatch.setattr(session, "REST", 1e9)
    visitor = visit(viewer := start(ball()))
    assert picture(visitor).shape == (30, 40, 3)
    monkeypatch.setattr(session, "REST", 0)
    until(lambda: picture(visitor).shape == (120, 160, 3))
    visitor.look(0)
    time.sleep(0.2)
    assert visitor.frame_count == 2 and viewer.stats[0].is_sharp


def test_frames_wait_for_a_slow_network(start, visit, monkeypatch):
    async def never_arrives(self):
        pass

    monkeypatch.setattr(server.FrameSender, "_await_arrival", never_arrives)
    monkeypatch.setattr(session, "REST", 1e9)
    visitor = visit(start(ball()))
    for angle in range(30):
        visitor.look(angle)
        time.sleep(0.01)
    assert 1 <= visitor.frame_count <= server._FRAMES_IN_FLIGHT


def test_an_error_is_shown_as_text_and_the_viewer_lives_on(start, visit, monkeypatch):
    visitor = visit(start(scene := ball()))
    with monkeypatch.context() as patch:
        patch.setattr(
            ViewerRenderer, "render", Mock(side_effect=gp.OutOfMemoryError("needs <9 GB>"))
        )
        visitor.look(10)
        says(visitor, "needs &lt;9 GB&gt;")
    visitor.look(20, distance=float("nan"))
    says(visitor, "must be finite")
    visitor.look(20)
    scene.nodes[0].material = gp.Unlit("lime")
    shows(visitor, (0, 255, 0))
    says(visitor, TIMES)


def test_a_click_explains_the_pixel_under_it(start, visit):
    visitor = visit(start(ball(name="<b>{1+1}</b>")))
    click(visitor, 0.5, 0.4)
    assert "&lt;b&gt;{1+1}&lt;/b&gt;" in says(visitor, "Pixel (80, 48) is RGBA (255, 0, 0, 255)")
    click(visitor, 1, 0)
    assert "No triangle covers it" in says(visitor, "Pixel (159, 0)")


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "viser", None)
    monkeypatch.delitem(sys.modules, "gpupipe.viewer.live", raising=False)
    with pytest.raises(gp.Error, match=r"\[view\]"):
        gp.view(ball())


def test_the_command_serves_a_model_until_ctrl_c(tmp_path, visit):
    (model := tmp_path / "one.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    with subprocess.Popen(
        [sys.executable, "-m", "gpupipe", "view", model, "--port", "0", "--backend", "numpy"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background would hand down a SIGINT that is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            url = command.stdout.readline().split()[1]
            assert url.startswith("http://127.0.0.1:")
            says(visit(Mock(url=url)), "1 triangles")
            command.send_signal(signal.SIGINT)
            assert command.wait(60) == 0 and command.stderr.read() == ""
        finally:
            command.kill()
