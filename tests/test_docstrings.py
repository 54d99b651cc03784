"""Each public parameter is named in its docstring, and editors can complete the options."""

import inspect
import re

import pytest

import gpupipe as gp
from gpupipe.drawing.settings import OUTPUTS
from gpupipe.lab import classical, figures, inside, pictures, trees
from gpupipe.renderer.outputs import DeviceOutputs
from gpupipe.renderer.renderer import RendererOptions
from gpupipe.scene import demo

# Users are handed these, or make them through a factory. Only their methods are public.
NOT_CONSTRUCTED = {
    *(gp.Frame, gp.Frames, gp.Node, gp.Camera, gp.Cameras),
    *(gp.lab.Profile, gp.lab.Verdict, classical.Painting, trees.Cast),
}


def exported(module):
    """What `__all__` lists, or else the public names that the module itself defines."""
    if hasattr(module, "__all__"):
        return [getattr(module, name) for name in module.__all__]
    public = [value for name, value in vars(module).items() if not name.startswith("_")]
    return [value for value in public if getattr(value, "__module__", "") == module.__name__]


def public_callables():
    """Each public function and class, and each public method of those classes."""
    modules = gp, gp.shapes, gp.stages, gp.lab, classical, figures, inside, pictures, trees
    found = [demo.knot]
    for value in (value for module in modules for value in exported(module)):
        if inspect.isfunction(value):
            found.append(value)
        elif inspect.isclass(value) and not issubclass(value, BaseException):
            found.append(value)
            for name, method in inspect.getmembers(value, inspect.isroutine):
                if not name.startswith("_") and "gpupipe" in str(getattr(method, "__module__", "")):
                    found.append(method)
    return [value for value in dict.fromkeys(found) if value not in NOT_CONSTRUCTED]


def explanation(value):
    """The docstring. A class may leave what it inherits to those of its bases."""
    if inspect.isclass(value):
        return " ".join(base.__doc__ or "" for base in value.__mro__)
    return inspect.getdoc(value) or ""


@pytest.mark.parametrize("value", public_callables(), ids=lambda value: value.__qualname__)
def test_every_parameter_is_explained(value):
    named = set(re.findall(r"`\*{0,2}(\w+)[^`]*`", explanation(value)))
    public = {name for name in inspect.signature(value).parameters if not name.startswith("_")}
    assert public - {"self"} - named == set()


def test_the_options_that_an_editor_offers_are_the_renderers():
    parameters = inspect.signature(gp.Renderer).parameters.values()
    assert RendererOptions.__annotations__ == {one.name: one.annotation for one in parameters}


def test_the_device_outputs_that_an_editor_offers_are_a_frames():
    assert list(DeviceOutputs.__annotations__) == list(OUTPUTS)
