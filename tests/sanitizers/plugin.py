"""A pytest plugin that builds cpu and simt under AddressSanitizer and UndefinedBehaviorSanitizer.

scripts/sanitize.sh loads it, together with the sanitizers' runtime. Any test can run that way.
"""

import ctypes
import math
import weakref

import numpy as np

from gpupipe.devices import cxx
from gpupipe.devices.host import HostDevice, SimtDevice
from gpupipe.scene.arrays import to_host

OPTIONS = (
    # A float that is too large for an integer is undefined too, and CUDA and x86 differ on it.
    *("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"),
    # AddressSanitizer notices what these would, and they double the time that compiling takes.
    *("-fno-sanitize=null,pointer-overflow,object-size", "-O0", "-g1"),
    "-U__ELF__",  # Then each __shared__ variable is a plain static, and gets its own red zones.
)

# Lets `run_with_exact_shared_memory` put its own block in place of the runtime's 48 KB.
OWN_SHARED_MEMORY = """
extern "C" { __attribute__((visibility("default"))) void* exact_shared_memory; }
#define call_kernel(...) \\
    const_cast<Thread*>(thread)->dynamic_shared = exact_shared_memory, call_kernel(__VA_ARGS__)
"""

libc = ctypes.CDLL(None)  # Its malloc is AddressSanitizer's.
library, run_on_simt = cxx.Compiler.library, SimtDevice._call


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


def library_with_own_shared_memory(compiler, module, target, footer=""):
    return library(compiler, module, target, OWN_SHARED_MEMORY * (target == "simt") + footer)


def run_with_exact_shared_memory(device, run, table, launches):
    for index, launch in enumerate(launches):
        memory, module = guarded(launch.shared_bytes), device._modules[launch.module]
        ctypes.c_void_p.in_dll(module, "exact_shared_memory").value = memory.ctypes.data
        run_on_simt(device, run, [table[index]], [launch])


def install():
    """From here on, the host devices are the sanitized ones."""
    assert hasattr(libc, "__asan_init"), "run this through scripts/sanitize.sh"
    cxx._TARGETS["cpu"] = ("-DGPUPIPE_CPU", *cxx._NATIVE, *OPTIONS)
    cxx._TARGETS["simt"] = ("-DGPUPIPE_SIMT", "-DSTACK_KB=512", *OPTIONS)
    cxx.Compiler.library = library_with_own_shared_memory
    HostDevice.new_array, HostDevice.borrow = new_array, borrow
    SimtDevice._call = run_with_exact_shared_memory


def pytest_configure():
    install()
