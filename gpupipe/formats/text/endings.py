"""Whether a text file that ends with no line end was cut short in its last number.

People and programs do leave the last line end out. Such a file is taken as whole if its last number
is as long as the like numbers before it, or if one more digit would not fit.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from gpupipe.formats.source import map_bytes, text_encoding

PERHAPS_CUT = (
    "the file ends in {!r:.40} with no line end, and may be cut short: "
    "copy it again or, if it is whole, add a line end"
)
_TAIL = 1 << 14  # Bytes.


def unended_lines(path: Path) -> list[list[str]]:
    """The words of the file's last few lines; or nothing, if anything follows its last word."""
    data, encoding = map_bytes(path), text_encoding(path)
    start = max(len(data) - _TAIL, 0) & -4
    tail = bytes(data[start:]).decode(encoding, "replace")
    if not tail or tail[-1].isspace() or "#" in tail.splitlines()[-1]:
        return []
    return [words for line in tail.splitlines() if (words := line.split())]


def may_be_cut(word: str, peers: Sequence[str], limit: int | None = None) -> bool:
    """`peers` are numbers of the same kind. A whole number must be under any `limit`."""
    if limit is not None and word.isdecimal():
        return 0 < 10 * int(word) < limit
    return any(_length(word) < _length(peer) for peer in peers)


def _length(word: str) -> tuple[int, int]:
    """How many characters follow the point or, if there is none, how many there are."""
    whole, *rest = re.split("[.,]", word.lstrip("+-"), maxsplit=1)
    return (1, len(rest[0])) if rest else (0, len(whole))
