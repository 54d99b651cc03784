"""Finding the files that a model names, without letting it read whatever it likes."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from gpupipe.common.inputs import note_input
from gpupipe.errors import FileError

_TEXTURE_FOLDERS = ("textures", "texture", "tex", "images", "maps")
_ABSOLUTE = re.compile(r"/|[A-Za-z][A-Za-z0-9+.-]*:")  # A root, a drive or a URL's scheme.
_LONGEST_NAME = 4096


class References:
    """Files come from the model's folder and from `root`; images also from the folder above."""

    def __init__(self, model: Path, root: Path | None) -> None:
        self._folder = model.parent.resolve()
        self._roots = [self._folder, *([root.resolve()] if root else [])]
        above = self._folder.parent
        self._above = [] if above == above.parent else [above]  # The whole disk is not "near".
        self._listings: dict[Path, dict[str, str]] = {}

    def find(self, name: str, base: Path | None = None, is_image: bool = False) -> Path:
        """The file that `name` means, as seen from the folder `base`, by default the model's."""
        if "\0" in name or len(name) > _LONGEST_NAME:
            raise FileError(f"{name!r:.60} is not a file's name")
        allowed = self._roots + (self._above if is_image else [])
        outside = False
        for guess in self._guesses(name.replace("\\", "/"), base or self._folder, is_image):
            # Judged as text first: merely looking at a Windows share would reach the network.
            path = Path(os.path.normpath(guess))
            top = next((top for top in allowed if path.is_relative_to(top)), None)
            found = top and self._descend(top, path.relative_to(top).parts)
            if found and any(found.is_relative_to(top) for top in allowed):
                note_input(found)
                return found
            outside |= top is None or found is not None  # The latter is a link that leads out.
        if re.match(r"(?!file:)[a-z]{2,}://", name, re.IGNORECASE):
            raise FileError(f"'{name}' is not fetched from the network: save it beside the model")
        if outside:
            raise FileError(
                f"'{name}' lies outside the model's folder: copy it there, or name a folder "
                "that holds it with --root (root= in Python)"
            )
        raise FileError(f"'{name}' was not found: put it beside the model")

    def _guesses(self, name: str, base: Path, is_image: bool) -> Iterator[Path]:
        """The path as written, then places near the model where a moved file may be."""
        yield base / name.removeprefix("file://")
        if not (is_image or _ABSOLUTE.match(name)):
            return
        parts = [part for part in name.split("/") if part not in ("", ".", "..")]
        for folder in (base, *self._roots, *(self._above if is_image else [])):
            for kept in (3, 2, 1):  # A longer tail tells wood/color.png from steel/color.png.
                yield folder.joinpath(*parts[-kept:])
            for usual in _TEXTURE_FOLDERS if is_image else ():
                yield folder.joinpath(usual, *parts[-1:])

    def _descend(self, path: Path, parts: Sequence[str]) -> Path | None:
        """The regular file at `parts` below `path`, in any letter case, with links followed."""
        try:
            for part in parts:
                if not (path / part).exists():
                    part = self._listing(path).get(folded(part), part)
                path /= part
            return path.resolve() if path.is_file() else None
        except (OSError, ValueError):
            return None

    def _listing(self, folder: Path) -> dict[str, str]:
        if folder not in self._listings:
            self._listings[folder] = {folded(p.name): p.name for p in sorted(folder.iterdir())}
        return self._listings[folder]


def folded(name: str) -> str:
    """Windows ignores letter case, and macOS may store an accent apart from its letter."""
    return unicodedata.normalize("NFC", name).casefold()
