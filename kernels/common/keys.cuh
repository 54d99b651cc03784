// The visibility buffer. A pixel's key is 30 bits of depth above 34 bits of id, so the smallest key
// is the nearest triangle and, among equals, the first added. One atomicMin is the whole depth
// test.
#pragma once

#include "common/features.cuh"
#include "common/layouts.cuh"

constexpr u64 EMPTY_KEY = ~0ull;
constexpr u64 ID_MASK = (1ull << ID_BITS) - 1;
constexpr u32 DEPTH_MASK = (1u << 30) - 1;
constexpr u32 NO_LINK = ~0u;
constexpr u64 NO_ID = ~0ull;

// The few numbers of a View that rasterizing needs, held in registers.
//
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

    DEVICE float w(float depth) const { return select(is_perspective, depth, 1.0f); }
    DEVICE float q(float depth, float inverse_w) const {
        return min(scale * select(is_perspective, inverse_w, depth), 1.0f);
    }
    DEVICE u32 bits(float q) const { return __float_as_uint(q) ^ flip; }
    DEVICE u32 bits_of_depth(float depth) const { return bits(q(depth, 1 / w(depth))); }
    DEVICE float depth(u32 bits) const {
        float q = __uint_as_float(bits ^ flip);
        return select(is_perspective, scale, q) / select(is_perspective, q, scale);
    }
};

// A pixel's centre, in subpixels.
DEVICE float2 center_of(int x, int y) {
    return float2{x + 0.5f, y + 0.5f} * float(1 << SUBPIXEL_BITS);
}

DEVICE u64 make_key(u32 depth_bits, u64 id) { return u64(depth_bits) << ID_BITS | id; }
DEVICE u32 depth_bits_of(u64 key) { return u32(key >> ID_BITS); }

DEVICE int plane_count(const Pipeline& p) { return MULTISAMPLE ? p.plane_count : 1; }
constexpr bool OFF_CENTER = MULTISAMPLE || LENS;  // Whether samples may lie anywhere in a pixel.
DEVICE int sample_reach(const Pipeline& p) { return OFF_CENTER ? p.sample_reach : 0; }
DEVICE int signed_nibble(u64 word, int i) {
    return i < 16 ? int(u32(word >> 4 * i) << 28) >> 28 : 0;
}
DEVICE int sample_x(const Pipeline& p, int s) { return signed_nibble(p.sample_xs, s); }
DEVICE int sample_y(const Pipeline& p, int s) { return signed_nibble(p.sample_ys, s); }
DEVICE float2 sample_offset(const Pipeline& p, int s) {  // In subpixels.
    return float2{float(sample_x(p, s)), float(sample_y(p, s))} * float(1 << (SUBPIXEL_BITS - 4));
}

DEVICE u32 layer_of(const Pipeline& p, u32 link) {
    return MULTISAMPLE ? link / p.links_per_layer : link;
}

// The farthest depth that shows in a pixel: the far plane's, or just short of the background's.
// Dropping what lies beyond gives the same picture as clipping, and costs the rasterizer nothing.
DEVICE u32 limit_at(const Pipeline& p, u32 far_bits, u32 pixel) {
    if (!p.background_depth || !(p.background_depth[pixel] > 0)) return far_bits;
    return min(far_bits, max(DepthRule(*p.view).bits_of_depth(p.background_depth[pixel]), 1u) - 1);
}

// The id of the opaque triangle that won a sample, if one did.
DEVICE u64 winner_at(const Pipeline& p, u32 limit_bits, u64 sample) {
    u64 key = p.keys[sample];
    u64 id = MANY_IDS ? p.winners[sample] : key & ID_MASK;
    return depth_bits_of(key) <= limit_bits ? id : NO_ID;
}
