import shutil
from urllib.parse import urlsplit

import pytest

import gpupipe as gp

CHROMIUM_FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture
def start():
    """`gp.view`, on a free port, and closed afterwards."""
    pytest.importorskip("viser")
    viewers = []

    def start(scene, *camera, **options):
        viewers.append(gp.view(scene, *camera, **{"port": 0, "backend": "cpu"} | options))
        return viewers[-1]

    yield start
    for viewer in viewers:
        viewer.close()


@pytest.fixture
def open_page():
    """Opens an address in headless Chromium, from where nothing else may be fetched."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    blocked = []

    def open_page(url, size=(960, 540)):
        def guard(route):
            if urlsplit(route.request.url).netloc == urlsplit(url).netloc:
                return route.continue_()
            blocked.append(route.request.url)
            return route.abort()

        page = browser.new_page(viewport={"width": size[0], "height": size[1]})
        page.set_default_timeout(90_000)
        page.route("**/*", guard)
        page.goto(url)
        page.add_style_tag(content=".mantine-Notification-root { display: none }")  # "Slow WebGL"
        return page

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        yield open_page
        browser.close()
    assert not blocked
