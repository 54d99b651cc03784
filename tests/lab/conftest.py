import pytest

from tests.conftest import BACKENDS


@pytest.fixture(params=[name for name in BACKENDS if name in ("simt", "cuda")])
def ordinary(request):
    """A backend that runs ordinary CUDA, as students write it."""
    return request.param


@pytest.fixture
def simt():
    if "simt" not in BACKENDS:
        pytest.skip("simt is not among the chosen backends")
    return "simt"
