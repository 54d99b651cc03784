"""One client's controls and read-outs.

Text goes in as escaped HTML. viser's markdown is MDX, which would run a name from a file as code.
"""

from collections.abc import Callable
from html import escape

import viser

from gpupipe.drawing.settings import OUTPUTS
from gpupipe.reference.explanation import Explanation
from gpupipe.viewer.pictures import RAMP, Picture
from gpupipe.viewer.renderer import LOOKS, Choices

HINT = (
    "Drag to orbit, right-drag to pan, scroll to zoom. "
    "Click to explain a pixel, and shift-click to orbit around it."
)
_STYLE = """<style>
.gpupipe { padding: 0.3em 0.75em; font-size: 0.8em; overflow-wrap: anywhere }
.gpupipe p { margin: 0.3em 0 }
.gpupipe table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
.gpupipe td, .gpupipe th { padding: 0 0.4em 0 0; vertical-align: top }
.gpupipe-pixel :is(td, th):not(:last-child) { overflow-wrap: normal }
.gpupipe-times td { white-space: nowrap }
.gpupipe-times div { height: 0.8em; margin-top: 0.4em; background: #339af0 }
.gpupipe-error { color: #ff8787; white-space: pre-wrap }
</style>"""


class Panel:
    """The choices are the client's own: another client's panel is not affected."""

    def __init__(
        self, gui: viser.GuiApi, backends: list[str], backend: str, on_change: Callable[[], None]
    ) -> None:
        gui.add_html(_STYLE)
        self._output = gui.add_dropdown("Output", list(OUTPUTS))
        self._backend = gui.add_dropdown("Backend", backends, initial_value=backend)
        self._look = gui.add_dropdown("Shading", list(LOOKS))
        self._fuse = gui.add_checkbox(
            "Fuse stages", True, hint="Faster. Unfused, each of the four has a time of its own."
        )
        for control in (self._output, self._backend, self._look, self._fuse):
            control.on_update(lambda _: on_change())
        self._legend, self._status, self._pixel = (gui.add_html("") for _ in range(3))
        self.show_pixel(HINT)

    @property
    def choices(self) -> Choices:
        """As the controls now stand."""
        return Choices(self._output.value, self._backend.value, self._look.value, self._fuse.value)

    def say(self, text: str, kind: str = "note") -> None:
        """Put a note or an error in place of the times."""
        self._status.content = _block(kind, escape(text))

    def show_frame(self, picture: Picture, headline: str, times: dict[str, float]) -> None:
        """A frame's legend, and a bar for each of its milliseconds."""
        legend = f"<p>{escape(picture.legend)}</p>" if picture.legend else ""
        if picture.ends:
            legend += (
                f'<div style="height:0.8em;background:linear-gradient(90deg,{",".join(RAMP)})">'
                f'</div>{picture.ends[0]}<span style="float:right">{picture.ends[1]}</span>'
            )
        self._legend.content = legend and _block("legend", legend)
        longest = max(times.values()) or 1
        rows = "".join(
            f'<tr><td width="30%">{name}</td><td width="25%" align="right">{ms:.2f} ms</td>'
            f'<td><div style="width:{ms / longest:.0%}"></div></td></tr>'
            for name, ms in times.items()
        )
        self._status.content = _block("times", f"<p>{escape(headline)}</p><table>{rows}</table>")

    def show_pixel(self, story: Explanation | str) -> None:
        """An explanation, which escapes its own names, or a line in its place."""
        html = escape(story) if isinstance(story, str) else story._repr_html_()
        self._pixel.content = _block("pixel", html)


def _block(kind: str, html: str) -> str:
    return f'<div class="gpupipe gpupipe-{kind}">{html}</div>'
