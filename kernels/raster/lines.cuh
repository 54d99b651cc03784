// A line is a rectangle of two triangles. gpupipe/reference/sprites.py is the twin.
#pragma once

#include "raster/clip.cuh"
#include "vertex/meshlet.cuh"

// Gives half `half % 2` of line `half / 2`, or false if that covers no pixel.
DEVICE bool widen_line(const Framebuffer& frame, DepthRule rule, const PlacedMeshlet& lines,
                       int half, Triangle& result) {
    if (half >= 2 * lines.triangle_count) return false;
    const Geometry& geometry = lines.placed.geometry;
    float3 from = lines.clip(corner_of(lines.corners(half / 2), 0));
    float3 to = lines.clip(corner_of(lines.corners(half / 2), 1));
    if (!is_finite(from) || !is_finite(to) || !clip_segment(rule, from, to)) return false;
    auto lifted = [&](float3 clip) {
        const Snapped s = snap_clipped(rule, clip);
        const float lift = geometry.lift * frame.view->pixel_size * rule.w(clip.z);
        const float depth = max(clip.z - lift, rule.near);
        return Snapped{s.x, s.y, rule.q(depth, 1 / rule.w(depth))};
    };
    const Snapped a = lifted(from);
    const Snapped b = lifted(to);
    const float2 along = {float(b.x - a.x), float(b.y - a.y)};
    if (along.x == 0 && along.y == 0) return false;
    const float scale = geometry.half_width / sqrtf(dot(along, along));
    const int x = __float2int_rn(-along.y * scale);
    const int y = __float2int_rn(along.x * scale);
    auto moved = [&](Snapped s, int side) { return Snapped{s.x + side * x, s.y + side * y, s.z}; };
    result = {moved(a, 1), moved(b, -1), half % 2 ? moved(b, 1) : moved(a, -1)};
    return result.box(frame).pixels() > 0;
}
