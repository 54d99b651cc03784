"""Writing frames to files."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PIL import Image

from gpupipe.errors import FileError
from gpupipe.formats.png import encode_png
from gpupipe.scene.arrays import Array

_WITHOUT_ALPHA = (".jpg", ".jpeg", ".bmp", ".ppm")


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """A file to write that takes the place of `path` only once it is whole."""
    target = path.resolve()  # Write through a link, and do not replace it.
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".gpupipe-") as private:
            yield (draft := Path(private, path.name))
            if target.is_file():
                shutil.copymode(target, draft)  # A private file stays private.
            draft.replace(target)
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror or error}") from None


def save_image(array: Array, path: str | PathLike[str], is_color: bool) -> None:
    """Write an output in the format that the path's extension names."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix != ".npy" and not is_color:
        raise FileError(f"cannot write {path}: only color fits an image; save the rest as .npy")
    if (
        suffix not in (".npy", ".png")
        and Image.registered_extensions().get(suffix) not in Image.SAVE
    ):
        raise FileError(f"cannot write {path}: give it an extension such as .png, .jpg or .npy")
    # Given a real file, NumPy and Pillow write to it in C, and miss a disk that fills near the end.
    with atomic_file(path) as draft, draft.open("wb") as file:
        if suffix == ".npy":
            np.save(SimpleNamespace(write=file.write), array)
        elif suffix == ".png":
            file.write(encode_png(array))
        else:
            image = Image.fromarray(array)
            if suffix in _WITHOUT_ALPHA:  # Show it as a page would: on white.
                image = Image.alpha_composite(
                    Image.new("RGBA", image.size, "white"), image
                ).convert("RGB")
            encoded = io.BytesIO()
            encoded.name = path.name  # It tells Pillow the format.
            try:
                image.save(encoded, quality=95)
            except ValueError as error:
                raise FileError(f"cannot write {path}: {error}") from None
            file.write(encoded.getbuffer())
