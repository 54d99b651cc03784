import numpy as np
import pytest

import gpupipe as gp
from gpupipe.scene import texture


@pytest.mark.parametrize("shape", [(64, 32), (37, 50), (21, 1), (1, 9)])
@pytest.mark.parametrize("is_srgb", [True, False])
def test_bands_leave_no_trace_and_levels_keep_the_mean(monkeypatch, shape, is_srgb):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 4), np.uint8)
    whole = gp.Texture(image).mipmap(is_srgb).levels
    monkeypatch.setattr(texture, "_BAND_PIXELS", 2)
    for level, banded in zip(whole, gp.Texture(image).mipmap(is_srgb).levels, strict=True):
        assert np.array_equal(level, banded)
        assert abs(level.mean(axis=(0, 1)) - whole[0].mean(axis=(0, 1))).max() < len(whole)
