// The few operations on single numbers that each target does in its own way.
#pragma once

#include "common/target.cuh"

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

DEVICE float float_of_u16(u32 x) {
#ifdef GPUPIPE_CPU
    return float(int(x));
#else
    return __uint_as_float(x | 0x4B000000) - 8388608.0f;  // Converting is slow; adding is not.
#endif
}

// Of 16 bits. A CPU's own instruction for it may not vectorise.
DEVICE int count_bits(u32 x) {
#ifdef GPUPIPE_CPU
    x -= x >> 1 & 0x5555, x = (x & 0x3333) + (x >> 2 & 0x3333), x = (x + (x >> 4)) & 0x0F0F;
    return (x + (x >> 8)) & 31;
#else
    return __popc(x);
#endif
}

// `first ? a : b`. GCC does not vectorise that if `first` is the same in every lane.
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
DEVICE float fast_pow(float x, float power) {
#ifdef __CUDACC__
    asm("lg2.approx.ftz.f32 %0, %0; mul.f32 %0, %0, %1; ex2.approx.ftz.f32 %0, %0;"
        : "+f"(x)
        : "f"(power));
    return x;
#else
    // libm's would not vectorise. Split x into 2^e · (1 + f), with 1 + f from √½ to √2 ...
    int e = int(__float_as_uint(x) - 0x3F3504F3) >> 23;
    float f = __uint_as_float(__float_as_uint(x) - (u32(e) << 23)) - 1;
    float log =
        mad(mad(mad(mad(mad(-0.20228926f, f, 0.31689819f), f, -0.36692577f), f, 0.47992557f), f,
                -0.72119575f),
            f, 1.44270044f);
    float y = max(mad(log, f, float(e)) * power, -100.0f);
    // ... and 2^y into 2^whole · 2^g, with g from −½ to ½. Both polynomials are Chebyshev fits.
    float whole = __builtin_rintf(y), g = y - whole;
    float rest = mad(mad(mad(mad(0.0096663685f, g, 0.05592198f), g, 0.24022349f), g, 0.69312105f),
                     g, 1.00000000f);
    return __uint_as_float(__float_as_uint(rest) + (u32(int(whole)) << 23));
#endif
}
