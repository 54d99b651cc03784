"""From the names in a camera file, which may be anything, to file names that are safe anywhere."""

import re
from collections import Counter
from collections.abc import Sequence

from gpupipe.formats.references import folded

_PHOTOGRAPH = re.compile(r"\.(jpe?g|png|tiff?|bmp|webp|exr|gif|tga|p[bgpn]m|heic|dng)$", re.I)
_DRIVE = re.compile(r"^[A-Za-z]:")
_FORBIDDEN = re.compile(r'[<>:"|?*]')  # By Windows.
_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|COM\d|LPT\d) *(\.|$)", re.I)  # Likewise.
_LIKE_OUR_FILES = re.compile(r"\.(png|npy|exr)$", re.I)
_PART_BYTES = 200  # File systems allow 255, and a number and an extension may follow.
_DEEPEST = 4


def file_stems(names: Sequence[str]) -> list[str]:
    """For each name a relative path with no extension. No two are alike, even ignoring case."""
    wanted = [_stem(name) for name in names]
    taken, uses, stems = set(map(folded, wanted)), Counter[str](), []
    for stem in wanted:
        uses[key := folded(stem)] += 1
        if uses[key] > 1:
            while f"{key}~{uses[key]}" in taken:
                uses[key] += 1
            stem += f"~{uses[key]}"
        stems.append(stem)
    return stems


def stays_inside(stem: object) -> bool:
    """Whether a stem from a record, which anyone may have written, leads only downward."""
    return (
        isinstance(stem, str)
        and stem.isprintable()
        and not {"\\", ":"} & set(stem)
        and all(part.strip(". ") for part in stem.split("/"))
    )


def _stem(name: str) -> str:
    """Folders are kept, since rigs tell their cameras apart by them."""
    path = _PHOTOGRAPH.sub("", _DRIVE.sub("", name)).replace("\\", "/")
    parts = [part for part in map(_safe_part, path.split("/")) if part]
    *folders, file = parts[-_DEEPEST:] or ["view"]
    return "/".join([*(_LIKE_OUR_FILES.sub(r"_\1", folder) for folder in folders), file])


def _safe_part(part: str) -> str:
    """Empty for "." and ".."."""
    part = _FORBIDDEN.sub("_", "".join(letter if letter.isprintable() else "_" for letter in part))
    part = part.encode()[:_PART_BYTES].decode(errors="ignore").strip(". ")
    return f"_{part}" if _DEVICE.match(part) else part
