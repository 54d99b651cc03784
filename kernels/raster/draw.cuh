// Where fragments go: through the depth test or, if they may show through, into a list.
#pragma once

#include "common/claim.cuh"
#include "common/parallel.cuh"
#include "raster/rules.cuh"

// Tiles look through the rectangles alone, so those are stored a second time, close together.
DEVICE void put_large(const Pipeline& p, u64 place, const Setup& setup) {
    if (place < p.large_capacity) p.large[place] = setup, p.large_rects[place] = setup.rect;
}

// A masked or blended fragment joins its pixel's list, unless it is plainly hidden.
DEVICE void add_layer(const Pipeline& p, u32 pixel, u64 key) {
    u32 depth_bits = depth_bits_of(key);
    if (depth_bits > min(depth_bits_of(p.keys[pixel]), p.view->far_bits)) return;
    if (p.width != p.pitch && pixel % p.pitch >= p.width) return;
    u64 place = atomicAdd(&p.totals->layers, 1ull);
    if (place >= p.layers_capacity) return;
    u32 next = atomicExch(&p.first_layer[pixel], u32(place));
    p.layers[place] = {p.id_base + (key & ID_MASK), depth_bits, next, pixel};
}

// Draws one triangle, RASTER_LANES pixels of a row at a time.
template <class Number>
struct Brush {
    const Pipeline& p;
    Sampler<Number> sampler;

    u32 flip;
    u64 id;

    DEVICE Brush(const Pipeline& p, DepthRule rule, const Sampler<Number>& sampler, u64 id)
        : p(p), sampler(sampler), flip(rule.flip), id(id) {}

    // The pixels from `pixel` on, where the edge functions are `first` and the keys are `keys`.
    // Keys that are SHARED with other threads take the depth test as an atomicMin, or in a Claim.
    template <bool SHARED>
    DEVICE void draw(Edges<Number> first, u32 pixel, u64* keys) const {
        VECTORIZE for (int i = 0; i < RASTER_LANES; i++) {
            Edges<Number> edges = first + sampler.right * i;
            bool is_covered = covers(edges);
            if (RASTER_LANES == 1 && !is_covered) return;
            u64 key = make_key(__float_as_uint(sampler.q(edges)) ^ flip, id);
            if (LAYERS) {
                if (is_covered) add_layer(p, pixel + i, key);
            } else if (SHARED && !Claim::IS_EXCLUSIVE) {
                atomicMin(&keys[i], key);
            } else {
                keys[i] = min(keys[i], is_covered ? key : EMPTY_KEY);
            }
        }
    }
};
