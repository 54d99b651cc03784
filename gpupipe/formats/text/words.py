"""Text as arrays of words and lines, a block at a time, so that no Python code runs per line."""

import re
from collections.abc import Iterator
from typing import TextIO

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.errors import FileError
from gpupipe.formats.source import Source
from gpupipe.formats.text.decimals import PADDING, Scanner

BLOCK_SIZE = 1 << 18  # Characters. A block's working arrays then stay in the processor's cache.

_CONTINUED = re.compile(rb"^(?:[^#\n]*\\[ \t]*\n)+.*", re.MULTILINE)
_WINDOWS_NAN = re.compile(rb"[-+]?(1\.#(IND|QNAN|INF)\d*(e\+0+)?|nan\(ind\))")
_FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)
_LOWER_CASE = 0x2020202020202020


def keyword(word: str) -> int:
    """The number by which `Words.keywords` knows a word: its first eight bytes."""
    return int.from_bytes(word.encode()[:8], "little")


def parse_number(word: str) -> float:
    """One number, whose decimals may follow a comma."""
    return float(re.sub(r"(?<=\d),(?=\d)", ".", word, count=1))


def spans(firsts: Array, sizes: Array) -> Array:
    """The ranges from each of `firsts`, of these sizes, laid end to end."""
    ends = np.cumsum(sizes)
    indices: Array = np.repeat(firsts - (ends - sizes), sizes)
    indices += np.arange(len(indices))
    return indices


class Words:
    """Whole lines of text. Blank lines and comments, from a word that starts with #, are skipped.

    Word w runs from byte `starts[w]` to `ends[w]`. Line i has `sizes[i]` words, from `firsts[i]`.
    """

    def __init__(self, source: Source, text: bytes, first_line: int) -> None:
        self._source, self._first_line = source, first_line
        self._text = b"".join((b"\n", text, b"\n", PADDING))
        self.scanner = Scanner(self._text)
        solid = self.scanner.bytes > ord(" ")
        edges = np.flatnonzero(solid[1:] != solid[:-1])
        edges += 1
        self.starts, self.ends = edges[0::2].copy(), edges[1::2]
        self._breaks = np.flatnonzero(self.scanner.bytes == ord("\n"))
        self.next_line = first_line + len(self._breaks) - 2
        bounds = np.searchsorted(self.starts, self._breaks)
        firsts, stops = bounds[:-1], bounds[1:].copy()
        if b"#" in text:
            comments = np.flatnonzero(self.scanner.bytes[self.starts] == ord("#"))
            np.minimum.at(stops, np.searchsorted(bounds, comments, "right") - 1, comments)
        filled = stops > firsts
        self.firsts: Array = firsts[filled]
        self.sizes: Array = (stops - firsts)[filled]

    def keywords(self) -> Array:
        """Each line's first word in lower case, to compare with `keyword`."""
        starts = self.starts[self.firsts]
        masks = _FIRST_BYTES.take(self.ends[self.firsts] - starts, mode="clip")
        keywords: Array = (self.scanner.eights[starts] | _LOWER_CASE) & masks
        return keywords

    def floats(self, words: Array) -> Array:
        """These words as float64, in the shape of `words`."""
        flat = words.ravel()
        starts, ends = self.starts.take(flat), self.ends[flat]
        values, right = self.scanner.floats(starts, ends)
        if not right.all() and b"," in self._text:
            self._read_commas(flat, values, right)
        if not right.all():  # Seventeen digits, a huge exponent, "nan", or no number at all.
            hard = np.flatnonzero(~right)
            places = zip(starts[hard].tolist(), ends[hard].tolist(), strict=True)
            try:
                values[hard] = [float(self._text[start:end]) for start, end in places]
            except ValueError:
                values[hard] = [self._odd_float(word) for word in flat[hard]]
        return values.reshape(words.shape)

    def integers(self, words: Array) -> Array:
        """These words as int64."""
        values, ends = self.scanner.integers(self.starts.take(words))
        self.require(ends == self.ends[words], words, "expected a whole number, not {word}")
        return values

    def rest_of_line(self, line: int) -> str:
        """All that follows a line's first word, with any comment."""
        start = self.ends[self.firsts[line]]
        return self._text[start : self._text.index(b"\n", start)].decode().strip()

    def place(self, word: int) -> str:
        """Where a word is, for a message."""
        return f"line {self._first_line + np.searchsorted(self._breaks, self.starts[word]) - 1}"

    def require(self, holds: Array, words: Array, problem: str) -> None:
        """Raise at the first of `words` for which `holds` is false. `problem` may name {word}."""
        if not holds.all():
            raise self._error(words[holds.argmin()], problem)

    def _error(self, word: int, problem: str) -> FileError:
        text = self._text[self.starts[word] : self.ends[word]].decode()
        return self._source.error(problem.replace("{word}", repr(text[:40])), self.place(word))

    def _read_commas(self, words: Array, values: Array, right: Array) -> None:
        """Fill in the numbers that were written under a locale with a decimal comma."""
        has_points = (values[right] % 1).any()
        hard = np.flatnonzero(~right)
        starts, ends = self.starts.take(words[hard]), self.ends[words[hard]]
        values[hard], right[hard] = self.scanner.floats(starts, ends, point=",")
        right[hard] &= self.scanner.bytes[ends - 1] != ord(",")  # That one parts two numbers.
        if has_points:
            may_be_thousands = (self.scanner.bytes[ends - 4] == ord(",")) & (abs(values[hard]) >= 1)
            problem = "{word} may be thousands or decimals, since other numbers have a point"
            self.require(~(may_be_thousands & right[hard]), words[hard], problem)

    def _odd_float(self, word: int) -> float:
        text = self._text[self.starts[word] : self.ends[word]]
        try:
            return np.nan if _WINDOWS_NAN.fullmatch(text) else parse_number(text.decode())
        except ValueError:
            hint = ": put only spaces between numbers" if b"," in text else ""
            raise self._error(word, "expected a number, not {word}" + hint) from None


def blocks(
    source: Source, file: TextIO, first_line: int = 1, continued: bool = False
) -> Iterator[Words]:
    """The rest of a file. If `continued`, a backslash at a line's end joins the next line to it."""
    while start := file.read(BLOCK_SIZE):
        pieces = [start + file.readline()]
        while continued and pieces[-1].rstrip().endswith("\\"):
            pieces.append(file.readline())
        text = "".join(pieces).encode()
        if continued and b"\\" in text:
            text = _CONTINUED.sub(_join_lines, text)
        words = Words(source, text, first_line)
        first_line = words.next_line
        yield words
        source.report(0.9 * file.buffer.tell() / source.size)  # Building meshes takes the rest.


def _join_lines(match: re.Match[bytes]) -> bytes:
    """One long line, then blank ones, so that later lines keep their numbers."""
    lines = match[0].split(b"\n")
    return b" ".join(line.rstrip().removesuffix(b"\\") for line in lines) + b"\n" * (len(lines) - 1)
