// CUDA's built-ins for an ordinary C++ compiler, so that the same kernels run on a CPU.
// A block runs as one thread.
#pragma once

#define GPUPIPE_CPU

#include <sched.h>
#include <time.h>

#include "cpu/launch.h"
#include "cpu/numbers.h"

#define __device__
#define __global__ static
#ifdef __OPTIMIZE__
#define __forceinline__ inline __attribute__((always_inline))
#else
#define __forceinline__ inline  // Or the sanitizers' builds take minutes each.
#endif
#define OUT_OF_LINE inline __attribute__((noinline, flatten))
#define __launch_bounds__(...)
#define __grid_constant__

// The module's view of the thread that is running. The runtime owns it.
static thread_local const Thread* this_thread;
#define blockIdx (this_thread->block_index)
#define gridDim (this_thread->grid_size)

// Marked `const`, so that a kernel asks once, and not after each of its stores.
__attribute__((const, noinline, cold)) static unsigned grid_row() { return blockIdx.y; }

constexpr Dim3 threadIdx{0, 0, 0}, blockDim{1, 1, 1};
#define __shared__  // With one thread to a block, a local variable is all that it takes.
inline void __syncwarp() {}
inline void __syncthreads() {}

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
        this_thread = thread;                                                     \
        call_kernel(name, arguments);                                             \
    }};
