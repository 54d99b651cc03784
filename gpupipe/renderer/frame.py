"""A rendered frame."""

from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING

from gpupipe.common.arrays import Array
from gpupipe.errors import OutputError
from gpupipe.formats.writers.png import encode_png
from gpupipe.formats.writers.saving import save_output
from gpupipe.renderer.outputs import Outputs

if TYPE_CHECKING:
    from gpupipe.reference.explanation import Explanation
    from gpupipe.renderer.inspector import FrameInspector


class Frame(Outputs):
    """The outputs of one render. A frame owns its data: no later render changes it."""

    def __getitem__(self, output: str) -> Array:
        return self._download(output)

    def explain(self, x: int, y: int) -> "Explanation":
        """Every fragment that reached the pixel in column `x` and row `y`, and its fate."""
        return self.inspector().explain(x, y)

    def inspector(self) -> "FrameInspector":
        """The means to go over this frame again, step by step. Its scene must be unedited."""
        source = self._source_of(0)
        if source is None:
            raise OutputError(
                "a frame that is ray-traced, or has stages of your own, cannot be inspected: "
                "draw the scene with gp.Renderer"
            )
        if source.camera.distortion:
            raise OutputError(
                "a frame with lens distortion cannot be inspected: leave the distortion out"
            )
        source.check_unedited()
        return self._inspector

    def save(self, path: str | PathLike[str], output: str = "color") -> None:
        """Write `output` to `path`: any as .npy or .exr, and `color` as PNG, JPEG and so on."""
        save_output(self[output], path, output)

    def _repr_png_(self) -> bytes | None:
        """How a notebook shows a frame."""
        if "color" not in self.outputs:
            return None
        return encode_png(self.color)

    def __repr__(self) -> str:
        height, width = next(iter(self._result.arrays.values())).shape[:2]
        return f"Frame({width}x{height}, {', '.join(self.outputs)}, from {self.backend})"

    @cached_property
    def _inspector(self) -> "FrameInspector":
        from gpupipe.renderer.inspector import FrameInspector  # Few frames need it.

        source = self._source_of(0)
        assert source is not None
        return FrameInspector(source, self.backend)
