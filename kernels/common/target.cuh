// What differs between a GPU and a CPU, for the kernels that run on both: culling, preparing,
// sorting and ray tracing. On a CPU, a thread is a whole warp and block by itself.
#pragma once

#ifdef __CUDACC__
#define KERNEL extern "C" __global__
#define OFFSET_OF(Type, field) __INTADDR__(&((Type*)0)->field)  // NVRTC 13.0 has no offsetof.
#else
#include "cpu/builtins.h"
#define KERNEL __global__ __attribute__((flatten))  // Inline everything, as NVRTC does.
#define OFFSET_OF __builtin_offsetof
#endif
#define DEVICE __device__ __forceinline__
// A struct that a kernel reads where it lies, in constant memory, and never copies.
#define CONSTANT const __grid_constant__

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

// What older GPUs lack.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#undef __grid_constant__
#define __grid_constant__  // A parameter whose address is taken is then copied: slower, but right.
#endif
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
DEVICE double atomicAdd(double* address, double value) {
    u64* word = reinterpret_cast<u64*>(address);
    u64 seen = *word;
    for (;;) {
        const u64 sum = __double_as_longlong(__longlong_as_double(seen) + value);
        const u64 found = atomicCAS(word, seen, sum);
        if (found == seen) return __longlong_as_double(seen);
        seen = found;
    }
}
#define atomicAdd_block atomicAdd
#define atomicCAS_block atomicCAS
#endif

#ifdef GPUPIPE_CPU
constexpr int WARP_SIZE = 1;
#else
constexpr int WARP_SIZE = 32;
#endif

#ifdef __CUDACC__
#define VECTORIZE
#define NO_UNROLL _Pragma("unroll 1")
#define UNROLL _Pragma("unroll")
#elif defined(__clang__)
#define NO_UNROLL
#define VECTORIZE _Pragma("clang loop vectorize(assume_safety) unroll(disable)")
#define UNROLL _Pragma("unroll")
#else
#define NO_UNROLL
#define VECTORIZE _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#define UNROLL _Pragma("GCC unroll 16")
#endif

DEVICE int lane_index() { return threadIdx.x % WARP_SIZE; }
DEVICE int warp_index() { return threadIdx.x / WARP_SIZE; }
DEVICE int warps_per_block() { return blockDim.x / WARP_SIZE; }

// The items that one worker takes, for a range-based `for`.
struct Share {
    u32 item, last, step;
    DEVICE Share begin() const { return *this; }
    DEVICE u32 end() const { return last; }
    DEVICE bool operator!=(u32 stop) const { return item < stop; }
    DEVICE u32 operator*() const { return item; }
    DEVICE void operator++() { item += step; }
};

// All lanes of a warp must call the warp operations together.
#ifdef GPUPIPE_CPU
DEVICE u32 warp_ballot(bool vote) { return vote; }
template <class T>
DEVICE T warp_broadcast(T value, int) {
    return value;
}
template <class T, class Combine>
DEVICE T warp_reduce(T value, Combine) {
    return value;
}
// A core wants neighbouring items, for its caches.
DEVICE Share share(u32 count, u32 worker, u32 workers) {
    return {u32(u64(count) * worker / workers), u32(u64(count) * (worker + 1) / workers), 1};
}
#else
DEVICE u32 warp_ballot(bool vote) { return __ballot_sync(~0u, vote); }
template <class T>
DEVICE T warp_broadcast(T value, int lane) {
    return __shfl_sync(~0u, value, lane);
}
template <class T, class Combine>
DEVICE T warp_reduce(T value, Combine combine) {
    for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2) {
        value = combine(value, __shfl_xor_sync(~0u, value, distance));
    }
    return value;
}
// A GPU wants neighbouring items in neighbouring threads, so that their loads coalesce.
DEVICE Share share(u32 count, u32 worker, u32 workers) { return {worker, count, workers}; }
#endif

// The block's dynamic shared memory, whose size the launch gives.
template <class T>
DEVICE T* dynamic_shared() {
#ifdef __CUDACC__
    extern __shared__ __align__(16) u8 dynamic_bytes[];
    return reinterpret_cast<T*>(dynamic_bytes);
#else
    return static_cast<T*>(this_thread->dynamic_shared);
#endif
}

// Asks for memory that will soon be read. A GPU has other warps to run while it waits.
DEVICE void prefetch(const void* address, int bytes = 1) {
#ifdef GPUPIPE_CPU
    for (int i = 0; i < bytes; i += 64) __builtin_prefetch(static_cast<const char*>(address) + i);
#endif
}

// A pointer that came out of a struct. Knowing that it is not to shared memory speeds up loads.
template <class T>
DEVICE const T* in_global(const T* pointer) {
#ifdef __CUDACC__
    __builtin_assume(__isGlobal(pointer));
#endif
    return pointer;
}

DEVICE u64 nanoseconds() {
#ifdef __CUDACC__
    u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
#else
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
#endif
}
