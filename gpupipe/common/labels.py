"""Colours that tell numbered things apart, for the viewer and the lab."""

import numpy as np
from PIL import Image

from gpupipe.common.arrays import Array


def label_colors(labels: Array) -> Array:
    """(H,W,3) sRGB bytes for (H,W) whole numbers."""
    # Irrational steps never come back to a colour, and keep neighbours far apart.
    spread = labels[..., None] * np.array([0.618034, 0.414214, 0.732051]) % 1
    hsv = np.rint(255 * (spread * (1, 0.45, 0.35) + (0, 0.35, 0.65))).astype(np.uint8)
    return np.asarray(Image.frombytes("HSV", labels.shape[::-1], hsv.tobytes()).convert("RGB"))
