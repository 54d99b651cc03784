"""The examples must run as they stand."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted(path for path in ROOT.glob("examples/*.py") if "\ndef main(" in path.read_text())


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_writes_a_picture(example, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    command = [sys.executable, example, tmp_path, "--width", "192"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    (path,) = tmp_path.iterdir()
    with Image.open(path) as picture:
        assert (path.stem, picture.width) == (example.stem, pytest.approx(192, abs=3))
        assert np.asarray(picture.convert("L")).std() > 10


def test_the_gallery_shows_every_example_and_stays_small():
    gallery = (ROOT / "docs/gallery.md").read_text()
    for example in EXAMPLES:
        assert f"(../examples/{example.name})" in gallery
    pictures = [ROOT / "docs" / name for name in re.findall(r"\((images/.+?)\)", gallery)]
    assert 0 < sum(picture.stat().st_size for picture in pictures) < 1_500_000
