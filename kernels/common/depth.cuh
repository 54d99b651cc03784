// Depth, as it is interpolated and as it is stored.
#ifndef COMMON_DEPTH
#define COMMON_DEPTH

#include "common/keys.cuh"

// What is interpolated across the screen is q: scale/depth in perspective, else scale·depth.
// Floats from 0 to under 2 sort as their bits do, and need only 30 of them.
struct DepthRule {
    bool is_perspective;
    float near, scale;
    u32 flip;  // In perspective a larger q is nearer, so its bits are inverted.

    DEVICE explicit DepthRule(const View& view)
        : is_perspective(view.is_perspective),
          near(view.near),
          scale(view.depth_scale),
          flip(view.is_perspective ? DEPTH_MASK : 0) {}

    DEVICE Float w(Float depth) const { return select(is_perspective, depth, 1.0f); }
    DEVICE Float q(Float depth, Float inverse_w) const {
        return min(scale * select(is_perspective, inverse_w, depth), 1.0f);
    }
    DEVICE UInt bits(Float q) const { return __float_as_uint(q) ^ flip; }
    DEVICE UInt bits_of_depth(Float depth) const { return bits(q(depth, 1 / w(depth))); }
    DEVICE Float depth(UInt bits) const {
        const Float q = __uint_as_float(bits ^ flip);
        return select(is_perspective, scale, q) / select(is_perspective, q, scale);
    }
};

// The farthest depth that shows in a pixel: the far plane's, or just short of the background's.
// Dropping what lies beyond gives the same picture as clipping, and costs the rasterizer nothing.
DEVICE UInt depth_limit(const Framebuffer& frame, u32 far_bits, UInt pixel) {
    if (!frame.background_depth) return far_bits;
    const Float depth = gather(frame.background_depth, pixel);
    if (!any(depth > 0)) return far_bits;
    const UInt just_short = max(DepthRule(*frame.view).bits_of_depth(depth), 1u) - 1;
    return select(depth > 0, min(just_short, far_bits), far_bits);
}

#endif
