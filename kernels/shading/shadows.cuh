// Shadow maps (Williams, 1978). gpupipe/reference/lights.py is the twin.
#ifndef SHADING_SHADOWS
#define SHADING_SHADOWS

#include "common/layouts.cuh"

// The filter reaches 1.5·√2 texels, so a point lifted further than that along the triangle's own
// normal stays clear of the triangle's plane in every texel, at any slant. Hence no acne.
constexpr float SHADOW_LIFT = 2.5f;
// In a hollow corner the filter also meets the next wall. Moving towards the light clears that.
constexpr float SHADOW_ADVANCE = 3;

// The face of a cube that a direction points at.
DEVICE Int cube_face(Float3 v) {
    const Float3 size = absolute(v);
    const Int y_or_z = select(size.y == largest(size), 2 + Int(v.y < 0), 4 + Int(v.z < 0));
    return select(size.x == largest(size), Int(v.x < 0), y_or_z);
}

// The share of a light that gets past what its shadow map holds.
DEVICE Float unshadowed(const Light& light, Float3 position, Float3 face_normal) {
    const ShadowMap& map = *in_global(light.shadow);
    Float3 v = position + light.eye_to_shadow;
    const Float distance = map.is_perspective ? sqrtf(fast_dot(v, v)) : 1;
    v = mad(face_normal, distance * (SHADOW_LIFT / map.focal), v);
    const Int face = map.faces == 1 ? 0 : cube_face(v);
    auto along_axis = [&](int k) { return fast_dot(gather(map.axes, UInt(3 * face + k)), v); };
    const Float3 point = {along_axis(0), along_axis(1), along_axis(2)};

    const int size = map.size;
    const Float scale = map.focal * fast_inverse(map.is_perspective ? max(point.z, 1e-30f) : 1);
    const Float depth = point.z - SHADOW_ADVANCE * fast_inverse(scale);
    const Float x = clamp(mad(point.x, scale, size * 0.5f), 1, size - 1.5f);
    const Float y = clamp(mad(point.y, scale, size * 0.5f), 1, size - 1.5f);
    const Int first = (face * size + Int(y) - 1) * size + Int(x) - 1;

    // Percentage-closer filtering over 3×3 texels, weighted by a quadratic B-spline.
    auto spline = [](Float t) {
        return Float3{0.5f * (1 - t) * (1 - t), mad(t, 1 - t, 0.5f), 0.5f * t * t};
    };
    auto is_lit = [&](Float stored) {
        return select((stored == 0) | (stored >= depth), 1.0f, 0.0f);
    };
    auto row = [&](int k) {
        const Float3 d = gather_three(map.depths, UInt(first + k * size));
        return fast_dot(Float3{is_lit(d.x), is_lit(d.y), is_lit(d.z)}, spline(fract(x)));
    };
    return fast_dot(Float3{row(0), row(1), row(2)}, spline(fract(y)));
}

#endif
