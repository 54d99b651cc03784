import numpy as np
import pytest

from gpupipe.common.color import linear_rgba
from gpupipe.drawing.background import make_background


@pytest.mark.parametrize("channels", [3, 4])
def test_bytes_give_the_background_that_their_linear_values_do(channels):
    value, alpha = np.mgrid[:256, :256].astype(np.uint8)
    image = np.stack([value, ~value, value // 2, alpha], axis=-1)[..., :channels]
    quick, slow = (make_background(one, (256, 256)) for one in (image, linear_rgba(image, "it")))
    assert np.array_equal(quick.color, slow.color) and np.array_equal(quick.linear, slow.linear)
