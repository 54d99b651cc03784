"""Reading many decimal numbers at once, eight digits at a time.

The eight-digit trick and the exact fast path are those of Lemire, "Number Parsing at a Gigabyte
per Second" (2021), here applied to whole arrays of positions in a text.
"""

import numpy as np

from gpupipe.common.arrays import Array

PADDING = b" " * 32  # Lets a scan look past the last word.

_EACH_BYTE = 0x0101010101010101
_WHOLE_POWERS = 10 ** np.arange(17, dtype=np.int64)
_POWERS = np.array([float(10**n) for n in range(23)])  # Those that float64 holds exactly.


class Scanner:
    """Each method takes an array of byte offsets, and reads what starts at each."""

    def __init__(self, padded_text: bytes) -> None:
        self.bytes: Array = np.frombuffer(padded_text, np.uint8)
        # Overlapping items: eights[i] is the bytes from i to i + 7.
        self.eights: Array = np.ndarray(len(padded_text) - 7, "<u8", padded_text, strides=(1,))

    def integers(self, at: Array) -> tuple[Array, Array]:
        """Whole numbers of up to 16 digits, and where they end. No digits give 0, and no step."""
        negative, start = self._sign(at)
        values, count = self._digits(start)
        if start is at:
            return values, at + count
        return np.where(negative, -values, values), np.where(count > 0, start + count, at)

    def floats(self, at: Array, ends: Array, point: str = ".") -> tuple[Array, Array]:
        """The numbers from `at` to `ends`, and which of them this quick method got right."""
        negative, at = self._sign(at)
        whole, whole_count = self._digits(at)
        at = at + whole_count
        at += self.bytes.take(at) == ord(point)
        fraction, fraction_count = self._digits(at)
        at += fraction_count
        digits = whole * _WHOLE_POWERS.take(fraction_count) + fraction
        count = whole_count + fraction_count
        right = (count > 0) & (count <= 18) & (digits <= 1 << 53)
        # Both operands are exact, so that one division or product rounds as `float` would.
        has_exponent = (self.bytes.take(at) | 0x20) == ord("e")
        if has_exponent.any():
            exponent, after = self.integers(at + 1)
            has_exponent &= after > at + 1
            at = np.where(has_exponent, after, at)
            exponent = exponent * has_exponent - fraction_count
            right &= abs(exponent) < len(_POWERS)
            values = digits / _POWERS.take(-exponent, mode="clip")
            values *= _POWERS.take(exponent, mode="clip")
        else:
            values = digits / _POWERS.take(fraction_count)
        return np.copysign(values, 0.5 - negative), right & (at == ends)

    def _sign(self, at: Array) -> tuple[Array, Array]:
        first = self.bytes.take(at)
        negative = first == ord("-")
        signed = negative | (first == ord("+"))
        return negative, at + signed if signed.any() else at

    def _digits(self, at: Array) -> tuple[Array, Array]:
        """The value and the length of each run of up to 16 digits."""
        values, count = self._eight_digits(at)
        if count.max(initial=0) == 8 and ((self.bytes.take(at + count) ^ ord("0")) < 10).any():
            rest, rest_count = self._eight_digits(at + count)
            return values * _WHOLE_POWERS.take(rest_count) + rest, count + rest_count
        return values, count

    def _eight_digits(self, at: Array) -> tuple[Array, Array]:
        x = self.eights[at]
        x ^= ord("0") * _EACH_BYTE  # Digits become 0 to 9, and all else something larger.
        others = x + (128 - 10) * _EACH_BYTE
        others |= x
        others &= 128 * _EACH_BYTE  # The top bit of each byte that is no digit.
        count = np.bitwise_count((others - 1) & ~others) >> 3
        x <<= 64 - 8 * count  # Drops what follows the digits, and gives them leading zeros.
        # Join neighbours: digits into pairs, pairs into fours, and fours into the whole.
        for bits, scale, keep in ((8, 10, 0x00FF00FF00FF00FF), (16, 100, 0x0000FFFF0000FFFF)):
            x *= (scale << bits) + 1
            x >>= bits
            x &= keep
        x *= (10_000 << 32) + 1
        x >>= 32
        return x.view(np.int64), count
