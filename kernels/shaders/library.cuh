// What a shader may call, beside CUDA's own maths and common/vector.cuh. The names are GLSL's.
#pragma once

#include "shading/texture.cuh"

DEVICE float2 operator*(float s, float2 a) { return a * s; }
DEVICE float3 operator*(float s, float3 a) { return a * s; }
DEVICE float4 operator*(float s, float4 a) { return a * s; }

#define VECTOR_FUNCTIONS(V)                                        \
    DEVICE V operator-(V a) { return a * -1.0f; }                  \
    DEVICE V operator/(V a, float s) { return a * (1 / s); }       \
    DEVICE V& operator+=(V& a, V b) { return a = a + b; }          \
    DEVICE V& operator-=(V& a, V b) { return a = a - b; }          \
    DEVICE V& operator*=(V& a, V b) { return a = a * b; }          \
    DEVICE V& operator*=(V& a, float s) { return a = a * s; }      \
    DEVICE V& operator/=(V& a, float s) { return a = a / s; }      \
    DEVICE float length(V a) { return sqrtf(dot(a, a)); }          \
    DEVICE V normalize(V a) { return a / max(length(a), 1e-30f); } \
    DEVICE V reflect(V a, V normal) { return a - normal * (2 * dot(a, normal)); }
DEVICE float dot(float4 a, float4 b) { return dot(xyz(a), xyz(b)) + a.w * b.w; }
VECTOR_FUNCTIONS(float2)
VECTOR_FUNCTIONS(float3)
VECTOR_FUNCTIONS(float4)
#undef VECTOR_FUNCTIONS

// So that max(x, 0) and min(x, 1.0) mean what they seem to.
#define MIXED(name, Other)                                            \
    DEVICE float name(float a, Other b) { return name(a, float(b)); } \
    DEVICE float name(Other a, float b) { return name(float(a), b); }
MIXED(min, int)
MIXED(max, int)
#if !defined(__CUDACC__)
MIXED(min, double)
MIXED(max, double)
#endif
#undef MIXED

DEVICE float step(float edge, float x) { return x < edge ? 0.0f : 1.0f; }
DEVICE float smoothstep(float from, float to, float x) {
    float t = saturate((x - from) / (to - from));
    return t * t * (3 - 2 * t);
}

// A texture among the uniforms. shading/texture.cuh has `sample`.
typedef const Texture* Image;
