"""One of gpupipe's own backends, as the harness sees it."""

import dataclasses
import importlib
from typing import Any

import gpupipe as gp
from gpupipe.bench.workloads.workload import Pose, Workload
from gpupipe.common.arrays import Array, Size


class Backend:
    """Draws a workload as a user's program would. `options` go to `gp.Renderer`."""

    def __init__(self, name: str, workload: Workload, size: Size, **options: Any) -> None:
        options = {**workload.options, **options}
        self.renderer = gp.Renderer(size=size, backend=name, outputs=("color",), **options)
        self.hardware: str = self.renderer.hardware
        if name == "cuda":  # A simulation on the GPU would leave its poses there.
            cupy = array_module(on_gpu=True)
            poses = [Pose(*map(cupy.asarray, pose)) for pose in workload.poses]
            workload = dataclasses.replace(workload, poses=poses)
        self._workload = workload

    def aim(self, frame: int) -> None:
        self._number, self._camera = frame, self._workload.camera(frame)

    def draw(self) -> None:
        self._workload.move(self._number)
        self.frame = self.renderer.render(self._workload.scene, self._camera)

    def parts(self) -> dict[str, float]:
        return {**self.frame.timings, "device": self.frame.device_ms}

    def picture(self) -> Array:
        return self.frame.color

    def close(self) -> None:
        vars(self).clear()


def array_module(on_gpu: bool) -> Any:
    """CuPy or NumPy."""
    return importlib.import_module("cupy" if on_gpu else "numpy")
