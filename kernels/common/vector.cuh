// Small vectors. Plain operators round each step as IEEE 754 says, in the order written, and so
// give the same bits as NumPy. The functions named fast_* and `mad` need not.
#ifndef COMMON_VECTOR
#define COMMON_VECTOR

#include "common/scalar.cuh"

DEVICE Float2 operator+(Float2 a, Float2 b) { return {a.x + b.x, a.y + b.y}; }
DEVICE Float2 operator-(Float2 a, Float2 b) { return {a.x - b.x, a.y - b.y}; }
DEVICE Float2 operator*(Float2 a, Float2 b) { return {a.x * b.x, a.y * b.y}; }
DEVICE Float2 operator*(Float2 a, Float s) { return {a.x * s, a.y * s}; }
DEVICE Float dot(Float2 a, Float2 b) { return a.x * b.x + a.y * b.y; }
DEVICE Float cross(Float2 a, Float2 b) { return a.x * b.y - a.y * b.x; }

DEVICE Float3 operator+(Float3 a, Float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
DEVICE Float3 operator-(Float3 a, Float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
DEVICE Float3 operator*(Float3 a, Float3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
DEVICE Float3 operator*(Float3 a, Float s) { return {a.x * s, a.y * s, a.z * s}; }
DEVICE Float dot(Float3 a, Float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
DEVICE Float3 cross(Float3 a, Float3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
DEVICE Float3 splat(Float s) { return {s, s, s}; }
DEVICE Float3 absolute(Float3 a) { return {fabsf(a.x), fabsf(a.y), fabsf(a.z)}; }
DEVICE Float3 lower(Float3 a, Float3 b) { return {min(a.x, b.x), min(a.y, b.y), min(a.z, b.z)}; }
DEVICE Float3 upper(Float3 a, Float3 b) { return {max(a.x, b.x), max(a.y, b.y), max(a.z, b.z)}; }
DEVICE Float smallest(Float3 a) { return min(a.x, min(a.y, a.z)); }
DEVICE Float largest(Float3 a) { return max(a.x, max(a.y, a.z)); }
DEVICE Float3 select(Mask first, Float3 a, Float3 b) {
    return {select(first, a.x, b.x), select(first, a.y, b.y), select(first, a.z, b.z)};
}
DEVICE Mask is_finite(Float x) { return fabsf(x) <= FLOAT_MAX; }
// `&` instead of `&&`, here and in other hot code, leaves no branch.
DEVICE Mask is_finite(Float3 a) { return is_finite(a.x) & is_finite(a.y) & is_finite(a.z); }

DEVICE Float4 operator+(Float4 a, Float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
DEVICE Float4 operator-(Float4 a, Float4 b) { return {a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w}; }
DEVICE Float4 operator*(Float4 a, Float4 b) { return {a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w}; }
DEVICE Float4 operator*(Float4 a, Float s) { return {a.x * s, a.y * s, a.z * s, a.w * s}; }
DEVICE Float3 xyz(Float4 a) { return {a.x, a.y, a.z}; }
DEVICE Float4 extend(Float3 a, Float w) { return {a.x, a.y, a.z, w}; }
DEVICE Float4 select(Mask first, Float4 a, Float4 b) {
    return extend(select(first, xyz(a), xyz(b)), select(first, a.w, b.w));
}

DEVICE Float2 select(Mask first, Float2 a, Float2 b) {
    return {select(first, a.x, b.x), select(first, a.y, b.y)};
}

DEVICE Float mix(Float a, Float b, Float t) { return a + (b - a) * t; }
DEVICE Float2 mix(Float2 a, Float2 b, Float t) { return a + (b - a) * t; }
DEVICE Float3 mix(Float3 a, Float3 b, Float t) { return a + (b - a) * t; }
DEVICE Float4 mix(Float4 a, Float4 b, Float t) { return a + (b - a) * t; }
DEVICE Float fract(Float x) { return x - floorf(x); }

// The mean of three corners' values, by barycentric weights.
template <class Value>
DEVICE Value interpolate(Float3 weights, Value a, Value b, Value c) {
    return a * weights.x + b * weights.y + c * weights.z;
}

// Twice as long as the triangle's area, and pointing out of its front.
DEVICE Float3 area_normal(Float3 a, Float3 b, Float3 c) { return cross(b - a, c - a); }

DEVICE Float3 mad(Float3 a, Float s, Float3 b) {
    return {mad(a.x, s, b.x), mad(a.y, s, b.y), mad(a.z, s, b.z)};
}
DEVICE Float3 mad(Float3 a, Float3 b, Float3 c) {
    return {mad(a.x, b.x, c.x), mad(a.y, b.y, c.y), mad(a.z, b.z, c.z)};
}
DEVICE Float fast_dot(Float3 a, Float3 b, Float plus) {
    return mad(a.x, b.x, mad(a.y, b.y, mad(a.z, b.z, plus)));
}
DEVICE Float fast_dot(Float3 a, Float3 b) { return mad(a.x, b.x, mad(a.y, b.y, a.z * b.z)); }
DEVICE Float4 fast_mix(Float4 a, Float4 b, Float t) {
    return {mad(b.x - a.x, t, a.x), mad(b.y - a.y, t, a.y), mad(b.z - a.z, t, a.z),
            mad(b.w - a.w, t, a.w)};
}
// A zero vector stays zero.
DEVICE Float3 fast_normalize(Float3 a) { return a * fast_rsqrt(fast_dot(a, a, 1e-37f)); }
DEVICE Float3 fast_interpolate(Float3 weights, Float3 a, Float3 b, Float3 c) {
    return mad(a, weights.x, mad(b, weights.y, c * weights.z));
}
// The same direction, with a largest component of 1.
DEVICE Float3 rescaled(Float3 v) { return v * (1 / max(largest(absolute(v)), 1e-37f)); }

#endif
