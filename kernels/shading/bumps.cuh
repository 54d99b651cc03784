// How normal maps and bump maps tilt a unit normal `n`. gpupipe/reference/maps.py is the twin.
#ifndef SHADING_BUMPS
#define SHADING_BUMPS

#include "shading/texture.cuh"
#include "shading/triangle.cuh"

// When the three axes lie this close to one plane, only rounding says which way round they are.
constexpr float FLAT_ANGLE = 1e-4f;

// How the surface runs as u and v grow, in world space.
struct Tangents {
    Float3 along_u, along_v;
};

// From a triangle's two edges out of its first corner. Zero where the UVs do not spread.
DEVICE Tangents tangents_of(const Texture& texture, const AtCorners<Float2>& uvs, Float3 first_edge,
                            Float3 second_edge) {
    const Float2 first = turned(texture, uvs.b - uvs.a);
    const Float2 second = turned(texture, uvs.c - uvs.a);
    const Float area = cross(first, second);
    const Float per_area = select(fabsf(area) > 1e-20f, 1 / area, 0.0f);
    return {(first_edge * second.y - second_edge * first.y) * per_area,
            (second_edge * first.x - first_edge * second.x) * per_area};
}

// The map's x is along u, and its y is up the image. A negative `scale` is for the back, where all
// three axes turn round.
DEVICE Float3 tilt_by_normal_map(Float3 n, const Tangents& t, Float3 texel, Float scale) {
    const Float3 x = fast_normalize(mad(n, -fast_dot(n, t.along_u), t.along_u));
    const Float3 y = cross(n, x);
    const Mask points_down = fast_dot(y, t.along_v) > FLAT_ANGLE * largest(absolute(t.along_v));
    const Float up = select(points_down, 0.5f - texel.y, texel.y - 0.5f);
    const Float3 tilt = mad(x, texel.x - 0.5f, y * up);
    return fast_normalize(mad(n, max(mad(texel.z, 2, -1), 1e-3f), tilt * (2 * scale)));
}

// Blinn (1978): the normal of the surface as it would be, raised by a height that grows by `rise`.
DEVICE Float3 tilt_by_bumps(Float3 n, const Tangents& t, Float2 rise) {
    const Float3 for_u = cross(t.along_v, n);
    const Float3 for_v = cross(n, t.along_u);
    const Float area = fast_dot(t.along_u, for_u);
    const Float lengths = largest(absolute(t.along_u)) * largest(absolute(t.along_v));
    const Float per_area = select(fabsf(area) > max(FLAT_ANGLE * lengths, 1e-30f), 1 / area, 0.0f);
    // As `n` leans into the surface's plane, per_area grows without bound, and so does its error.
    const Float fade = saturate(10 * fabsf(area) / largest(absolute(cross(t.along_u, t.along_v))));
    return fast_normalize(n - mad(for_u, rise.x, for_v * rise.y) * (per_area * fade * fade));
}

#endif
