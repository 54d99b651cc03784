// A thread traces RAYS rays together: one on a GPU, and on a CPU a packet of several vectors.
// `Floats` and `Ints` are one such vector, or plain numbers. Arithmetic, comparisons and `?:` read
// the same either way. Traversal branches on "does any ray ...?", which no compiler vectorises.
#pragma once

#if defined(GPUPIPE_CPU) && defined(__AVX__)
#include <immintrin.h>
#endif

#include "raytrace/packets.cuh"

#ifdef GPUPIPE_CPU
#if defined(__AVX512DQ__)
constexpr int VECTOR_SIZE = 16;
#elif defined(__AVX__)
constexpr int VECTOR_SIZE = 8;
#else
constexpr int VECTOR_SIZE = 4;
#endif
typedef float Floats __attribute__((vector_size(4 * VECTOR_SIZE)));
typedef int Ints __attribute__((vector_size(4 * VECTOR_SIZE)));

// As with plain numbers, `min` and `max` give their first argument if either is NaN.
#if defined(__AVX512DQ__)
DEVICE Floats min(Floats a, Floats b) { return _mm512_min_ps(b, a); }
DEVICE Floats max(Floats a, Floats b) { return _mm512_max_ps(b, a); }
DEVICE Floats mad(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
DEVICE u32 where_at_most(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
DEVICE float least_of(Floats a) { return _mm512_reduce_min_ps(a); }
#else
#if defined(__AVX__) && defined(__FMA__)
DEVICE Floats mad(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
DEVICE u32 where_at_most(Floats a, Floats b) { return _mm256_movemask_ps(Floats(a <= b)); }
#else
DEVICE Floats mad(Floats a, Floats b, Floats c) { return a * b + c; }
DEVICE u32 where_at_most(Floats a, Floats b) {
    u32 mask = 0;
    UNROLL for (int i = 0; i < VECTOR_SIZE; i++) mask |= u32(a[i] <= b[i]) << i;
    return mask;
}
#endif
DEVICE float least_of(Floats a) {
    float least = a[0];
    UNROLL for (int i = 1; i < VECTOR_SIZE; i++) least = min(least, a[i]);
    return least;
}
#endif
DEVICE Floats magnitude(Floats a) { return Floats(Ints(a) & 0x7FFFFFFF); }
#else
constexpr int VECTOR_SIZE = 1;
typedef float Floats;
typedef int Ints;
DEVICE u32 where_at_most(float a, float b) { return a <= b; }
DEVICE float least_of(float a) { return a; }
DEVICE float magnitude(float a) { return fabsf(a); }
#endif

constexpr int VECTORS = RAYS / VECTOR_SIZE;
#define FOR_VECTORS(v) UNROLL for (int v = 0; v < VECTORS; v++)
#define FOR_AXES(k) UNROLL for (int k = 0; k < 3; k++)
#ifdef GPUPIPE_CPU  // A node's children fill a vector too.
#define FOR_CHILDREN(k) VECTORIZE for (int k = 0; k < BRANCHES; k++)
#else
#define FOR_CHILDREN(k) UNROLL for (int k = 0; k < BRANCHES; k++)
#endif

// A bit for each child of which test(child) holds.
template <class Test>
DEVICE u32 children_where(Test test) {
#if defined(GPUPIPE_CPU) && defined(__AVX__)
    alignas(32) float signs[BRANCHES];
    FOR_CHILDREN(k) signs[k] = __uint_as_float(-u32(test(k)));
    return _mm256_movemask_ps(_mm256_load_ps(signs));
#else
    u32 mask = 0;
    FOR_CHILDREN(k) mask |= u32(test(k)) << k;
    return mask;
#endif
}

DEVICE Floats all(float x) { return x - Floats{}; }
DEVICE Ints all(int x) { return x - Ints{}; }
DEVICE float infinity() { return __uint_as_float(0x7F800000); }

// A value for each ray, to be reached a ray or a vector at a time.
template <class Number, class Vector>
union PerRay {
    Number ray[RAYS];
    Vector vector[VECTORS];
};
typedef PerRay<float, Floats> RayFloats;
typedef PerRay<int, Ints> RayInts;

struct RayVectors {
    RayFloats axis[3];
    DEVICE float3 operator[](int i) const {
        return {axis[0].ray[i], axis[1].ray[i], axis[2].ray[i]};
    }
    DEVICE void set(int i, float3 v) {
        axis[0].ray[i] = v.x, axis[1].ray[i] = v.y, axis[2].ray[i] = v.z;
    }
    // An index that is not a constant would move the whole struct out of a GPU's registers.
    DEVICE Floats along(int k, int v) const {
        if (RAYS > 1) return axis[k].vector[v];
        return k == 0 ? axis[0].vector[v] : k == 1 ? axis[1].vector[v] : axis[2].vector[v];
    }
};
