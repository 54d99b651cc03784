"""`gpupipe doctor`."""

from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import typer

from gpupipe.errors import Error
from gpupipe.renderer.engines import BACKENDS
from gpupipe.renderer.renderer import Renderer
from gpupipe.scene import shapes
from gpupipe.scene.graph import Scene


def doctor(
    arch: Annotated[
        str | None,
        typer.Option(help="Compile every kernel for a GPU such as sm_90, and list what it needs."),
    ] = None,
) -> None:
    """Say which backends work here, and why the others don't."""
    from gpupipe.devices.cache import folder

    if arch is not None:
        _list_kernels(arch)
        return
    scene = Scene()
    scene.add(shapes.box())
    for backend in BACKENDS:
        try:
            renderer = Renderer((32, 32), backend, outputs="color")
            renderer.render(scene)
        except Error as error:
            print(f"{backend:<6} no   {error}")
        else:
            print(f"{backend:<6} yes  {renderer.hardware}")
    print(f"Compiled kernels are kept in {folder()}")


def _list_kernels(arch: str) -> None:
    from gpupipe.devices import nvrtc
    from gpupipe.devices.sources import all_modules

    modules = all_modules()
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda module: nvrtc.compile(module, arch), modules))
    print(f"{'kernel':<22}{'registers':>10}{'spilled':>9}{'stack':>7}{'shared':>8}  file, features")
    for module, compiled in zip(modules, results, strict=True):
        for kernel in module.kernels:
            use = compiled.usage[kernel]
            print(
                f"{kernel:<22}{use.registers:>10}{use.spilled_bytes:>9}{use.stack_bytes:>7}"
                f"{use.shared_bytes:>8}  {module}"
            )
    print(f"NVRTC {'.'.join(map(str, nvrtc.version()))} for {arch}. Sizes are in bytes.")
