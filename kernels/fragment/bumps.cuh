// How normal maps and bump maps tilt a unit normal `n`. `along_u` and `along_v` are how the surface
// runs as u and v grow. gpupipe/reference/maps.py is the twin.
#pragma once

#include "common/layouts.cuh"

// When the three axes lie this close to one plane, only rounding says which way round they are.
constexpr float FLAT_ANGLE = 1e-4f;

// The map's x is along u, and its y is up the image. A negative `scale` is for the back, where all
// three axes turn round.
DEVICE float3 tilt_by_normal_map(float3 n, float3 along_u, float3 along_v, float3 texel,
                                 float scale) {
    float3 x = fast_normalize(mad(n, -fast_dot(n, along_u), along_u)), y = cross(n, x);
    bool points_down = fast_dot(y, along_v) > FLAT_ANGLE * largest(absolute(along_v));
    float3 tilt = mad(x, texel.x - 0.5f, y * select(points_down, 0.5f - texel.y, texel.y - 0.5f));
    return fast_normalize(mad(n, max(mad(texel.z, 2, -1), 1e-3f), tilt * (2 * scale)));
}

// Blinn (1978): the normal of the surface as it would be, raised by a height that grows by `rise`.
DEVICE float3 tilt_by_bumps(float3 n, float3 along_u, float3 along_v, float2 rise) {
    float3 for_u = cross(along_v, n), for_v = cross(n, along_u);
    float area = fast_dot(along_u, for_u);
    float lengths = largest(absolute(along_u)) * largest(absolute(along_v));
    float per_area = fabsf(area) > max(FLAT_ANGLE * lengths, 1e-30f) ? 1 / area : 0;
    // As `n` leans into the surface's plane, per_area grows without bound, and so does its
    // rounding.
    float fade = saturate(10 * fabsf(area) / largest(absolute(cross(along_u, along_v))));
    return fast_normalize(n - mad(for_u, rise.x, for_v * rise.y) * (per_area * fade * fade));
}
