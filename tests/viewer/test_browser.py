"""The viewer in headless Chromium, judged by screenshots."""

import io
import time

import numpy as np
import pytest
from PIL import Image

import gpupipe as gp

pytestmark = pytest.mark.slow

NAME = "<img src=x> {1+1} **b**"


def spots(page):
    """The middle (x, y) and the area of the red and of the blue on the canvas, if both show."""
    area = {"x": 0, "y": 0, "width": 570, "height": 540}
    image = np.asarray(Image.open(io.BytesIO(page.screenshot(clip=area))).convert("RGB"), int)
    found = [np.argwhere(abs(image - rgb).max(axis=2) < 40) for rgb in ((255, 0, 0), (0, 0, 255))]
    if all(map(len, found)):
        return np.array([[*where.mean(axis=0)[::-1], len(where)] for where in found])


def settled(page, condition):
    """The spots, once they meet a condition and hold still."""
    deadline, last = time.monotonic() + 120, None
    while time.monotonic() < deadline:
        found = spots(page)
        if found is not None and condition(found) and np.array_equal(found, last):
            return found
        last = found
        page.wait_for_timeout(200)
    pytest.fail(f"the picture stayed at {last}")


def drag(page, dx, dy, button="left"):
    page.mouse.move(280, 450)
    page.mouse.down(button=button)
    page.mouse.move(280 + dx, 450 + dy, steps=4)
    page.mouse.up(button=button)


def test_orbit_pan_zoom_explain_and_choose(start, open_page):
    scene = gp.Scene()  # Small, and at survey coordinates.
    for x, color, name in ((-0.02, "red", NAME), (0.02, "blue", "other")):
        place = gp.transform((5e5 + x, 0, 5e6), scale=0.01)
        scene.add(gp.shapes.sphere(), gp.Unlit(color), place, name)
    page = open_page(start(scene, title=NAME).url)
    page.wait_for_selector(".gpupipe-times")
    # The canvas narrows when the panel docks. Then the model is centred, and seen from the right.
    settled(page, lambda found: found[0, 0] < 288 < found[1, 0] and found[1, 2] > found[0, 2])
    assert page.get_by_text(NAME, exact=True).count() == 1
    assert page.locator(".tabler-icon-adjustments").count() == 1
    assert page.locator("[class*=tabler-icon-share]").count() == 0

    drag(page, 90, 0)  # Round to the left, where the red ball is the nearer one.
    turned = settled(page, lambda found: found[0, 2] > found[1, 2])
    page.mouse.wheel(0, 600)
    far = settled(page, lambda found: (found[:, 2] < 0.9 * turned[:, 2]).all())
    drag(page, 0, -60, "right")
    panned = settled(page, lambda found: (found[:, 1] < far[:, 1] - 30).all())

    page.mouse.click(*panned[0, :2])
    page.wait_for_selector(".gpupipe-pixel table")
    story = page.inner_text(".gpupipe-pixel")
    assert "is RGBA (255, 0, 0, 255)" in story and "won" in story and NAME in story
    assert page.locator(".gpupipe img").count() == 0

    page.keyboard.down("Shift")
    page.mouse.click(*panned[1, :2])
    page.keyboard.up("Shift")
    settled(page, lambda found: abs(found[1, :2] - (288, 270)).max() < 8)

    page.get_by_label("Output").first.click()
    page.get_by_role("option", name="depth").click()
    page.get_by_text("Distance along the view axis.").wait_for()
