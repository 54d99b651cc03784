// Drawing straight into the Framebuffer, with each lane at a pixel of its own. The caller has the
// tiles there to itself.
#pragma once

#include "common/lens.cuh"
#include "cpu/scan.h"
#include "raster/layers.cuh"

namespace simd {

struct Scatterer : RasterState {
    // Fragments wait here, so that their depth tests run with no branch, and miss the cache
    // together.
    static constexpr int CAPACITY = 512;
    int count = 0;
    u32 samples[CAPACITY + SIMD_WIDTH], highs[CAPACITY + SIMD_WIDTH], lows[CAPACITY + SIMD_WIDTH];
    u64 next_layer = 0, end_layer = 0;

    CutoutQueue cutouts;

    DEVICE Scatterer(const Framebuffer& frame, const RasterPass& pass)
        : RasterState(frame, pass), cutouts(frame, pass) {}

    // Cores would fight over one counter, so each takes room for many layers at a time.
    DEVICE u64 take_layer() {
        constexpr u32 AT_ONCE = 1024;
        if (next_layer == end_layer) {
            next_layer = frame.lists.layers.reserve(AT_ONCE);
            end_layer = next_layer + AT_ONCE;
        }
        return next_layer++;
    }
    DEVICE ~Scatterer() {
        if (!LAYERS) return;
        const Queue<Layer>& layers = frame.lists.layers;
        atomicAdd(&*frame.lists.unused_layers, end_layer - next_layer);
        for (; next_layer < min(end_layer, u64(layers.capacity)); next_layer++)
            layers[next_layer].id = NO_ID;
    }
    DEVICE void link(u32 link, u64 key, u32 sample) const { link_alone(link, key, sample); }

    DEVICE void add(Mask covered, UInt sample, U64 key) {
        const int first = count;
        store_chosen(samples + first, covered, sample);
        store_chosen(highs + first, covered, key.high);
        store_chosen(lows + first, covered, key.low);
        count = first + __popc(covered.bits());
        if (count > CAPACITY) flush();
    }
    OUT_OF_LINE void flush() {
        u64* keys = frame.keys;
        for (int i = 0, end = count; i < end; i++) {
            const u64 key = u64(highs[i]) << 32 | lows[i];
            if (LAYERS)
                add_lone_layer(*this, samples[i], key);
            else
                keys[samples[i]] = min(keys[samples[i]], key);
        }
        count = 0;
        if (CUTOUTS)
            cutouts.flush([&](u32 x, u32 y, int s, u64 key) {
                u64& stored = keys[sample_at(frame, y * frame.pitch + x, s)];
                stored = min(stored, key);
            });
    }
    // key_at is as for draw_pixels.
    template <class KeyAt>
    DEVICE void add_cutout(Mask lanes, Int x, Int y, KeyAt key_at) {
        const UInt pixel = select(lanes, UInt(y * frame.pitch + x), 0);
        Mask unused = lanes;
        cutouts.add(x, y, key_at(0, unused).low, [&](int s, Mask& is_in_front) {
            is_in_front = lanes;
            const U64 key = key_at(s, is_in_front);
            const Float4 stored =
                gather_scattered<2, 2>(frame.keys + sample_at(frame, 0, s), pixel);
            is_in_front = is_in_front & (key < U64(UInt::of(stored.y), UInt::of(stored.x)));
            return key;
        });
        if (cutouts.is_full()) flush();
    }

    // key_at(s, covered) gives the keys at sample s, and narrows `covered` to the lanes that have
    // one.
    template <class KeyAt>
    DEVICE void draw_pixels(Mask lanes, Int x, Int y, UInt pixel, KeyAt key_at) {
        if (CUTOUTS) return add_cutout(lanes, x, y, key_at);
        U64 keys[TILE_PLANES];
        Mask is_drawn = false;
        for (int s = 0; s < plane_count(frame); s++) {
            Mask covered = lanes;
            const U64 key = key_at(s, covered);
            if (!LAYERS) add(covered, pixel + s * frame.plane_size, key);
            if (LAYERS) keys[s] = select(covered, key, EMPTY_KEY);
            is_drawn = is_drawn | covered;
        }
        if (!LAYERS) return;
        for_each_lane(is_drawn, [&](int i) {
            add_layer(*this, x[i], y[i], [&](int s) { return keys[s][i]; });
        });
    }
    template <class Number>
    DEVICE void draw_pixels(Mask lanes, Int x, Int y, UInt pixel, const Scanner<Number>& scanner,
                            const Edges<Number>& center) {
        draw_pixels(lanes, x, y, pixel, [&](int s, Mask& covered) {
            const Edges<Number> edges = scanner.at_sample(center, s);
            covered = covered & covers(edges);
            return scanner.key_at(edges);
        });
    }

    // Each lane walks over a box of its own. step(ends_row) is told of each move.
    template <class Draw, class Step>
    DEVICE void walk_boxes(Mask lanes, const PixelBox& box, Draw draw, Step step) {
        const Int to_next_row = frame.pitch + 1 - (box.x1 - box.x0);
        Int x = box.x0;
        Int y = box.y0;
        Int pixel = y * frame.pitch + x;
        for (int n = greatest_lane(select(lanes, box.pixels(), 0)); n > 0; n--) {
            draw(lanes & (y < box.y1), x, y, UInt(pixel));
            const Mask ends_row = x + 1 == box.x1;
            x = select(ends_row, box.x0, x + 1);
            y = select(ends_row, y + 1, y);
            pixel = pixel + select(ends_row, to_next_row, 1);
            step(ends_row);
        }
    }

    // Behind a lens, a pixel's samples are met one by one.
    DEVICE void add_lone_cutout(Mask lanes, UInt sample, U64 key) {
        const UInt plane = sample / frame.plane_size;
        const UInt pixel = sample - plane * frame.plane_size;
        const Int y = Int(pixel / frame.pitch);
        add_cutout(lanes, Int(pixel) - y * frame.pitch, y, [&](int s, Mask& covered) {
            covered = covered & (plane == s);
            return key;
        });
    }

    // Behind a lens: the samples in a rectangle of cells. key_beside(dx, dy, covered) gives the
    // keys that many subpixels off the first cell's centre.
    template <class KeyBeside>
    DEVICE void draw_cells(Rect cells, KeyBeside key_beside) {
        for (int y = cells.y0; y < cells.y1; y++) {
            const u32 end = cell_start(frame, cells.x1, y);
            for (u32 i = cell_start(frame, cells.x0, y); i < end; i += SIMD_WIDTH) {
                const Int place = Int::load(frame.lens.sorted_places + i);
                Mask covered = lane_numbers() < end - i;
                const Int dy = below_cell(place) + (y - cells.y0) * PIXEL;
                const U64 key = key_beside(right_of_cell(place, cells.x0), dy, covered);
                const UInt sample = UInt::load(frame.lens.sorted_samples + i);
                if (CUTOUTS)
                    add_lone_cutout(covered, sample, key);
                else
                    add(covered, sample, key);
            }
        }
    }

    // One triangle, within `part` of the image.
    OUT_OF_LINE void draw(const Setup& setup, Rect part) {
        if (!LENS) {
            return scan_stamps(frame, setup, part,
                               [&](const auto& scanner, const auto& center, int x, int y) {
                                   const Stamp stamp = {0, x, y, frame.width - x, frame.height - y};
                                   draw_pixels(stamp.is_in_image(), lane_x() + x, lane_y() + y,
                                               stamp.pixels(frame.pitch), scanner, center);
                               });
        }
        const Sampler<Doubles> sampler = in_all_lanes<Doubles>(sampler_at(setup, part.x0, part.y0));
        draw_cells(part, [&](Int dx, Int dy, Mask& covered) {
            const Edges<Doubles> edges = sampler.origin + sampler.across(Doubles(dx), Doubles(dy));
            covered = covered & covers(edges);
            return make_key(__float_as_uint(sampler.q(edges)) ^ rule.flip, setup.id);
        });
    }
};

}  // namespace simd
