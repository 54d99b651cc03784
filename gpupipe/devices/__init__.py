"""Where kernels run: a GPU (cuda), the CPU's cores (cpu), or a simulated GPU (simt)."""

import ctypes
import sys

from gpupipe.devices.base import Device


def open_device(
    backend: str, threads: int | None = None, memory_limit: int | None = None
) -> Device:
    """A device for this backend, or a BackendError that says why there is none."""
    device: Device
    if backend == "cuda":
        from gpupipe.devices.cuda import CudaDevice

        device = CudaDevice()
    else:
        from gpupipe.devices.host import CpuDevice, SimtDevice

        device = CpuDevice(threads) if backend == "cpu" else SimtDevice()
    device.memory.limit = memory_limit
    return device


def has_nvidia_driver() -> bool:
    """Whether the CUDA driver's library loads."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
