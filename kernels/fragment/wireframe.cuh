// Wireframes, drawn while shading (Bærentzen and others, 2006).
#ifndef FRAGMENT_WIREFRAME
#define FRAGMENT_WIREFRAME

#include "fragment/surface.cuh"

// How much of a fragment the wire covers. Each corner's weight is linear across the screen, and
// zero on the opposite edge. So the weight over its slope is the distance to that edge, in pixels.
DEVICE Float wire_cover(const Material& material, const Surface& surface) {
    const Float3 areas = surface.areas_beside({0, 0});
    const Float3 x = surface.areas_beside({PIXEL, 0}) - areas;
    const Float3 y = surface.areas_beside({0, PIXEL}) - areas;
    const Float3 slopes = mad(x, x, mad(y, y, splat(1e-30f)));
    const Float3 per_slope = {fast_rsqrt(slopes.x), fast_rsqrt(slopes.y), fast_rsqrt(slopes.z)};
    const Float3 distances = areas * select(sum_of(areas) < 0, -1.0f, 1.0f) * per_slope;
    const Float distance = smallest(distances);
    const float width = material.wire_width;
    return min(saturate(mad(width, 0.5f, 0.5f) - distance), width) * material.wireframe.w;
}

#endif
