// SIMD vectors that read like plain numbers, on GCC's and Clang's vector extensions. AVX-512 and
// AVX2 get their own instructions where the extensions have none. Any other CPU gets loops.
#pragma once

#if defined(__AVX512DQ__)
#include <immintrin.h>
#define SIMD_WIDTH 16
#define X86(name) _mm512_##name
#elif defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>
#define SIMD_WIDTH 8
#define X86(name) _mm256_##name
#else
#define SIMD_WIDTH 4
#endif

#include "common/scalar.cuh"

#define FOR_LANES(i) for (int i = 0; i < SIMD_WIDTH; i++)
typedef float NativeFloats __attribute__((vector_size(4 * SIMD_WIDTH)));
typedef int NativeInts __attribute__((vector_size(4 * SIMD_WIDTH)));
typedef u32 NativeUInts __attribute__((vector_size(4 * SIMD_WIDTH)));

// A bool for each lane. AVX-512 keeps a bit for each, and other CPUs a whole number.
struct SimdMask {
#if SIMD_WIDTH == 16
    typedef __mmask16 Native;
    DEVICE u32 bits() const { return native; }
#elif SIMD_WIDTH == 8
    typedef NativeInts Native;
    DEVICE u32 bits() const { return _mm256_movemask_ps(NativeFloats(native)); }
#else
    typedef NativeInts Native;
    DEVICE u32 bits() const {
        return native[0] & 1 | native[1] & 2 | native[2] & 4 | native[3] & 8;
    }
#endif
    mutable Native native;  // See Simd.

    SimdMask() = default;
    DEVICE SimdMask(bool all) : native(Native{} - int(all)) {}
    static DEVICE SimdMask of(Native native) {
        SimdMask made;
        made.native = native;
        return made;
    }
    friend DEVICE SimdMask operator&(SimdMask a, SimdMask b) { return of(a.native & b.native); }
    friend DEVICE SimdMask operator|(SimdMask a, SimdMask b) { return of(a.native | b.native); }
    friend DEVICE SimdMask operator!(SimdMask a) { return of(~a.native); }
    friend DEVICE bool any(SimdMask a) { return a.bits() != 0; }
};

template <class Visit>
DEVICE void for_each_lane(SimdMask mask, Visit visit) {
    for (u32 bits = mask.bits(); bits; bits &= bits - 1) visit(__builtin_ctz(bits));
}

// `Wrapping` is what sums and products are done in: unsigned numbers may overflow.
template <class Number, class Native, class Wrapping>
struct Simd {
    static constexpr bool IS_FLOAT = Number(0.5) != 0;
    mutable Native native;  // Or GCC 12 keeps each `const` struct of these out of the registers.

    Simd() = default;
    // A plain number goes into every lane. `%` compiles only for whole ones, which Simd<int> needs.
    template <class Plain, class = decltype(Plain() % 1)>
    DEVICE Simd(Plain value) : native(Number(value) - Native{}) {}
    template <class Own = Number, class = char[Own(0.5) != 0]>
    DEVICE Simd(float value) : native(value - Native{}) {}
    template <class... Other>
    DEVICE explicit Simd(Simd<Other...> other)
        : native(__builtin_convertvector(other.native, Native)) {}
    DEVICE explicit Simd(SimdMask mask) : Simd(select(mask, Simd(1), Simd(0))) {}

    template <class Vector>
    static DEVICE Simd of(Vector bits) {
        Simd made;
        made.native = Native(bits);
        return made;
    }
    template <class... Other>
    static DEVICE Simd of(Simd<Other...> bits) {
        return of(bits.native);
    }
    static DEVICE Simd load(const void* from) {
        Simd loaded;
        __builtin_memcpy(&loaded.native, from, sizeof(Native));
        return loaded;
    }
    DEVICE void store(void* to) const { __builtin_memcpy(to, &native, sizeof(Native)); }
    DEVICE Number operator[](int lane) const { return native[lane]; }

#define OPERATOR(op, Type) \
    friend DEVICE Simd operator op(Simd a, Simd b) { return of(Type(a.native) op Type(b.native)); }
    // clang-format off
    OPERATOR(+, Wrapping) OPERATOR(-, Wrapping) OPERATOR(*, Wrapping) OPERATOR(/, Native)
    OPERATOR(&, Native) OPERATOR(|, Native) OPERATOR(^, Native) OPERATOR(>>, Native)
#undef OPERATOR
    friend DEVICE Simd operator-(Simd a) { return of(-Wrapping(a.native)); }
    // clang-format on
    friend DEVICE Simd operator>>(Simd a, int bits) { return of(a.native >> bits); }
    friend DEVICE Simd operator<<(Simd a, int bits) { return of(Wrapping(a.native) << bits); }

#if SIMD_WIDTH == 16
#define COMPARISON(op, FOR_FLOATS, FOR_INTEGERS)                                                 \
    friend DEVICE SimdMask operator op(Simd a, Simd b) {                                         \
        const __m512i m = __m512i(a.native), n = __m512i(b.native);                              \
        if (IS_FLOAT) return SimdMask::of(_mm512_cmp_ps_mask(__m512(m), __m512(n), FOR_FLOATS)); \
        if (Number(-1) < 0) return SimdMask::of(_mm512_cmp_epi32_mask(m, n, FOR_INTEGERS));      \
        return SimdMask::of(_mm512_cmp_epu32_mask(m, n, FOR_INTEGERS));                          \
    }
    friend DEVICE Simd select(SimdMask first, Simd a, Simd b) {
        return of(_mm512_mask_blend_ps(first.native, __m512(b.native), __m512(a.native)));
    }
#else
#define COMPARISON(op, FOR_FLOATS, FOR_INTEGERS)         \
    friend DEVICE SimdMask operator op(Simd a, Simd b) { \
        return SimdMask::of(a.native op b.native);       \
    }
    friend DEVICE Simd select(SimdMask first, Simd a, Simd b) {

#ifdef X86
        return of(_mm256_blendv_ps(__m256(b.native), __m256(a.native), __m256(first.native)));
#endif
        return of(first.native < 0 ? a.native : b.native);
    }
#endif
    // clang-format off
    COMPARISON(==, _CMP_EQ_OQ, _MM_CMPINT_EQ) COMPARISON(!=, _CMP_NEQ_UQ, _MM_CMPINT_NE)
    COMPARISON(<, _CMP_LT_OQ, _MM_CMPINT_LT) COMPARISON(<=, _CMP_LE_OQ, _MM_CMPINT_LE)
    COMPARISON(>, _CMP_GT_OQ, _MM_CMPINT_NLE) COMPARISON(>=, _CMP_GE_OQ, _MM_CMPINT_NLT)
#undef COMPARISON

    // As with plain numbers, these give their first argument if either is NaN.
    friend DEVICE Simd min(Simd a, Simd b) {
        // clang-format on
#ifdef X86
        if constexpr (IS_FLOAT) return of(X86(min_ps)(b.native, a.native));
#endif
        return of(b.native < a.native ? b.native : a.native);
    }
    friend DEVICE Simd max(Simd a, Simd b) {
#ifdef X86
        if constexpr (IS_FLOAT) return of(X86(max_ps)(b.native, a.native));
#endif
        return of(a.native < b.native ? b.native : a.native);
    }
};

typedef Simd<float, NativeFloats, NativeFloats> Floats;
typedef Simd<int, NativeInts, NativeUInts> Ints;
typedef Simd<u32, NativeUInts, NativeUInts> UInts;

// A vector whose lane i is make(i).
template <class Vector, class Make>
DEVICE Vector each_lane(Make make) {
    Vector result = 0;
    FOR_LANES(i) result.native[i] = make(i);
    return result;
}

constexpr int LANE_NUMBERS[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
DEVICE Ints lane_numbers() { return Ints::load(LANE_NUMBERS); }

DEVICE int greatest_lane(Ints values) {
    int greatest = values[0];
    VECTORIZE FOR_LANES(i) greatest = max(greatest, values[i]);
    return greatest;
}
DEVICE int least_lane(Ints values) { return ~greatest_lane(values ^ -1); }
