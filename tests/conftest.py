import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
