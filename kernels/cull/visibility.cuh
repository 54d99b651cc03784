// Can anything inside a box change a pixel? A wrong "yes" costs time and a wrong "no" changes the
// picture, so every bound here is widened by the most that rounding and snapping could move it.
#pragma once

#include "common/depth.cuh"
#include "common/samples.cuh"
#include "vertex/vertex.cuh"

enum Sight {
    HIDDEN,           // Outside the view, or behind what is drawn already.
    BETWEEN_SAMPLES,  // So small that it covers no pixel's centre in this frame.
    VISIBLE,
};

// Transforming a vertex errs by at most 2^-22 of the size of its terms, and so does each of:
// storing the box, transforming its centre, and the steps below.
constexpr float ROUNDING = 1.0f / (1 << 20);

DEVICE int hi_z_width(const Framebuffer& frame, int level) {
    return ((frame.width - 1) >> level) + 1;
}
DEVICE int hi_z_height(const Framebuffer& frame, int level) {
    return ((frame.height - 1) >> level) + 1;
}

// Each level has a quarter of the room of the one before, so they add up as a geometric series.
DEVICE u32* hi_z_row(const Framebuffer& frame, const CullPass& pass, int level, int y) {
    return pass.hi_z + (pass.hi_z_area - (pass.hi_z_area >> 2 * (level - 1))) / 3 +
           y * hi_z_width(frame, level);
}

// The farthest depth in a square of 2^level pixels. Level 0 is the keys themselves.
DEVICE u32 farthest_in(const Framebuffer& frame, const CullPass& pass, int level, int x, int y) {
    if (level == 0) {
        const u64* keys = frame.keys + y * frame.pitch;
        u64 farthest = keys[x];
        for (int s = 1; s < plane_count(frame); s++)
            farthest = max(farthest, keys[s * u64(frame.plane_size) + x]);
        return depth_bits_of(farthest);
    }
    return hi_z_row(frame, pass, level, y)[x];
}

// The pixels from (x0, y0) to (x1, y1), both included. A tie is not occluded: the id may win it.
DEVICE bool is_occluded(const Framebuffer& frame, const CullPass& pass, int x0, int y0, int x1,
                        int y1, u32 nearest_bits) {
    int level = min(32 - __clz(max(x1 - x0, y1 - y0) / 3), HI_Z_LEVELS);  // At most 4×4 reads.
    for (int y = y0 >> level; y <= y1 >> level; y++) {
        u32 farthest = 0;
        for (int x = x0 >> level; x <= x1 >> level; x++) {
            farthest = max(farthest, farthest_in(frame, pass, level, x, y));
        }
        if (farthest >= nearest_bits) return false;
    }
    return true;
}

// A meshlet lies in its box, and in a slab across it. If it is about a pixel in size, most rays
// that meet its rectangle on screen pass by that shape, and this finds out before 128 triangles do.
// `center` is the box's in clip space, and `slack` is how far off any point's clip position may be.
DEVICE Sight sight_along_rays(const Framebuffer& frame, const CullPass& pass, const Placed& placed,
                              const Meshlet& meshlet, float3 center, float3 slack, int x0, int y0,
                              int x1, int y1) {
    DepthRule rule(*frame.view);
    const float3 per_x = placed.from_clip[0];
    const float3 per_y = placed.from_clip[1];
    const float3 per_depth = placed.from_clip[2];
    float3 pad =
        mad(absolute(per_x), slack.x, mad(absolute(per_y), slack.y, absolute(per_depth) * slack.z));
    float3 extent = meshlet.extent + pad;
    float3 axis = meshlet.cone_axis;
    float thickness = fast_dot(absolute(axis), pad, meshlet.slab_extent);
    if (!is_finite(extent)) return VISIBLE;

    Sight sight = BETWEEN_SAMPLES;
    for (int x = x0, y = y0; y <= y1; x < x1 ? x++ : (x = x0, y++)) {
        // The ray is start + t · along, relative to the box's centre; t is depth past the centre's.
        float2 s = center_of(x, y);
        float w = rule.w(center.z);
        float spread = rule.is_perspective;
        float3 start = mad(per_x, mad(s.x, w, -center.x), per_y * mad(s.y, w, -center.y));
        float3 along = mad(per_x, s.x * spread, mad(per_y, s.y * spread, per_depth));
        float enter = -FLOAT_MAX, leave = FLOAT_MAX;
        auto narrow = [&](float from, float step, float half_width) {
            if (!(fabsf(step) > 1e-30f)) return;
            float per_step = fast_inverse(step);
            float reach = half_width * fabsf(per_step);
            enter = max(enter, mad(-from, per_step, -reach));
            leave = min(leave, mad(-from, per_step, reach));
        };
        narrow(start.x, along.x, extent.x);
        narrow(start.y, along.y, extent.y);
        narrow(start.z, along.z, extent.z);
        narrow(fast_dot(start, axis, -meshlet.slab_center), fast_dot(along, axis), thickness);
        if (enter > leave) continue;
        float nearest = max(center.z + enter - slack.z, rule.near) * (1 - ROUNDING);
        if (!pass.hi_z.first || farthest_in(frame, pass, 0, x, y) >= rule.bits_of_depth(nearest))
            return VISIBLE;
        sight = HIDDEN;
    }
    return sight;
}

DEVICE Sight sight_of(const Framebuffer& frame, const CullPass& pass, const Placed& placed,
                      float3 center, float3 extent, const Meshlet* meshlet = nullptr) {
    if (!pass.is_enabled) return VISIBLE;
    if (extent.x < 0) return HIDDEN;
    DepthRule rule(*frame.view);
    ToClip m(placed);
    float3 size = absolute(center) + extent;
    auto at_center = [&](float4 row) { return fast_dot(xyz(row), center, row.w); };
    auto reach = [&](float3 row) { return fast_dot(absolute(row), extent); };
    auto error = [&](float4 row) {
        return ROUNDING * fast_dot(absolute(xyz(row)), size, fabsf(row.w));
    };

    float depth = at_center(m.depth);
    float depth_error = error(m.depth);
    float depth_reach = reach(xyz(m.depth)) + depth_error;
    float nearest = depth - depth_reach;
    if (depth + depth_reach < rule.near ||
        (nearest > frame.view->far * (1 + 4 * ROUNDING) && !pass.takes_sprites))
        return HIDDEN;
    float3 w_row = rule.is_perspective ? xyz(m.depth) : splat(0);
    float w = rule.w(depth);
    float w_error = rule.is_perspective ? depth_error : 0;

    // How far x − s·w strays, over the box, from its value at the centre.
    auto stray = [&](float4 row, float s) {
        return reach(mad(w_row, -s, xyz(row))) + mad(fabsf(s), w_error, error(row));
    };
    // Samples lie off the centres, and points and lines are wider than their vertices.
    const float spread =
        sample_reach(frame) + (pass.takes_sprites ? placed.geometry.half_width + 1 : 0);
    if (!(nearest > rule.near)) {  // It reaches the eye's plane, so it cannot be projected.
        auto is_off_screen = [&](float4 row, int pixels) {
            float low = -PIXEL - spread;
            float high = (pixels + 1) * PIXEL + spread;
            float x = at_center(row);
            return x - low * w + stray(row, low) < 0 || x - high * w - stray(row, high) > 0;
        };
        return is_off_screen(m.x, frame.width) || is_off_screen(m.y, frame.height) ? HIDDEN
                                                                                   : VISIBLE;
    }

    // The range of pixel centres that it may cover along one axis.
    float inverse_w = fast_inverse(w);
    float inverse_nearest_w = fast_inverse(rule.w(nearest));
    float radii = 0;
    auto project = [&](float4 row, int pixels, int& first, int& last) {
        float s = at_center(row) * inverse_w;
        float radius = stray(row, s) * inverse_nearest_w;
        radius =
            mad(ROUNDING, fabsf(s) + radius, radius + spread + 0.5f);  // Snapping moves it by ½.
        radii += radius;
        first = -int(floorf(clamp(mad(s - radius, -1.0f / PIXEL, 0.5f), -float(pixels), 0.0f)));
        last = int(floorf(clamp(mad(s + radius, 1.0f / PIXEL, -0.5f), -1.0f, pixels - 1.0f)));
        float reached = fabsf(s) + radius;
        return mad(mad(ROUNDING, reached, 0.5f), rule.w(depth + depth_reach),
                   2 * mad(reached, w_error, error(row)));
    };
    int x0, x1, y0, y1;
    float3 slack = {project(m.x, frame.width, x0, x1), project(m.y, frame.height, y0, y1),
                    2 * depth_error};
    if (!is_finite(radii) || depth > 1e37f) return VISIBLE;
    if (x1 < 0 || y1 < 0 || x0 == frame.width || y0 == frame.height) return HIDDEN;
    // For a box between the pixel centres, those around it tell whether it may show in the next
    // frame.
    if (pass.hi_z.first && is_occluded(frame, pass, min(x0, x1), min(y0, y1), max(x0, x1),
                                       max(y0, y1), rule.bits_of_depth(nearest * (1 - ROUNDING)))) {
        return HIDDEN;
    }
    if (x0 > x1 || y0 > y1) return BETWEEN_SAMPLES;
    if (!meshlet || spread > 0 || radii > 8 * PIXEL ||
        (x1 - x0 + 1) * (y1 - y0 + 1) > pass.ray_samples)
        return VISIBLE;
    float3 clip = {at_center(m.x), at_center(m.y), depth};
    return sight_along_rays(frame, pass, placed, *meshlet, clip, slack, x0, y0, x1, y1);
}

enum Facing { ALL_BACK, MIXED, ALL_FRONT };

// Whether every normal in the cone points to the eye, or away, from every point of the meshlet.
DEVICE Facing facing_of(const Placed& placed, const Meshlet& meshlet) {
    if (placed.sides == BOTH_SIDES) return ALL_FRONT;
    float3 to_eye = mad(meshlet.center, -placed.eye.w, xyz(placed.eye));
    float size =
        largest(absolute(xyz(placed.eye))) + largest(absolute(meshlet.center)) * placed.eye.w;
    float radius = mad(sqrtf(fast_dot(meshlet.extent, meshlet.extent)), placed.eye.w,
                       mad(size, 2 * ROUNDING, 1e-12f));
    float distance = sqrtf(fast_dot(to_eye, to_eye));
    float toward = fast_dot(meshlet.cone_axis, to_eye);
    if (!(fabsf(toward) - radius > meshlet.cone_sine * (distance + radius))) return MIXED;
    return toward > 0 ? ALL_FRONT : ALL_BACK;
}
