// The Blend stage as launches of its own.
#include "blend/blend.cuh"

KERNEL void blend_pixels(const __grid_constant__ Pipeline p) {
    note_start(p);
    blend_image(p, [&](Run run, Lanes4& color) {
        run.for_each_pixel([&](Pixel at) {
            color.set(at.lane, at.is_in_image ? p.surface[at.output] : float4{0, 0, 0, 0});
        });
    });
}

DEVICE bool is_nearer(u32 depth_bits, u64 id, u32 other_bits, u64 other_id) {
    return depth_bits < other_bits || (depth_bits == other_bits && id < other_id);
}

// Merges two sorted lists into one.
DEVICE u32 merge(Layer* layers, u32 a, u32 b) {
    u32 first = NO_LAYER;
    u32* link = &first;
    while (a != NO_LAYER && b != NO_LAYER) {
        u32& nearer =
            is_nearer(layers[a].depth_bits, layers[a].id, layers[b].depth_bits, layers[b].id) ? a
                                                                                              : b;
        *link = nearer;
        link = &layers[nearer].next;
        nearer = *link;
    }
    *link = a != NO_LAYER ? a : b;
    return first;
}

// A thread per pixel sorts its list, nearest first, and drops what is cut away or hidden.
// It is a merge sort, so a pixel may have any number of layers, in any order.
KERNEL void sort_layers(const __grid_constant__ Pipeline p) {
    note_start(p);
    Layer* layers = p.layers;
    for (u32 pixel : each_thread(p.height * p.pitch)) {
        u32 next = p.first_layer[pixel];
        if (next == NO_LAYER) continue;
        u32 opaque_bits = depth_bits_of(p.keys[pixel]);
        u64 opaque_id = winner_at(p, p.view->far_bits, pixel);

        // As in counting in binary: runs[k] holds 2^k layers if bit k of `count` is set.
        u32 runs[32], count = 0;
        while (next != NO_LAYER) {
            u32 run = next;
            Layer& layer = layers[run];
            next = layer.next;
            if (p.layer_colors[run].w < 0) continue;
            if (!is_nearer(layer.depth_bits, layer.id, opaque_bits, opaque_id)) continue;
            layer.next = NO_LAYER;
            int k = 0;
            for (; count >> k & 1; k++) run = merge(layers, runs[k], run);
            runs[k] = run;
            count++;
        }
        u32 sorted = NO_LAYER;
        for (int k = 0; count >> k; k++) {
            if (count >> k & 1) sorted = merge(layers, runs[k], sorted);
        }
        p.first_layer[pixel] = sorted;

        // The pieces of a clipped triangle can overlap by a sliver after snapping. It counts once.
        for (u32 k = sorted; k != NO_LAYER; k = layers[k].next) {
            u32& after = layers[k].next;
            while (after != NO_LAYER && layers[after].id == layers[k].id)
                after = layers[after].next;
        }
    }
}

// For gp.stages, which hands over fragments as a plain list.
KERNEL void link_layers(const __grid_constant__ Pipeline p) {
    for (u32 k : each_thread(layer_count(p))) {
        p.layers[k].next = atomicExch(&p.first_layer[p.layers[k].pixel], k);
    }
}
