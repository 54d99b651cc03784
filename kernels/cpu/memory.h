// Moving scattered values into SIMD vectors, and chosen lanes out of them.
#pragma once

#include "common/features.cuh"
#include "cpu/simd.h"

namespace simd {

// Small vectors, with each component in a SIMD vector of its own.
struct UInt2 {
    UInts x, y;
};
struct Float2 {
    Floats x, y;
    Float2() = default;
    DEVICE Float2(Floats x, Floats y) : x(x), y(y) {}
    DEVICE Float2(float2 v) : x(v.x), y(v.y) {}
};
struct Float3 {
    Floats x, y, z;
    Float3() = default;
    DEVICE Float3(Floats x, Floats y, Floats z) : x(x), y(y), z(z) {}
    DEVICE Float3(float3 v) : x(v.x), y(v.y), z(v.z) {}
    DEVICE float3 operator[](int i) const { return {x[i], y[i], z[i]}; }
};
struct Float4 {
    Floats x, y, z, w;
    Float4() = default;
    DEVICE Float4(Floats x, Floats y, Floats z, Floats w) : x(x), y(y), z(z), w(w) {}
    DEVICE Float4(float4 v) : x(v.x), y(v.y), z(v.z), w(v.w) {}
    DEVICE float4 operator[](int i) const { return {x[i], y[i], z[i], w[i]}; }
};

}  // namespace simd

// A vector's lanes as plain numbers. Storing it and loading them is quicker than taking it apart.
struct Lanes {
    alignas(UInts) mutable u32 stored[SIMD_WIDTH];

    DEVICE explicit Lanes(UInts values) {
        values.store(stored);
        if (!__builtin_constant_p(values[1])) asm("" : "+m"(stored));
    }
    DEVICE u32 operator[](int i) const { return stored[i]; }
};

// Lane i of each vector in a struct of them, in all its lanes.
template <class Vectors>
DEVICE Vectors spread(const Vectors& all, int i) {
    Vectors one;
    UNROLL for (int k = 0; k < sizeof(Vectors) / sizeof(Floats); k++) {
        reinterpret_cast<Floats*>(&one)[k] =
            reinterpret_cast<const float*>(&all)[k * SIMD_WIDTH + i];
    }
    return one;
}

// table[index % SIZE] for a table of 16 or 32 words, which is shuffled in registers.
template <int SIZE>
DEVICE UInts permute(const void* table, UInts index) {
    const u32* words = static_cast<const u32*>(table);
#if SIMD_WIDTH == 16
    const __m512i low = _mm512_loadu_si512(words);
    if (SIZE == 16) return UInts::of(_mm512_permutexvar_epi32(__m512i(index.native), low));
    return UInts::of(
        _mm512_permutex2var_epi32(low, __m512i(index.native), _mm512_loadu_si512(words + 16)));
#elif SIMD_WIDTH == 8
    if constexpr (SIZE == 8) {
        return UInts::of(
            _mm256_permutevar8x32_ps(Floats::load(words).native, __m256i(index.native)));
    } else {
        const SimdMask is_high = (index & SIZE / 2) != 0;
        return select(is_high, permute<SIZE / 2>(words + SIZE / 2, index),
                      permute<SIZE / 2>(words, index));
    }
#else
    return each_lane<UInts>([&](int i) { return words[index[i] % SIZE]; });
#endif
}

DEVICE Ints look_up(const int* table, Ints index) { return Ints(permute<32>(table, UInts(index))); }
DEVICE UInts look_up(const u32* table, Ints index) { return permute<32>(table, UInts(index)); }

// Neighbouring pixels often want the same value, which one load then gives to all.
DEVICE bool is_uniform(UInts values) { return !any(values != values[0]); }

#ifdef X86
// Within each four lanes.
DEVICE simd::Float4 transposed(NativeFloats a, NativeFloats b, NativeFloats c, NativeFloats d) {
    const NativeFloats xy_ab = X86(unpacklo_ps)(a, b), xy_cd = X86(unpacklo_ps)(c, d);
    const NativeFloats zw_ab = X86(unpackhi_ps)(a, b), zw_cd = X86(unpackhi_ps)(c, d);
    return {Floats::of(X86(shuffle_ps)(xy_ab, xy_cd, 0x44)),
            Floats::of(X86(shuffle_ps)(xy_ab, xy_cd, 0xEE)),
            Floats::of(X86(shuffle_ps)(zw_ab, zw_cd, 0x44)),
            Floats::of(X86(shuffle_ps)(zw_ab, zw_cd, 0xEE))};
}
#endif

// WORDS floats from each of the places base + STRIDE · index. A CPU's own gather instruction is
// slower than this: a plain load for each lane, and then a transposition.
template <int WORDS, int STRIDE>
DEVICE simd::Float4 gather_scattered(const void* base, UInts index) {
    const float* words = static_cast<const float*>(base);
    const Lanes places(index);
    auto at = [&](int lane) { return words + STRIDE * u64(places[lane]); };
#ifdef X86
    auto quad = [&](int lane) {  // Three words are read as four. The buffers have room for it.
        if (WORDS == 1) return _mm_load_ss(at(lane));
        return WORDS == 2 ? _mm_castsi128_ps(_mm_loadu_si64(at(lane))) : _mm_loadu_ps(at(lane));
    };
    auto row = [&](int k) {
#if SIMD_WIDTH == 16
        const __m512 two = _mm512_insertf32x4(_mm512_castps128_ps512(quad(k)), quad(k + 4), 1);
        return _mm512_insertf32x4(_mm512_insertf32x4(two, quad(k + 8), 2), quad(k + 12), 3);
#else
        return _mm256_set_m128(quad(k + 4), quad(k));
#endif
    };
    return transposed(row(0), row(1), row(2), row(3));
#else
    auto word = [&](int k) {
        return each_lane<Floats>([&](int i) { return at(i)[min(k, WORDS - 1)]; });
    };
    return {word(0), word(1), word(2), word(3)};
#endif
}

// Without these features, planes.h takes the large triangles, and the test would seldom pay.
constexpr bool OFTEN_UNIFORM = TEXTURED || OFF_CENTER || LAYERS;

template <int WORDS, int STRIDE>
DEVICE simd::Float4 gather_words(const void* base, UInts index) {
    if (!OFTEN_UNIFORM || !is_uniform(index)) return gather_scattered<WORDS, STRIDE>(base, index);
    const float* at = static_cast<const float*>(base) + STRIDE * u64(index[0]);
    return {at[0], at[WORDS > 1], at[2 * (WORDS > 2)], at[3 * (WORDS > 3)]};
}

// The other way: lane i goes to to[i].
DEVICE void store_transposed(float4* to, const simd::Float4& v) {
#if SIMD_WIDTH == 8
    const simd::Float4 rows = transposed(v.x.native, v.y.native, v.z.native, v.w.native);
    const Floats pairs[4] = {rows.x, rows.y, rows.z, rows.w};
    UNROLL for (int k = 0; k < 4; k++) _mm256_storeu2_m128(&to[k + 4].x, &to[k].x, pairs[k].native);
#else
    FOR_LANES(i) to[i] = v[i];
#endif
}

DEVICE Floats gather(const float* values, UInts index) {
    return gather_words<1, 1>(values, index).x;
}
DEVICE UInts gather(const u32* values, UInts index) {
    return UInts::of(gather_words<1, 1>(values, index).x);
}
DEVICE simd::Float2 gather(const float2* values, UInts index) {
    const simd::Float4 v = gather_words<2, 2>(values, index);
    return {v.x, v.y};
}
DEVICE simd::UInt2 gather(const uint2* values, UInts index) {
    const simd::Float4 v = gather_words<2, 2>(values, index);
    return {UInts::of(v.x), UInts::of(v.y)};
}
DEVICE simd::Float3 gather(const float3* values, UInts index) {
    const simd::Float4 v = gather_words<3, 3>(values, index);
    return {v.x, v.y, v.z};
}
DEVICE simd::Float3 gather_three(const float* values, UInts first) {
    const simd::Float4 v = gather_words<3, 1>(values, first);
    return {v.x, v.y, v.z};
}
DEVICE simd::Float4 gather(const float4* values, UInts index) {
    return gather_words<4, 4>(values, index);
}

DEVICE void gather_two(const uint2* values, UInts first, UInts second, simd::UInt2& a,
                       simd::UInt2& b) {
    // The next stamps along will most likely want texels further along the same way.
    const Lanes at(first);
    prefetch(values + at[3] + 3 * int(at[3] - at[0]));
    prefetch(values + at[SIMD_WIDTH - 1] + 3 * int(at[3] - at[0]));
    const simd::Float4 pair = gather_scattered<4, 2>(values, first);
    a = {UInts::of(pair.x), UInts::of(pair.y)};
    b = {UInts::of(pair.z), UInts::of(pair.w)};
    if (any(second != first + 1)) b = gather(values, second);
}

// Vertices that follow one another.
DEVICE simd::Float3 load_run(const float3* first) {
#if SIMD_WIDTH == 16
    const float* words = &first->x;
    auto component = [&](int k) {
        const UInts index = UInts(3 * lane_numbers() + k);
        return Floats::of(
            select(index < 32, permute<32>(words, index), permute<16>(words + 32, index)));
    };
    return {component(0), component(1), component(2)};
#else
    const simd::Float4 v = gather_scattered<3, 3>(first, UInts(lane_numbers()));
    return {v.x, v.y, v.z};
#endif
}

// `gather` from a table of `count` words that has room up to a multiple of 32.
template <class Vector>
DEVICE Vector gather_few(const void* table, int count, UInts index) {
    const u32* words = static_cast<const u32*>(table);
    if (SIMD_WIDTH < 16) return Vector::of(gather_scattered<1, 1>(words, index).x);
    UInts found = permute<32>(words, index);
    for (int first = 32; first < count; first += 32) {
        found = select(index >= first, permute<32>(words + first, index), found);
    }
    return Vector::of(found);
}

#if SIMD_WIDTH < 16
// For each mask, the lanes that it chooses.
struct ChosenLanes {
    u32 of[1 << SIMD_WIDTH][SIMD_WIDTH] = {};
    constexpr ChosenLanes() {
        for (int mask = 0; mask < 1 << SIMD_WIDTH; mask++) {
            int count = 0;
            FOR_LANES(i)
                if (mask >> i & 1) of[mask][count++] = i;
        }
    }
};
constexpr ChosenLanes CHOSEN_LANES;
#endif

// Stores the chosen lanes side by side, and then rubbish up to a whole vector.
DEVICE void store_chosen(u32* to, SimdMask chosen, UInts values) {
#if SIMD_WIDTH == 16
    UInts::of(
        _mm512_mask_compress_epi32(__m512i(values.native), chosen.native, __m512i(values.native)))
        .store(to);
#elif SIMD_WIDTH == 8
    const UInts lanes = UInts::load(CHOSEN_LANES.of[chosen.bits()]);
    UInts::of(_mm256_permutevar8x32_epi32(__m256i(values.native), __m256i(lanes.native))).store(to);
#else
    FOR_LANES(i) to[i] = values[CHOSEN_LANES.of[chosen.bits()][i]];
#endif
}
