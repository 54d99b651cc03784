// A thread works on LANES pixels or triangles at once: one on a GPU, and a vector's worth on a CPU.
// These hold a value for each, with every component in an array of its own, as vectors need.
#pragma once

#include "common/vector.cuh"

#define FOR_LANES(i) VECTORIZE for (int i = 0; i < LANES; i++)
// At least the first `count`: as many whole vectors as that takes.
#define FOR_SOME_LANES(i, count) \
    VECTORIZE for (int i = 0, i##_end = whole_vectors(count); i < i##_end; i++)

DEVICE int whole_vectors(int count) {
    return LANES == 1 ? 1 : (count + RUN_WIDTH - 1) & -RUN_WIDTH;
}

struct alignas(4 * RUN_WIDTH) Lanes2 {
    float x[LANES], y[LANES];
    DEVICE float2 operator[](int i) const { return {x[i], y[i]}; }
    DEVICE void set(int i, float2 v) { x[i] = v.x, y[i] = v.y; }
};

template <class Vector>
struct alignas(4 * RUN_WIDTH) LanesOf3 {
    decltype(Vector::x) x[LANES], y[LANES];
    decltype(Vector::z) z[LANES];
    DEVICE Vector operator[](int i) const { return {x[i], y[i], z[i]}; }
    DEVICE void set(int i, Vector v) { x[i] = v.x, y[i] = v.y, z[i] = v.z; }
};
typedef LanesOf3<float3> Lanes3;

struct alignas(4 * RUN_WIDTH) Lanes4 {
    float x[LANES], y[LANES], z[LANES], w[LANES];
    DEVICE float4 operator[](int i) const { return {x[i], y[i], z[i], w[i]}; }
    DEVICE void set(int i, float4 v) { x[i] = v.x, y[i] = v.y, z[i] = v.z, w[i] = v.w; }
};

typedef u64 LaneMask;
constexpr LaneMask ALL_LANES = ~0ull >> (64 - LANES);

template <class Test>
DEVICE LaneMask lanes_where(Test test) {
    LaneMask mask = 0;
    FOR_LANES(i) mask |= LaneMask(test(i)) << LaneMask(i);
    return mask;
}

DEVICE int first_lane(LaneMask mask) { return LANES == 1 ? 0 : __ffsll(mask) - 1; }

template <class Visit>
DEVICE void for_each_lane(LaneMask mask, Visit visit) {
    for (; mask; mask = LANES == 1 ? 0 : mask & (mask - 1)) visit(first_lane(mask));
}

// Values from scattered places on their way into lanes. A CPU is quickest if it first copies each
// one whole, and later shuffles them a vector at a time.
template <class Value>
struct Fetched {
    Value values[LANES];
    DEVICE void fetch(int i, const Value* from) { values[i] = *from; }
    DEVICE Value operator[](int i) const { return values[i]; }
    template <class Lanes>
    DEVICE void spread(int first, Lanes& lanes) const {
        VECTORIZE for (int i = 0; i < RUN_WIDTH; i++) lanes.set(first + i, {values[first + i]});
    }
};
#ifdef GPUPIPE_CPU
template <>
struct Fetched<float3> {  // As four floats, since four shuffle well. The buffers have room for it.
    alignas(64) float values[4 * LANES], unused[LANES];
    DEVICE void fetch(int i, const float3* from) { __builtin_memcpy(values + 4 * i, from, 16); }
    DEVICE float3 operator[](int i) const {
        return {values[4 * i], values[4 * i + 1], values[4 * i + 2]};
    }
    DEVICE void spread(int first, Lanes3& lanes) {
        const float* v = values + 4 * first;
        VECTORIZE for (int i = 0; i < RUN_WIDTH; i++) {
            lanes.set(first + i, {v[4 * i], v[4 * i + 1], v[4 * i + 2]}), unused[i] = v[4 * i + 3];
        }
        asm("" : : "m"(unused));  // With a gap in what it reads, GCC goes back to scalar code.
    }
};
#endif
