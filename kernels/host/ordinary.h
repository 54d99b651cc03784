// The built-ins of ordinary CUDA, for users' kernels in simt's checked mode (checked.cpp).
#pragma once

#include "host/checked.h"
#include "host/numbers.h"

#define __global__ __attribute__((flatten))  // See `checked_library` in gpupipe/devices/cxx.py.
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ thread_local  // Blocks run one at a time, on one thread of the system's.

#define threadIdx (simt_place.thread_index)
#define blockIdx (simt_place.block_index)
#define blockDim (simt_place.block_size)
#define gridDim (simt_place.grid_size)
constexpr int warpSize = 32;
typedef __SIZE_TYPE__ size_t;
extern "C" int printf(const char*, ...);

// These tell the runtime themselves what they touch, and from which of the user's lines.
#define UNWATCHED __attribute__((no_sanitize("thread", "undefined"), noinline)) inline

// clang-format off
#define VECTORS(name, T)                                                                  \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                    \
    struct name##3 { T x, y, z; };                                                        \
    struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };                              \
    BUILTIN name##2 make_##name##2(T x, T y) { return {x, y}; }                           \
    BUILTIN name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                   \
    BUILTIN name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTORS(int, int) VECTORS(uint, unsigned) VECTORS(short, short) VECTORS(ushort, unsigned short)
VECTORS(char, signed char) VECTORS(uchar, unsigned char)

#define OVERLOADS(name)                                             \
    BUILTIN float name(float x) { return __builtin_##name##f(x); } \
    template <class T> BUILTIN double name(T x) { return __builtin_##name(x); }
OVERLOADS(floor) OVERLOADS(ceil) OVERLOADS(round) OVERLOADS(rint) OVERLOADS(exp) OVERLOADS(log)
OVERLOADS(sin) OVERLOADS(cos) OVERLOADS(tan)

template <class A, class B> BUILTIN auto min(A a, B b) { return min<decltype(a + b)>(a, b); }
template <class A, class B> BUILTIN auto max(A a, B b) { return max<decltype(a + b)>(a, b); }
template <class A, class B> BUILTIN auto fmin(A a, B b) { return min(a, b); }
template <class A, class B> BUILTIN auto fmax(A a, B b) { return max(a, b); }
template <class A, class B> BUILTIN double pow(A a, B b) { return __builtin_pow(a, b); }
template <class T> BUILTIN T abs(T x) { return x < 0 ? -x : x; }
template <class T> BUILTIN bool isnan(T x) { return __builtin_isnan(x); }
template <class T> BUILTIN bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> BUILTIN T __ldg(const T* address) { return *address; }
// clang-format on
BUILTIN float pow(float x, float y) { return powf(x, y); }
BUILTIN long long llabs(long long x) { return abs(x); }
BUILTIN float rintf(float x) { return __builtin_rintf(x); }
BUILTIN float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
BUILTIN float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
BUILTIN float __fdividef(float a, float b) { return a / b; }
BUILTIN float __powf(float x, float y) { return powf(x, y); }
BUILTIN float __expf(float x) { return expf(x); }
BUILTIN float __logf(float x) { return logf(x); }
BUILTIN float __sinf(float x) { return sinf(x); }
BUILTIN float __cosf(float x) { return cosf(x); }
BUILTIN int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
BUILTIN float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
BUILTIN int __ffs(int x) { return __builtin_ffs(x); }

#define ATOMIC_OF(T, name, touch, result)              \
    UNWATCHED T name(T* address, T value) {            \
        simt_touch(address, sizeof(T), touch, CALLER); \
        T old = *address;                              \
        *address = result;                             \
        return old;                                    \
    }
#define WORD_ATOMICS(...) ATOMIC_OF(int, __VA_ARGS__) ATOMIC_OF(unsigned, __VA_ARGS__)
#define ATOMICS(...) WORD_ATOMICS(__VA_ARGS__) ATOMIC_OF(unsigned long long, __VA_ARGS__)
// The types are CUDA's: there is no atomicMin for floats here, since there is none on a GPU.
ATOMICS(atomicAdd, ATOMIC, old + value)
ATOMIC_OF(float, atomicAdd, ATOMIC, old + value)
ATOMIC_OF(double, atomicAdd, ATOMIC, old + value)
WORD_ATOMICS(atomicSub, ATOMIC, old - value)
ATOMICS(atomicExch, ATOMIC, value)
ATOMIC_OF(float, atomicExch, ATOMIC, value)
ATOMICS(atomicMin, MONOTONIC, value < old ? value : old)
ATOMIC_OF(long long, atomicMin, MONOTONIC, value < old ? value : old)
ATOMICS(atomicMax, MONOTONIC, value > old ? value : old)
ATOMIC_OF(long long, atomicMax, MONOTONIC, value > old ? value : old)
ATOMICS(atomicAnd, ATOMIC, (old & value))
ATOMICS(atomicOr, ATOMIC, old | value)
ATOMICS(atomicXor, ATOMIC, old ^ value)
ATOMIC_OF(unsigned, atomicInc, ATOMIC, old >= value ? 0 : old + 1)
ATOMIC_OF(unsigned, atomicDec, ATOMIC, old == 0 || old > value ? value : old - 1)
#define COMPARE_AND_SWAP(T)                                 \
    UNWATCHED T atomicCAS(T* address, T compare, T value) { \
        simt_touch(address, sizeof(T), MONOTONIC, CALLER);  \
        T old = *address;                                   \
        if (old == compare) *address = value;               \
        return old;                                         \
    }
COMPARE_AND_SWAP(int)
COMPARE_AND_SWAP(unsigned)
COMPARE_AND_SWAP(unsigned long long)

UNWATCHED void __syncthreads() { simt_barrier(false, CALLER); }
UNWATCHED int __syncthreads_count(int vote) { return simt_barrier(vote, CALLER); }
UNWATCHED int __syncthreads_or(int vote) { return simt_barrier(vote, CALLER) != 0; }
UNWATCHED int __syncthreads_and(int vote) { return simt_barrier(!vote, CALLER) == 0; }

UNWATCHED void __syncwarp(unsigned mask = ~0u) { simt_warp(SYNCWARP, mask, 0, 0, CALLER); }
UNWATCHED unsigned __activemask() { return simt_warp(ACTIVEMASK, 0, 1, 0, CALLER); }
UNWATCHED unsigned __ballot_sync(unsigned mask, int vote) {
    return simt_warp(BALLOT, mask, vote, 0, CALLER);
}
UNWATCHED int __any_sync(unsigned mask, int vote) {
    return simt_warp(BALLOT, mask, vote, 0, CALLER) != 0;
}
UNWATCHED int __all_sync(unsigned mask, int vote) {
    return simt_warp(BALLOT, mask, !vote, 0, CALLER) == 0;
}

template <class T>
UNWATCHED unsigned long long simt_bits(T value) {
    static_assert(sizeof value <= 8, "warp functions take one number at a time");
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return bits;
}
template <class T>
UNWATCHED unsigned __match_any_sync(unsigned mask, T value) {
    return simt_warp(MATCH, mask, simt_bits(value), 0, CALLER);
}

// A warp splits into segments of `width` lanes. `source` is a place in the lane's own segment; a
// lane whose source lies outside it keeps its value.
#define SHUFFLE_OF(name, source)                                                               \
    template <class T>                                                                         \
    UNWATCHED T name(unsigned mask, T value, int n, int width = 32) {                          \
        int lane = (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32; \
        int own = lane % width, from = lane - own + (source);                                  \
        auto bits = simt_warp(SHUFFLE, mask, simt_bits(value),                                 \
                              unsigned(source) < unsigned(width) ? from : lane, CALLER);       \
        __builtin_memcpy(&value, &bits, sizeof value);                                         \
        return value;                                                                          \
    }
SHUFFLE_OF(__shfl_sync, (n & (width - 1)))
SHUFFLE_OF(__shfl_up_sync, own - n)
SHUFFLE_OF(__shfl_down_sync, own + n)
SHUFFLE_OF(__shfl_xor_sync, own ^ n)

static __shared__ char simt_shared_anchor;
EXPORTED void* simt_touch_shared() { return &simt_shared_anchor; }

#define EXPORT_CHECKED(name) \
    EXPORTED void simt_run_##name(void** arguments) { call_kernel(name, arguments); }
