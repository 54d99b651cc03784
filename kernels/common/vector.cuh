// Small vectors. Plain operators round each step as IEEE 754 says, in the order written, and so
// give the same bits as NumPy. The functions named fast_* and `mad` need not.
#pragma once

#include "common/scalar.cuh"

constexpr float FLOAT_MAX = 3.40282347e38f;
constexpr float PI = 3.14159265f;

DEVICE float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
DEVICE float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
DEVICE float2 operator*(float2 a, float2 b) { return {a.x * b.x, a.y * b.y}; }
DEVICE float2 operator*(float2 a, float s) { return {a.x * s, a.y * s}; }
DEVICE float dot(float2 a, float2 b) { return a.x * b.x + a.y * b.y; }
DEVICE float cross(float2 a, float2 b) { return a.x * b.y - a.y * b.x; }

DEVICE float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
DEVICE float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
DEVICE float3 operator*(float3 a, float3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
DEVICE float3 operator*(float3 a, float s) { return {a.x * s, a.y * s, a.z * s}; }
DEVICE float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
DEVICE float3 cross(float3 a, float3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
DEVICE float3 splat(float s) { return {s, s, s}; }
DEVICE float3 absolute(float3 a) { return {fabsf(a.x), fabsf(a.y), fabsf(a.z)}; }
DEVICE float3 lower(float3 a, float3 b) { return {min(a.x, b.x), min(a.y, b.y), min(a.z, b.z)}; }
DEVICE float3 upper(float3 a, float3 b) { return {max(a.x, b.x), max(a.y, b.y), max(a.z, b.z)}; }
DEVICE float largest(float3 a) { return max(a.x, max(a.y, a.z)); }
DEVICE float3 select(bool first, float3 a, float3 b) {
    return {select(first, a.x, b.x), select(first, a.y, b.y), select(first, a.z, b.z)};
}
DEVICE bool is_finite(float x) { return fabsf(x) <= FLOAT_MAX; }
// `&` instead of `&&`, here and in other hot code, leaves no branch in the way of vectorising.
DEVICE bool is_finite(float3 a) { return is_finite(a.x) & is_finite(a.y) & is_finite(a.z); }

DEVICE float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
DEVICE float4 operator-(float4 a, float4 b) { return {a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w}; }
DEVICE float4 operator*(float4 a, float4 b) { return {a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w}; }
DEVICE float4 operator*(float4 a, float s) { return {a.x * s, a.y * s, a.z * s, a.w * s}; }
DEVICE float3 xyz(float4 a) { return {a.x, a.y, a.z}; }
DEVICE float4 extend(float3 a, float w) { return {a.x, a.y, a.z, w}; }
DEVICE float4 select(bool first, float4 a, float4 b) {
    return extend(select(first, xyz(a), xyz(b)), select(first, a.w, b.w));
}

DEVICE double3 operator+(double3 a, double3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
DEVICE double3 operator-(double3 a, double3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
DEVICE double3 operator*(double3 a, double s) { return {a.x * s, a.y * s, a.z * s}; }
DEVICE double dot(double3 a, double3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
DEVICE double3 cross(double3 a, double3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
DEVICE double largest_magnitude(double3 a) { return max(fabs(a.x), max(fabs(a.y), fabs(a.z))); }
DEVICE double3 to_double(float3 a) { return {a.x, a.y, a.z}; }
DEVICE float3 to_float(double3 a) { return {float(a.x), float(a.y), float(a.z)}; }

template <class T>
DEVICE T mix(T a, T b, float t) {
    return a + (b - a) * t;
}

// Twice as long as the triangle's area, and pointing out of its front.
DEVICE float3 area_normal(float3 a, float3 b, float3 c) { return cross(b - a, c - a); }

DEVICE float3 mad(float3 a, float s, float3 b) {
    return {mad(a.x, s, b.x), mad(a.y, s, b.y), mad(a.z, s, b.z)};
}
DEVICE float3 mad(float3 a, float3 b, float3 c) {
    return {mad(a.x, b.x, c.x), mad(a.y, b.y, c.y), mad(a.z, b.z, c.z)};
}
DEVICE float fast_dot(float3 a, float3 b, float plus) {
    return mad(a.x, b.x, mad(a.y, b.y, mad(a.z, b.z, plus)));
}
DEVICE float fast_dot(float3 a, float3 b) { return mad(a.x, b.x, mad(a.y, b.y, a.z * b.z)); }
DEVICE float4 fast_mix(float4 a, float4 b, float t) {
    return {mad(b.x - a.x, t, a.x), mad(b.y - a.y, t, a.y), mad(b.z - a.z, t, a.z),
            mad(b.w - a.w, t, a.w)};
}
// A zero vector stays zero.
DEVICE float3 fast_normalize(float3 a) { return a * fast_rsqrt(fast_dot(a, a, 1e-37f)); }
