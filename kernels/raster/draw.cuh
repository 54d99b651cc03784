// Where fragments go: through the depth test or, if they may show through, into lists.
#pragma once

#include "common/claim.cuh"
#include "common/lens.cuh"
#include "common/parallel.cuh"
#include "common/views.cuh"
#include "raster/rules.cuh"

// Tiles look through the rectangles alone, so those are stored a second time, close together.
DEVICE void put_large(const Pipeline& p, u64 place, const Setup& setup) {
    if (place < p.large_capacity) p.large[place] = setup, p.large_rects[place] = setup.rect;
}

// A thread's means of drawing. A CPU's cores would fight over one counter, so there it takes room
// for many layers at a time, and at the end marks what it did not use.
struct Pen {
    static constexpr u32 AT_ONCE = Claim::IS_EXCLUSIVE ? 16 * LANES : 1;
    const Pipeline& p;
    DepthRule rule;
    u32 far_bits;
    u64 next = 0, end = 0;

    DEVICE explicit Pen(const Pipeline& p)
        : p(p), rule(*p.view), far_bits(LAYERS ? p.view->far_bits : 0) {}
    DEVICE ~Pen() {
        if (LAYERS && AT_ONCE > 1 && next < end) atomicAdd(&p.totals->unused_layers, end - next);
        for (; LAYERS && AT_ONCE > 1 && next < min(end, u64(p.layers_capacity)); next++)
            p.layers[next].id = NO_ID;
    }

    // The depth test. Keys that are SHARED with other threads need an atomicMin, or a Claim.
    template <bool SHARED>
    static DEVICE void test(u64& stored, u64 key) {
        if (SHARED && !Claim::IS_EXCLUSIVE) {
            atomicMin(&stored, key);
        } else {
            stored = min(stored, key);
        }
    }

    // Whether a masked or see-through fragment is worth listing. `sample` is of the pixel (x, y).
    DEVICE bool may_show(u64 key, int x, int y, u32 sample) const {
        return key != EMPTY_KEY && (LENS || x < p.width) &&
               depth_bits_of(key) <=
                   min(depth_bits_of(p.keys[sample]), limit_at(p, far_bits, y * p.pitch + x));
    }
    DEVICE void store_layer(u64 layer, u64 key, int x, int y, int own_sample) const {
        p.layers[layer] = {p.id_base + (key & ID_MASK), u16(x), u16(y), own_sample};
    }
    template <bool SHARED>
    DEVICE void link(u32 link, u64 key, u32 sample) const {
        u32& first = p.first_link[sample];
        if (SHARED && !Claim::IS_EXCLUSIVE) {
            p.links[link] = {depth_bits_of(key), atomicExch(&first, link)};
        } else {
            p.links[link] = {depth_bits_of(key), first}, first = link;
        }
    }

    // Takes the next free layer. False if there is no room.
    DEVICE bool take(u64& layer) {
        if (AT_ONCE == 1 || next == end)
            end = (next = atomicAdd(&p.totals->layers, u64(AT_ONCE))) + AT_ONCE;
        return (layer = next++) < p.layers_capacity;
    }

    // Lists such a fragment with each sample that it may show in.
    // key_at(s) is its key at sample s, or EMPTY_KEY.
    template <bool SHARED, class KeyAt>
    DEVICE void add_layer(int x, int y, KeyAt key_at) {
        const bool is_alone = MULTISAMPLE && p.supersample;
        u64 layer = NO_ID;
        NO_UNROLL for (int s = 0; s < plane_count(p); s++) {
            const u64 key = key_at(s);
            const u32 sample = s * p.plane_size + y * p.pitch + x;
            if (!may_show(key, x, y, sample)) continue;
            if (layer == NO_ID || is_alone) {
                if (!take(layer)) return;
                store_layer(layer, key, x, y, is_alone ? s : CENTER);
            }
            link<SHARED>(MULTISAMPLE && !is_alone ? u32(layer) * p.plane_count + s : u32(layer),
                         key, sample);
        }
    }

    // Draws into the samples that a lens has put into some cells: see for_each_in_cells.
    template <class KeyAt>
    DEVICE void draw_cells(int column, int row, int cells, KeyAt key_at) {
        for_each_in_cells(p, column, row, cells, key_at, [&](u32 sample, u64 key) {
            if (!LAYERS) return test<true>(p.keys[sample], key);
            const int x = sample % p.pitch, y = sample % p.plane_size / p.pitch;
            u64 layer;
            if (!may_show(key, x, y, sample) || !take(layer)) return;
            store_layer(layer, key, x, y, p.supersample ? sample / p.plane_size : CENTER);
            link<true>(u32(layer), key, sample);
        });
    }
};

// Draws one triangle, RASTER_LANES pixels of a row at a time.
template <class Number>
struct Brush {
    Pen& pen;
    Sampler<Number> sampler;
    u64 id;

    DEVICE u64 key_at(Edges<Number> edges) const {
        return make_key(__float_as_uint(sampler.q(edges)) ^ pen.rule.flip, id);
    }

    // The pixels from (x, y) on, where the edge functions are `first`. `keys` are their first
    // plane's.
    template <bool SHARED>
    DEVICE void draw(Edges<Number> first, int x, int y, u64* keys) const {
        const Pipeline& p = pen.p;
        auto at_sample = [&](Edges<Number> center, int s) {
            return MULTISAMPLE ? sampler.nudged(center, sample_x(p, s), sample_y(p, s)) : center;
        };
        if (LENS) {
            return pen.draw_cells(x, y, RASTER_LANES, [&](int dx, int dy) {
                const Edges<Number> edges = sampler.shifted(first, dx, dy);
                const u64 key = key_at(edges);
                return covers(edges) ? key : EMPTY_KEY;
            });
        }
        if (LAYERS && MULTISAMPLE) {
            for (int i = 0; i < RASTER_LANES; i++) {
                pen.add_layer<SHARED>(x + i, y, [&](int s) {
                    Edges<Number> edges = at_sample(first + sampler.right * i, s);
                    return covers(edges) ? key_at(edges) : EMPTY_KEY;
                });
            }
            return;
        }
        u64 drawn[RASTER_LANES];
        NO_UNROLL for (int s = 0; s < plane_count(p); s++, keys += MULTISAMPLE ? p.plane_size : 0) {
            const Edges<Number> start = at_sample(first, s);
            if (RASTER_LANES == 1 && !covers(start)) continue;
            VECTORIZE for (int i = 0; i < RASTER_LANES; i++) {
                Edges<Number> edges = start + sampler.right * i;
                u64 key = key_at(edges);
                drawn[i] = RASTER_LANES == 1 || covers(edges) ? key : EMPTY_KEY;
                if (!LAYERS) Pen::test<SHARED || MULTISAMPLE>(keys[i], drawn[i]);
            }
            for (int i = 0; LAYERS && i < RASTER_LANES; i++)
                pen.add_layer<SHARED>(x + i, y, [&](int) { return drawn[i]; });
        }
    }
};
