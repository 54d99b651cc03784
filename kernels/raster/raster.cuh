// The Raster stage: which samples does a triangle cover, and is it the nearest there?
//
// Triangles differ in size a millionfold, so there are three tiers, as in Laine and Karras (2011):
// a thread draws a small one, a warp a medium one, and the image's tiles share out a large one.
//
//   this file     the depth test, and the first two tiers
//   rules.cuh     snapping, edge functions, the fill rule and depth
//   meshlets.cu   the first launch: a warp takes a meshlet, and gives each lane a triangle
//   queued.cu     the next two: clipping and medium triangles, and then tiles
//   cutouts.cuh   the alpha test that masked fragments take first
//   layers.cuh    what see-through fragments get in place of the depth test
//   sprites.cu    points and lines
#pragma once

#include "common/lens.cuh"
#include "common/stamps.cuh"
#include "raster/cutouts.cuh"
#include "raster/setup.cuh"

// Thousands of threads may draw to one sample at once. Depth and id share one 64-bit key, so one
// atomic keeps the nearest of them, in whatever order they come.
DEVICE void depth_test(u64* stored, u64 key) { atomicMin(stored, key); }

template <class KeyAt>
DEVICE void draw_cutout(const RasterState& state, int x, int y, KeyAt key_at) {
    const Framebuffer& frame = state.frame;
    for (u32 samples = cut_out(state, x, y, key_at); samples; samples &= samples - 1) {
        const int s = MULTISAMPLE ? __ffs(samples) - 1 : 0;
        depth_test(frame.keys + sample_at(frame, y * frame.pitch + x, s), key_at(s));
    }
}

// Behind a lens, (x, y) is a cell. key_beside(dx, dy) is the key that many subpixels off its
// centre.
template <class KeyBeside>
DEVICE void draw_cell(const RasterState& state, int x, int y, KeyBeside key_beside) {
    const Framebuffer& frame = state.frame;
    const u32 end = cell_start(frame, x + 1, y);
    for (u32 i = cell_start(frame, x, y); i < end; i++) {
        const int place = frame.lens.sorted_places[i];
        const u64 key = key_beside(right_of_cell(place, x), below_cell(place));
        if (key == EMPTY_KEY) continue;
        const u32 sample = frame.lens.sorted_samples[i];
        if (LAYERS)
            add_lone_layer(state, sample, key);
        else if (CUTOUTS)
            draw_cutout(state, sample % frame.pitch, sample % frame.plane_size / frame.pitch,
                        [&](int s) { return s == sample / frame.plane_size ? key : EMPTY_KEY; });
        else
            depth_test(&frame.keys[sample], key);
    }
}

// A triangle that is ready to be drawn.
template <class Number>
struct Scanner {
    const RasterState& state;
    Sampler<Number> sampler;
    u64 id;

    // The key at a covered point, where the edge functions have these values.
    DEVICE u64 key_at(Edges<Number> edges) const {
        return make_key(state.rule.bits(sampler.q(edges)), id);
    }
    DEVICE u64 key_or_empty(Edges<Number> edges) const {
        return covers(edges) ? key_at(edges) : EMPTY_KEY;
    }

    // `center` has the edge functions at the centre of (x, y), whose first key is `stored`.
    DEVICE void draw_pixel(Edges<Number> center, int x, int y, u64* stored) const {
        const Framebuffer& frame = state.frame;
        auto at_sample = [&](int s) {
            return MULTISAMPLE ? center + sampler.to_sample(frame, s) : center;
        };
        if (LENS) {
            draw_cell(state, x, y, [&](int dx, int dy) {
                return key_or_empty(center + sampler.across(dx, dy));
            });
        } else if (LAYERS) {
            if (MULTISAMPLE || covers(center))
                add_layer(state, x, y, [&](int s) { return key_or_empty(at_sample(s)); });
        } else if (CUTOUTS) {
            if (MULTISAMPLE || covers(center))
                draw_cutout(state, x, y, [&](int s) { return key_or_empty(at_sample(s)); });
        } else {
            NO_UNROLL for (int s = 0; s < plane_count(frame); s++) {
                const Edges<Number> edges = at_sample(s);
                if (covers(edges)) depth_test(stored, key_at(edges));
                stored += frame.plane_size;
            }
        }
    }
};

// One thread walks over a small triangle's box.
DEVICE void draw_small(const RasterState& state, const Triangle& t, float area, PixelBox box,
                       u64 id) {
    const Scanner<int> scanner = {state, set_up<int>(t, area, box.x0, box.y0), id};
    const int columns = box.x1 - box.x0;
    const Edges<int> to_next_row = scanner.sampler.right * (1 - columns) + scanner.sampler.down;
    const u32 next_row = state.frame.pitch + 1 - columns;
    Edges<int> edges = scanner.sampler.origin;
    u32 pixel = box.y0 * state.frame.pitch + box.x0;
    int left_in_row = columns;
    int y = box.y0;
    // One flat loop, so that a warp's lanes stay together whatever their boxes' shapes.
    NO_UNROLL for (int n = box.pixels(); n > 0; n--) {
        scanner.draw_pixel(edges, box.x1 - left_in_row, y, state.frame.keys + pixel);
        left_in_row--;
        const bool ends_row = left_in_row == 0;
        edges = edges + (ends_row ? to_next_row : scanner.sampler.right);
        pixel += ends_row ? next_row : 1;
        left_in_row = ends_row ? columns : left_in_row;
        y += ends_row;
    }
}

// A warp steps over a medium triangle's box in stamps, with a lane for each pixel of the stamp.
DEVICE void draw_medium(const RasterState& state, const Setup& setup) {
    const int left = setup.rect.x0 + lane_index() % STAMP_WIDTH;
    const int top = setup.rect.y0 + lane_index() / STAMP_WIDTH;
    const Scanner<i64> scanner = {state, sampler_at(setup, left, top), setup.id};
    Edges<i64> row = scanner.sampler.origin;
    NO_UNROLL for (int y = top; y < setup.rect.y1; y += STAMP_HEIGHT) {
        Edges<i64> edges = row;
        NO_UNROLL for (int x = left; x < setup.rect.x1; x += STAMP_WIDTH) {
            scanner.draw_pixel(edges, x, y, state.frame.keys + (y * state.frame.pitch + x));
            edges = edges + scanner.sampler.right * STAMP_WIDTH;
        }
        row = row + scanner.sampler.down * STAMP_HEIGHT;
    }
}

// The lanes that want a place in a queue get one each, for the price of one atomic.
DEVICE u64 place_in(const Queue<Setup>& queue, bool wants_place) {
    const u32 lanes = warp_ballot(wants_place);
    return queue.warp_reserve(__popc(lanes)) + rank_in(lanes, lane_index());
}

// Each lane of a warp brings a triangle, or has `sides` of 0. It draws that if it is small, and
// otherwise queues it.
DEVICE void raster_triangle(const RasterState& state, const Triangle& t, u32 sides, u64 id) {
    __syncwarp();  // Not for safety: lanes that came apart would do all this in turns.
    const RasterPass& pass = state.pass;
    const PixelBox box = t.box(state.frame);
    const float area = t.area();
    const bool is_drawn = is_allowed(sides, area) & (!OFF_CENTER || box.pixels() > 0);
    const bool is_small = (box.pixels() <= pass.small_pixels) & t.fits_32_bits();
    const bool is_queued = is_drawn & !is_small;
    if (warp_ballot(is_queued)) {
        const bool is_medium = box.pixels() <= pass.medium_pixels;
        const u64 medium_place = place_in(pass.medium, is_queued & is_medium);
        const u64 large_place = place_in(pass.large, is_queued & !is_medium);
        if (is_queued) {
            const Setup setup = queue_entry(state.frame, t, id);
            if (is_medium)
                pass.medium.put(medium_place, setup);
            else
                put_large(pass, large_place, setup);
        }
    }
    __syncwarp();
    if (is_drawn & is_small) draw_small(state, t, area, box, id);
    __syncwarp();
}
