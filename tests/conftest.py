import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import gpupipe as gp
from gpupipe.devices import has_nvidia_driver

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def models():
    """The folder of public model files, which is not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "models"
    folder = Path(os.environ.get("GPUPIPE_MODELS", default))
    if not folder.is_dir():
        pytest.skip("no model files: set GPUPIPE_MODELS")
    return folder


@pytest.fixture
def load_model(models):
    """Loads a public model. A GPU machine may have been given only a few."""

    def load(name):
        if not (models / name).exists():
            pytest.skip(f"no {name}")
        return gp.load(models / name)

    return load


# `make gpu-check` narrows this to cuda, and then a missing GPU is a failure and not a skip.
CHOSEN = os.environ.get("GPUPIPE_TEST_BACKENDS", "").split()
BACKENDS = CHOSEN or ["numpy", "cpu", "simt", *["cuda"] * has_nvidia_driver()]


@pytest.fixture(params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture(params=[name for name in BACKENDS if name != "numpy"])
def kernels(request):
    """A backend that runs the kernels."""
    return request.param


@pytest.fixture(params=[name for name in BACKENDS if name in ("cpu", "cuda")])
def fast(request):
    """A backend that is quick enough for very large scenes."""
    return request.param


@pytest.fixture
def cupy():
    if "cuda" not in BACKENDS:
        pytest.skip("no GPU")
    return pytest.importorskip("cupy")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: takes a backend or CuPy; run by `make gpu-check`")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"backend", "kernels", "fast", "ordinary", "cupy"} & set(item.fixturenames):
            item.add_marker("gpu")
