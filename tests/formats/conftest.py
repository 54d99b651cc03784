import pytest

from gpupipe.formats import load


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file. Plain names land in a folder that has others above it."""

    def write(name, content):
        path = tmp_path / "project" / "model" / name
        path.parent.resolve().mkdir(parents=True, exist_ok=True)
        (tmp_path / "project" / "model").mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """Writes a file and loads it."""
    return lambda name, content, **options: load(write(name, content), **options)
