"""Lets one formula serve a single camera, as plain floats, and thousands, as arrays.

On a few numbers NumPy is many times slower than plain floats, and cameras are made for each frame.
Both round alike, so a camera gives the same frame alone as among others.
"""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

_FOR_FLOATS = SimpleNamespace(
    all=bool,
    sqrt=math.sqrt,
    frexp=math.frexp,
    ldexp=math.ldexp,
    minimum=min,
    maximum=max,
    where=lambda condition, yes, no: yes if condition else no,
)


def functions_for(value: Any) -> Any:
    """NumPy for an array, and for a float the same few functions without it."""
    return np if isinstance(value, np.ndarray) else _FOR_FLOATS
