// The visibility buffer (Burns and Hunt, 2013). A sample's key is 30 bits of depth above 34 bits of
// id, so the smallest key is the nearest triangle and, among equals, the first added.
#pragma once

#include "common/layouts.cuh"

constexpr u64 EMPTY_KEY = ~0ull;
constexpr u64 ID_MASK = (1ull << ID_BITS) - 1;
constexpr u32 DEPTH_MASK = (1u << 30) - 1;
constexpr u32 NO_LINK = ~0u;
constexpr u64 NO_ID = ~0ull;
constexpr u32 NOT_INSIDE = 1u << 31;  // See raster/cells.cuh.
constexpr int CENTER = -1;            // In place of a sample's number.
constexpr float DISCARDED = -1;       // The `through` of a layer that a mask cuts away.

DEVICE u64 make_key(u32 depth_bits, u64 id) { return u64(depth_bits) << ID_BITS | id; }
DEVICE u32 depth_bits_of(u64 key) { return u32(key >> ID_BITS); }

DEVICE int plane_count(const Framebuffer& frame) { return MULTISAMPLE ? frame.plane_count : 1; }
DEVICE int sample_count(const Framebuffer& frame) { return MULTISAMPLE ? frame.sample_count : 1; }
DEVICE int sample_reach(const Framebuffer& frame) { return OFF_CENTER ? frame.sample_reach : 0; }

// Where sample s of a pixel is stored. A pixel's number is y · pitch + x.
DEVICE u64 sample_at(const Framebuffer& frame, u32 pixel, int s) {
    return s * u64(frame.plane_size) + pixel;
}

// The id of the opaque triangle that won a sample, if one did.
DEVICE u64 winner_at(const Framebuffer& frame, u32 limit_bits, u64 sample) {
    const u64 key = frame.keys[sample];
    const u64 id = MANY_IDS ? frame.winners[sample] : key & ID_MASK;
    return depth_bits_of(key) <= limit_bits ? id : NO_ID;
}

DEVICE u32 instance_of(const SceneTables& scene, u64 id) {
    return scene.instance_of_page[id >> scene.page_bits];
}

DEVICE u32 layer_of(const LayerLists& lists, u32 link) {
    return MULTISAMPLE ? link / lists.links_per_layer : link;
}
DEVICE u64 id_of_link(const LayerLists& lists, u32 link) {
    return lists.layers[layer_of(lists, link)].id;
}

struct NearestFragment {
    u64 id;  // Or NO_ID.
    u32 depth_bits;
};

// What is nearest in a sample, opaque or not. sort_layers has put the nearest layer first.
DEVICE NearestFragment nearest_at(const Framebuffer& frame, u32 limit_bits, u64 sample) {
    const u32 link = LAYERS ? frame.lists.first_link[sample] : NO_LINK;
    if (link != NO_LINK) return {id_of_link(frame.lists, link), frame.lists.links[link].depth_bits};
    return {winner_at(frame, limit_bits, sample), depth_bits_of(frame.keys[sample])};
}

DEVICE void count_covered(const Framebuffer& frame, u32 mine) {
    mine = warp_sum(mine);
    if (lane_index() == 0 && mine) atomicAdd(&*frame.covered_pixels, u64(mine));
}
