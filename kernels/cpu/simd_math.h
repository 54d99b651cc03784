// CUDA's arithmetic, and that of common/scalar.cuh, for SIMD vectors.
#pragma once

#include "cpu/memory.h"

DEVICE UInts __float_as_uint(Floats x) { return UInts::of(x); }
DEVICE Floats __uint_as_float(UInts x) { return Floats::of(x); }
DEVICE Floats select(SimdMask first, float a, float b) {
    return select(first, Floats(a), Floats(b));
}
DEVICE Floats fabsf(Floats x) { return __uint_as_float(__float_as_uint(x) & 0x7FFFFFFF); }
DEVICE Floats clamp(Floats x, Floats low, Floats high) { return min(high, max(low, x)); }
DEVICE Floats saturate(Floats x) { return clamp(x, 0, 1); }
DEVICE Floats float_of_u16(UInts x) { return Floats(Ints(x)); }
DEVICE Floats fast_inverse(Floats x) { return 1 / x; }

#ifdef X86
#if SIMD_WIDTH == 16
#define ROUND _mm512_roundscale_ps
#define ROUGH_RSQRT _mm512_rsqrt14_ps
#else
#define ROUND _mm256_round_ps
#define ROUGH_RSQRT _mm256_rsqrt_ps
#endif
DEVICE Floats mad(Floats a, Floats b, Floats c) {
    return Floats::of(X86(fmadd_ps)(a.native, b.native, c.native));
}
DEVICE Floats sqrtf(Floats x) { return Floats::of(X86(sqrt_ps)(x.native)); }
DEVICE Floats floorf(Floats x) { return Floats::of(ROUND(x.native, _MM_FROUND_FLOOR)); }
DEVICE Floats rintf(Floats x) { return Floats::of(ROUND(x.native, _MM_FROUND_NINT)); }
DEVICE Ints __float2int_rn(Floats x) { return Ints::of(X86(cvtps_epi32)(x.native)); }
DEVICE Floats rough_rsqrt(Floats x) { return Floats::of(ROUGH_RSQRT(x.native)); }
DEVICE Floats fast_rsqrt(Floats x) {  // One step of Newton's method.
    const Floats rough = rough_rsqrt(x);
    return mad(mad(min(x, FLOAT_MAX) * rough, rough, -1), rough * -0.5f, rough);
}
#else
#define LANE_BY_LANE(Result, name)                                   \
    DEVICE Result name(Floats x) {                                   \
        return each_lane<Result>([&](int i) { return name(x[i]); }); \
    }
LANE_BY_LANE(Floats, sqrtf)
LANE_BY_LANE(Floats, floorf)
LANE_BY_LANE(Floats, rintf)
LANE_BY_LANE(Floats, fast_rsqrt)
LANE_BY_LANE(Ints, __float2int_rn)
DEVICE Floats rough_rsqrt(Floats x) { return fast_rsqrt(x); }
DEVICE Floats mad(Floats a, Floats b, Floats c) {
    return each_lane<Floats>([&](int i) { return mad(a[i], b[i], c[i]); });
}
#endif

// A Chebyshev fit in x^(1/4), right to 1/40 of a byte, in a third of fast_pow's time.
DEVICE Floats srgb_curve(Floats x) {
    const Floats root = sqrtf(x);
    const Floats even = mad(x, 19.50559f, mad(root, 283.58285f, -16.59573f));
    return mad(mad(x, -82.47508f, root * 50.98817f), rough_rsqrt(root), even);
}

// The edge functions of a large triangle: whole numbers under 2^53, which doubles hold exactly.
// Unlike 64-bit integers, they can be converted to floats a vector at a time on any CPU.
struct Doubles {
    typedef double Half __attribute__((vector_size(4 * SIMD_WIDTH)));
    typedef float HalfFloats __attribute__((vector_size(2 * SIMD_WIDTH)));
    typedef int HalfInts __attribute__((vector_size(2 * SIMD_WIDTH)));
    Half low, high;

    Doubles() = default;
    DEVICE Doubles(Half low, Half high) : low(low), high(high) {}
    DEVICE Doubles(i64 value) : low(double(value) - Half{}), high(low) {}
    DEVICE explicit Doubles(Ints values) {
        HalfInts halves[2];
        values.store(halves);
        low = __builtin_convertvector(halves[0], Half);
        high = __builtin_convertvector(halves[1], Half);
    }
    DEVICE explicit operator Floats() const {
        const HalfFloats a = __builtin_convertvector(low, HalfFloats);
        const HalfFloats b = __builtin_convertvector(high, HalfFloats);
#if SIMD_WIDTH == 16
        return Floats::of(_mm512_insertf32x8(_mm512_castps256_ps512(a), b, 1));
#elif SIMD_WIDTH == 8
        return Floats::of(_mm256_set_m128(b, a));
#else
        return Floats::of(NativeFloats{a[0], a[1], b[0], b[1]});
#endif
    }
    friend DEVICE Doubles operator+(Doubles a, Doubles b) {
        return {a.low + b.low, a.high + b.high};
    }
    friend DEVICE Doubles operator*(Doubles a, Doubles b) {
        return {a.low * b.low, a.high * b.high};
    }
    friend DEVICE Doubles operator>>(Doubles a,
                                     int bits) {  // Only multiples of 2^bits are shifted.
        return {a.low * (1.0 / (1 << bits)), a.high * (1.0 / (1 << bits))};
    }
    // `covers` asks only whether any of three is negative, which the sign bits tell.
    friend DEVICE Doubles operator|(Doubles a, Doubles b) {
        return {Half(NativeInts(a.low) | NativeInts(b.low)),
                Half(NativeInts(a.high) | NativeInts(b.high))};
    }
    friend DEVICE SimdMask operator>=(Doubles a, int zero) {
#if SIMD_WIDTH == 16
        return !SimdMask::of(_mm512_kunpackb(_mm512_movepi64_mask(__m512i(a.high)),
                                             _mm512_movepi64_mask(__m512i(a.low))));
#else
        return Ints::of(Floats(a)) >= 0;
#endif
    }
};
