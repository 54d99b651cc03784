"""A pytest plugin that builds all C++ under AddressSanitizer and UndefinedBehaviorSanitizer.

scripts/sanitize.sh loads it, together with the sanitizers' runtime. Any test can run that way.
"""

import ctypes
import math
import weakref

import numpy as np

from gpupipe.common.arrays import to_host
from gpupipe.devices import cxx
from gpupipe.devices.host import CpuDevice

OPTIONS = (
    # A float that is too large for an integer is undefined too, and CUDA and x86 differ on it.
    *("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"),
    # AddressSanitizer notices what these would, and they double the time that compiling takes.
    *("-fno-sanitize=null,pointer-overflow,object-size", "-O0", "-g1"),
)

libc = ctypes.CDLL(None)  # Its malloc is AddressSanitizer's.


def guarded(nbytes):
    """Rubbish, as on a GPU, with a red zone just before its first byte and just after its last."""
    address = ctypes.c_void_p()
    if libc.posix_memalign(ctypes.byref(address), 256, ctypes.c_size_t(nbytes)):
        raise MemoryError
    memory = (ctypes.c_uint8 * nbytes).from_address(address.value)
    weakref.finalize(memory, libc.free, address).atexit = False
    array = np.frombuffer(memory, np.uint8)
    array.fill(0xA5)
    return array


def new_array(device, shape, dtype):
    memory = guarded(math.prod(shape) * np.dtype(dtype).itemsize)
    return memory.view(dtype).reshape(shape), memory.ctypes.data


def borrow(device, array, dtype):
    return device.upload(np.ascontiguousarray(to_host(array), dtype))


def install():
    """From here on, cpu's kernels and simt's machine are the sanitized ones."""
    assert hasattr(libc, "__asan_init"), "run this through scripts/sanitize.sh"
    cxx._TUNING = (*cxx._NATIVE, *OPTIONS)
    CpuDevice.new_array, CpuDevice.borrow = new_array, borrow


def pytest_configure():
    install()
