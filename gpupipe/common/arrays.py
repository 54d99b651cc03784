"""Checks and conversions for the numbers and arrays that users hand over."""

import re
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpupipe.errors import ArgumentError

Array: TypeAlias = NDArray[Any]
Size: TypeAlias = tuple[int, int]

MAX_IMAGE_SIDE = 16384  # Half the guard band, so that every pixel lies well inside it.
_DLPACK_GPU_KINDS = (2, 13)  # kDLCUDA and kDLCUDAManaged.


def on_gpu(array: Any) -> bool:
    """Whether this is a CuPy array, a PyTorch tensor or the like, in GPU memory."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return False
    return array.__dlpack_device__()[0] in _DLPACK_GPU_KINDS


def to_host(array: Any) -> Array:
    """The array in host memory, downloaded if need be."""
    if not on_gpu(array):
        return np.asarray(array)
    # Only PyTorch's latest versions know DLPack's way to ask for a copy on the host.
    return np.asarray(array.cpu()) if hasattr(array, "cpu") else np.from_dlpack(array, device="cpu")


def frozen(array: Array) -> Array:
    """Make an array read-only: an edit in place would never reach the device."""
    array.flags.writeable = False
    return array


def numeric(value: Any, name: str) -> Array:
    """`value` as a host array of real numbers."""
    try:
        array = to_host(value.detach() if hasattr(value, "detach") else value)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "fiu":
        raise ArgumentError(f"{name} must hold numbers, not {value!r:.60}")
    return array


def finite(value: Any, name: str, shape: tuple[int, ...]) -> Array:
    """A read-only float64 copy of `value`, which must have this shape and be finite."""
    array = numeric(value, name).astype(np.float64)
    if array.shape != shape:
        wanted = f"have shape {shape}" if shape else "be one number"
        raise ArgumentError(f"{name} must {wanted}, but its shape is {array.shape}")
    if not np.isfinite(array).all():
        raise ArgumentError(f"{name} must be finite, not {array.tolist()}")
    return frozen(array)


def check_last_row(matrices: Array, name: str) -> None:
    """Refuse a (4,4) matrix, or any of N, that does more than turn, scale and move."""
    if abs(matrices[..., 3, :] - (0, 0, 0, 1)).max(initial=0) > 1e-6:
        raise ArgumentError(
            f"{name}'s last row must be (0, 0, 0, 1); matrices act on column vectors, "
            "so transpose one that has its translation there"
        )


def number(value: Any, name: str, low: float = 0, high: float = np.inf) -> float:
    """A finite number from `low` to `high`, both included."""
    result = float(finite(value, name, ()))
    if not low <= result <= high:
        wanted = f"at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
        raise ArgumentError(f"{name} must be {wanted}, not {result:g}")
    return result


def byte_count(value: Any, name: str) -> int:
    """A number of bytes, or text such as "500MB" or "1.5 GiB"."""
    if isinstance(value, str):
        if not (found := re.fullmatch(r"\s*(\d+\.?\d*)\s*(?:([kmgt])(i?))?b?\s*", value.lower())):
            raise ArgumentError(f"{name} must be bytes, or a size such as '2GB', not {value!r:.60}")
        value = float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")
    return int(number(value, f"{name} in bytes", 1, 2.0**60))


def choice(value: Any, name: str, options: Collection[str]) -> str:
    """One of the named options."""
    if not isinstance(value, str) or value not in options:
        raise ArgumentError(f"unknown {name} {value!r}: choose from {', '.join(options)}")
    return value


def image_size(value: Any) -> Size:
    """A (width, height) pair within the limits."""
    size = numeric(value, "size")
    if size.shape != (2,) or size.dtype.kind == "f":
        raise ArgumentError(f"size must be two whole numbers, (width, height), not {value!r}")
    width, height = size.tolist()
    if not (1 <= width <= MAX_IMAGE_SIDE and 1 <= height <= MAX_IMAGE_SIDE):
        raise ArgumentError(
            f"size is {width}x{height}, but each side must be from 1 to {MAX_IMAGE_SIDE} pixels"
        )
    return width, height


def starts(counts: Any) -> Array:
    """Where each of these runs starts when they are laid end to end, and then their total."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(counts, dtype=np.int64)])
