// A see-through fragment hides nothing for sure, so it skips the depth test and joins a
// linked list for each sample (Yang, Hensley, Grün and Thibieroz, 2010). Blend sorts the lists.
#pragma once

#include "common/depth.cuh"

// What a thread keeps at hand while it draws.
struct RasterState {
    const Framebuffer& frame;
    const RasterPass& pass;
    DepthRule rule;
    u32 far_bits;

    DEVICE RasterState(const Framebuffer& frame, const RasterPass& pass)
        : frame(frame),
          pass(pass),
          rule(*frame.view),
          far_bits(LAYERS ? frame.view->far_bits : 0) {}

    // Whether a fragment is worth listing. `sample` is of the pixel (x, y).
    DEVICE bool may_show(u64 key, int x, int y, u32 sample) const {
        return key != EMPTY_KEY && (LENS || x < frame.width) &&
               depth_bits_of(key) <= min(depth_bits_of(frame.keys[sample]),
                                         depth_limit(frame, far_bits, y * frame.pitch + x));
    }
    DEVICE void store_layer(u64 layer, u64 key, int x, int y, int own_sample) const {
        frame.lists.layers.items[layer] = {pass.id_base + (key & ID_MASK), u16(x), u16(y),
                                           own_sample};
    }
    DEVICE u64 take_layer() const { return frame.lists.layers.reserve(1); }
    DEVICE void link(u32 link, u64 key, u32 sample) const {
        const u32 next = atomicExch(&frame.lists.first_link[sample], link);
        frame.lists.links[link] = {depth_bits_of(key), next};
    }
    // The same, where no other thread can be drawing.
    DEVICE void link_alone(u32 link, u64 key, u32 sample) const {
        frame.lists.links[link] = {depth_bits_of(key), frame.lists.first_link[sample]};
        frame.lists.first_link[sample] = link;
    }
};

// Lists a fragment with each sample that it may show in. key_at(s) is its key there, or EMPTY_KEY.
template <class State, class KeyAt>
DEVICE void add_layer(State& state, int x, int y, KeyAt key_at) {
    const Framebuffer& frame = state.frame;
    const bool is_shared = MULTISAMPLE && !frame.supersample;  // It is shaded once for all samples.
    u64 layer = NO_ID;
    NO_UNROLL for (int s = 0; s < plane_count(frame); s++) {
        const u64 key = key_at(s);
        const u32 sample = s * frame.plane_size + y * frame.pitch + x;
        if (!state.may_show(key, x, y, sample)) continue;
        if (layer == NO_ID || !is_shared) {
            layer = state.take_layer();
            if (layer >= frame.lists.layers.capacity) return;
            state.store_layer(layer, key, x, y, MULTISAMPLE && !is_shared ? s : CENTER);
        }
        state.link(is_shared ? u32(layer) * frame.plane_count + s : u32(layer), key, sample);
    }
}

// Behind a lens, a pixel's samples are met one by one, and each gets a layer of its own.
template <class State>
DEVICE void add_lone_layer(State& state, u32 sample, u64 key) {
    const Framebuffer& frame = state.frame;
    const int x = sample % frame.pitch;
    const int y = sample % frame.plane_size / frame.pitch;
    if (!state.may_show(key, x, y, sample)) return;
    const u64 layer = state.take_layer();
    if (layer >= frame.lists.layers.capacity) return;
    state.store_layer(layer, key, x, y, frame.supersample ? sample / frame.plane_size : CENTER);
    state.link(u32(layer), key, sample);
}
