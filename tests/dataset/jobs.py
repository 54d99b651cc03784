"""A small job, and ways to look at what it leaves."""

import numpy as np

import gpupipe as gp

OPTIONS = {"backend": "numpy", "size": (24, 16), "outputs": ("color", "depth", "object_id")}


def scene(texel=200):
    made = gp.Scene()
    texture = np.full((2, 2, 3), texel, np.uint8)
    made.add(gp.shapes.plane(), gp.Lambert(texture=texture), name="wall")
    pair = made.add(
        transform=gp.transform([(-0.6, 0, 0.5), (0.6, 0, 0.5)], scale=0.3), name="=pair"
    )
    pair.add(gp.shapes.box(), gp.Unlit("red"))
    return made


def cameras(count=5):
    return [gp.Camera.perspective((x, 0.5, 4), (0, 0, 0)) for x in np.linspace(-2, 2, count)]


def job(folder, model=None, views=None, **options):
    return gp.render_dataset(model or scene(), views or cameras(), folder, **OPTIONS | options)


def contents(folder):
    """Every file below a folder, hidden ones too."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
