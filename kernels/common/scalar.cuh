// The few operations on single numbers that each target does in its own way.
#pragma once

#include "common/target.cuh"

// Types with a capital are a thread's own values: those of one vertex, triangle or fragment. They
// are the plain types. The capital lets cpu/mathematics.h compile the same code for SIMD vectors,
// where `if` cannot go two ways at once: hence `select` for `?:`, and `any` around a condition.
typedef bool Mask;
typedef int Int;
typedef u32 UInt;
typedef uint2 UInt2;
typedef float Float;
typedef float2 Float2;
typedef float3 Float3;
typedef float4 Float4;

constexpr float FLOAT_MAX = 3.40282347e38f;
constexpr float PI = 3.14159265f;

DEVICE bool any(bool condition) { return condition; }

template <class T>
DEVICE T gather(const T* values, u32 index) {
    return in_global(values)[index];
}
DEVICE float3 gather_three(const float* values, u32 first) {
    return *reinterpret_cast<const float3*>(in_global(values) + first);
}
// Two that most likely lie side by side.
DEVICE void gather_two(const uint2* values, u32 first, u32 second, uint2& a, uint2& b) {
    a = gather(values, first);
    b = gather(values, second);
}
// From a table of 32 numbers.
template <class T>
DEVICE T look_up(const T* table, int index) {
    return table[index];
}

// A NaN gives `low`.
DEVICE float clamp(float x, float low, float high) {
#ifdef __CUDACC__
    return fminf(fmaxf(x, low), high);
#else
    x = x > low ? x : low;
    return x < high ? x : high;
#endif
}

DEVICE float saturate(float x) {
#ifdef __CUDACC__
    return __saturatef(x);  // Most instructions can do this for free.
#else
    return clamp(x, 0, 1);
#endif
}

// Converting is slow on a GPU, and adding is not.
DEVICE float float_of_u16(u32 x) { return __uint_as_float(x | 0x4B000000) - 8388608.0f; }

template <class T>
DEVICE T select(bool first, T a, T b) {
    return first ? a : b;
}
// GCC does not vectorise `?:` in a user's shader if `first` is the same for every fragment.
DEVICE float select(bool first, float a, float b) {
#ifdef GPUPIPE_CPU
    u32 mask = -u32(first);
    return __uint_as_float((__float_as_uint(a) & mask) | (__float_as_uint(b) & ~mask));
#else
    return first ? a : b;
#endif
}

// 1/x and 1/√x, to within two units in the last place, for x that is not tiny.
DEVICE float fast_inverse(float x) {
#ifdef __CUDACC__
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return 1 / x;
#endif
}
DEVICE float fast_rsqrt(float x) {
#ifdef __CUDACC__
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return 1 / sqrtf(x);
#endif
}

// a·b + c, fused if the hardware can. The compilers are told never to fuse by themselves, so plain
// `a * b + c` rounds alike on every backend. Use this only where the last bit decides nothing.
DEVICE float mad(float a, float b, float c) {
#if defined(__CUDACC__)
    return fmaf(a, b, c);
#elif defined(__FMA__) || defined(__aarch64__)
    return __builtin_fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

// x^power, to about five digits, for x ≥ 0 and results up to 1.
#ifdef __CUDACC__
DEVICE float fast_pow(float x, float power) {
    asm("lg2.approx.ftz.f32 %0, %0; mul.f32 %0, %0, %1; ex2.approx.ftz.f32 %0, %0;"
        : "+f"(x)
        : "f"(power));
    return x;
}
#else
#include "cpu/pow.h"
#endif

// The curved part of sRGB, scaled to 255.
DEVICE float srgb_curve(float x) { return mad(fast_pow(x, 1 / 2.4f), 255 * 1.055f, 255 * -0.055f); }
