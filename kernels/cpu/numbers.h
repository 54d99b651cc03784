// CUDA's vector types and arithmetic, for an ordinary C++ compiler.
#pragma once

#define BUILTIN static inline __attribute__((always_inline))

struct alignas(8) float2 {
    float x, y;
};
struct alignas(8) uint2 {
    unsigned x, y;
};
struct float3 {
    float x, y, z;
};
struct alignas(16) float4 {
    float x, y, z, w;
};
struct double3 {
    double x, y, z;
};

template <class T>
BUILTIN T min(T a, T b) {
    return b < a ? b : a;
}
template <class T>
BUILTIN T max(T a, T b) {
    return a < b ? b : a;
}
BUILTIN float fabsf(float x) { return __builtin_fabsf(x); }
BUILTIN double fabs(double x) { return __builtin_fabs(x); }
BUILTIN float sqrtf(float x) { return __builtin_sqrtf(x); }
BUILTIN double sqrt(double x) { return __builtin_sqrt(x); }

BUILTIN float floorf(float x) { return __builtin_floorf(x); }
BUILTIN float rintf(float x) { return __builtin_rintf(x); }
BUILTIN int __float2int_rn(float x) {  // CUDA's saturates, where C++ leaves it undefined.
    return int(__builtin_rintf(min(2e9f, max(-2e9f, x))));
}
// For users' shaders.
#define UNARY(name) \
    BUILTIN float name(float x) { return __builtin_##name(x); }
#define BINARY(name) \
    BUILTIN float name(float x, float y) { return __builtin_##name(x, y); }
// clang-format off
UNARY(sinf) UNARY(cosf) UNARY(tanf) UNARY(asinf) UNARY(acosf) UNARY(atanf) UNARY(tanhf)
UNARY(expf) UNARY(exp2f) UNARY(logf) UNARY(log2f) UNARY(ceilf) UNARY(roundf) UNARY(truncf)
BINARY(powf) BINARY(atan2f) BINARY(fmodf) BINARY(fminf) BINARY(fmaxf) BINARY(hypotf)
BINARY(copysignf)
BUILTIN float rsqrtf(float x) { return 1 / __builtin_sqrtf(x); }
// clang-format on
#undef UNARY
#undef BINARY
BUILTIN float2 make_float2(float x, float y) { return {x, y}; }
BUILTIN float3 make_float3(float x, float y, float z) { return {x, y, z}; }
BUILTIN float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

BUILTIN unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
BUILTIN float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
BUILTIN long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
BUILTIN int __popc(unsigned x) { return __builtin_popcount(x); }
BUILTIN int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
BUILTIN int __ffs(unsigned x) { return __builtin_ffs(x); }
BUILTIN int __ffsll(unsigned long long x) { return __builtin_ffsll(x); }
BUILTIN int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
