"""The ray tracer's public face."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gpupipe.common.arrays import Size, number
from gpupipe.drawing.settings import Settings
from gpupipe.errors import ArgumentError, BackendError
from gpupipe.renderer.renderer import Renderer, options_in

if TYPE_CHECKING:
    from gpupipe.raytrace.engine import RayEngine


class RayTracer(Renderer):
    """Renders the same scenes as `Renderer`, into the same frames, by following rays.

    Polished `PBR` materials reflect the scene, and those with `transmission` and an `ior` refract
    it. A ray stops after `bounces` of these, or once no more than `min_energy` of its light would
    reach the pixel. With `shadows=True` every light casts them, with None only the lights that ask
    to, and with False none. Each of a pixel's `samples` is a ray of its own.
    """

    _rasterizes = False

    def __init__(
        self,
        size: Size = (1920, 1080),
        backend: str = "auto",
        samples: int = 1,
        background: Any = (0, 0, 0, 0),
        outputs: str | Iterable[str] = ("color", "depth"),
        *,
        bounces: int = 8,
        shadows: bool | None = True,
        min_energy: float = 0.001,
        exposure: float = 1.0,
        tone_mapping: str | None = None,
        threads: int | None = None,
    ) -> None:
        options = options_in(locals())
        # Imported only now, which keeps `import gpupipe` quick.
        from gpupipe.devices.layouts import CONSTANTS
        from gpupipe.raytrace.engine import RayRules

        most = CONSTANTS["MAX_BOUNCES"]
        if not (isinstance(bounces, int | np.integer) and 0 <= bounces <= most):
            raise ArgumentError(f"bounces must be a whole number from 0 to {most}, not {bounces!r}")
        if not isinstance(shadows, bool | None):
            raise ArgumentError(f"shadows must be True, False or None, not {shadows!r}")
        self._rules = RayRules(int(bounces), shadows, number(min_energy, "min_energy", 0, 1 - 1e-6))
        super().__init__(**{name: options[name] for name in options.keys() - RayRules._fields})
        self._options = options

    def _open_engine(self, backend: str, settings: Settings, threads: int | None) -> "RayEngine":
        from gpupipe.devices import open_device
        from gpupipe.raytrace.engine import RayEngine

        if settings.background.depth is not None:
            raise ArgumentError(
                "the ray tracer cannot draw into an earlier frame, whose surfaces rays would miss: "
                "give background=frame.color, or put everything in one scene"
            )
        if backend == "numpy":
            raise BackendError(
                "the ray tracer is written as kernels, which the numpy backend cannot run: "
                "use cuda, cpu or simt (`gpupipe doctor` says what each needs)"
            )
        return RayEngine(
            open_device(backend, threads), replace(settings, supersample=True), self._rules
        )
