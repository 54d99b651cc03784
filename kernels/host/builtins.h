// CUDA's built-ins for an ordinary C++ compiler, so that the same kernels run on a CPU.
// GPUPIPE_CPU runs a block as one thread. GPUPIPE_SIMT runs all its threads, as fibers.
#pragma once

#include <sched.h>
#include <time.h>

#include "host/launch.h"
#include "host/numbers.h"

#define __device__
#define __global__ static
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __grid_constant__

// The module's view of the thread that is running. The runtime owns it.
static thread_local const Thread* this_thread;
#define blockIdx (this_thread->block_index)
#define gridDim (this_thread->grid_size)

#ifdef GPUPIPE_SIMT
#define threadIdx (this_thread->thread_index)
#define blockDim (this_thread->block_size)

// One block runs at a time, so a static is shared by just its threads. Gathering all of them in
// one section lets the runtime fill them with rubbish before each block, as a GPU would leave them.
#ifdef __ELF__
#define __shared__ static __attribute__((section("gpupipe_shared")))
extern char __start_gpupipe_shared[] __attribute__((weak, visibility("hidden")));
extern char __stop_gpupipe_shared[] __attribute__((weak, visibility("hidden")));
#else
#define __shared__ static
static char *const __start_gpupipe_shared = nullptr, *const __stop_gpupipe_shared = nullptr;
#endif

// Every lane of the warp hands in a value, waits for the others, and gets to see all 32.
template <class T>
inline const unsigned long long* warp_exchange(T value) {
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return this_thread->exchange(bits);
}
template <class T>
inline T __shfl_sync(unsigned, T value, int lane) {
    __builtin_memcpy(&value, &warp_exchange(value)[lane & 31], sizeof value);
    return value;
}
template <class T>
inline T __shfl_xor_sync(unsigned mask, T value, int distance) {
    return __shfl_sync(mask, value, threadIdx.x ^ distance);
}
inline unsigned __ballot_sync(unsigned, bool vote) {
    const unsigned long long* votes = warp_exchange(vote);
    unsigned mask = 0;
    for (int lane = 0; lane < 32; lane++) mask |= unsigned(votes[lane]) << lane;
    return mask;
}
inline void __syncwarp() { warp_exchange(0); }
inline void __syncthreads() { this_thread->barrier(); }
#else
constexpr Index threadIdx{0, 0, 0}, blockDim{1, 1, 1};
#define __shared__  // With one thread to a block, a local variable is all that it takes.
static char *const __start_gpupipe_shared = nullptr, *const __stop_gpupipe_shared = nullptr;
inline void __syncwarp() {}
inline void __syncthreads() {}
#endif

template <class T>
BUILTIN T atomicAdd(T* address, T value) {
    return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
}
BUILTIN void atomicAdd(double* address, double value) {
    double old = *address, sum;
    do {
        sum = old + value;
    } while (
        !__atomic_compare_exchange(address, &old, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
}
template <class T>
BUILTIN T atomicExch(T* address, T value) {
    return __atomic_exchange_n(address, value, __ATOMIC_RELAXED);
}
template <class T>
BUILTIN T atomicMin(T* address, T value) {
    T old = __atomic_load_n(address, __ATOMIC_RELAXED);
    while (value < old && !__atomic_compare_exchange_n(address, &old, value, true, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED)) {
    }
    return old;
}

// A block never runs on two cores at once, so within one, plain code is already atomic.
template <class T>
BUILTIN T atomicAdd_block(T* address, T value) {
    T old = *address;
    *address = old + value;
    return old;
}
template <class T>
BUILTIN T atomicCAS_block(T* address, T expected, T value) {
    T old = *address;
    if (old == expected) *address = value;
    return old;
}
#undef BUILTIN

#define EXPORT_KERNEL(name)                                                       \
    extern "C" __attribute__((visibility("default"))) const Kernel name##_kernel; \
    const Kernel name##_kernel = {[](const Thread* thread, void** arguments) {    \
                                      this_thread = thread;                       \
                                      call_kernel(name, arguments);               \
                                  },                                              \
                                  __start_gpupipe_shared, __stop_gpupipe_shared};
