import pytest


@pytest.fixture(scope="session")
def opengl():
    """The OpenGL peer's module, where a context can be made."""
    moderngl = pytest.importorskip("moderngl")
    try:
        moderngl.create_context(330, standalone=True, backend="egl").release()
    except Exception as error:
        pytest.skip(f"no OpenGL through EGL: {error}")
    from gpupipe.bench.peers import opengl

    return opengl
