// Triangles that may cover a pixel gather here, one in each lane, until the warp is full. Then each
// goes to its tier: a thread draws a small one by itself, and the others are queued.
#pragma once

#include "common/lanes.cuh"
#include "raster/draw.cuh"

constexpr int SMALL_EXTENT = 64 * PIXEL;  // Up to this size, edge functions fit in 32 bits.

enum Tier { SMALL, MEDIUM, LARGE, NOT_DRAWN };

struct SmallTriangles {
    int column[LANES], top[LANES], right[LANES], bottom[LANES];
    int left[LANES];  // The first column, rounded down to a whole vector of keys.
    LanesOf3<Edges<int>> origin, step_right, step_down, lowered_by;
    Lanes3 slope;
    float base[LANES];

    DEVICE Sampler<int> sampler(int i) const {
        return {origin[i], step_right[i], step_down[i], lowered_by[i], slope[i], base[i]};
    }

    DEVICE void draw(Pen& pen, Claim& claim, int i, u64 id) const {
        const Pipeline& p = pen.p;
        Brush<int> brush = {pen, sampler(i), id};
        claim.cover(left[i], top[i], right[i], bottom[i]);
        const int columns = blocks_of(right[i] - left[i], RASTER_LANES),
                  back = (1 - columns) * RASTER_LANES;
        const Edges<int> onward = step_right[i] * RASTER_LANES,
                         to_next_row = step_right[i] * back + step_down[i];
        const u32 next_row = p.pitch + back;
        u64* const keys = p.keys;
        Edges<int> edges = origin[i];
        u32 pixel = top[i] * p.pitch + left[i];
        // One flat loop, so that a warp's lanes stay together whatever their rectangles' shapes.
        NO_UNROLL for (int n = columns * (bottom[i] - top[i]), in_row = columns, y = top[i]; n > 0;
                       n--) {
            brush.draw<true>(edges, left[i] + (columns - in_row) * RASTER_LANES, y, keys + pixel);
            bool ends_row = --in_row == 0;
            y += ends_row;
            edges = edges + (ends_row ? to_next_row : onward);
            pixel += ends_row ? next_row : RASTER_LANES, in_row = ends_row ? columns : in_row;
        }
    }
};

// In a dense mesh most triangles are near at most 2×2 pixel centres. A CPU tests those for all its
// lanes at once, and is left with nothing to do for each but four depth tests.
DEVICE LaneMask draw_tiny(Pen& pen, Claim& claim, const SmallTriangles& small, const u64* id,
                          LaneMask drawn) {
    const Pipeline& p = pen.p;
    const int* column = small.column;
    const LaneMask tiny =
        drawn & lanes_where([&](int i) {
            return (small.right[i] - column[i] <= 2) & (small.bottom[i] - small.top[i] <= 2);
        });
    if (__popcll(tiny) < LANES / 4) return 0;
    u64 keys[4][LANES];
    const u32 flip = pen.rule.flip;
    FOR_LANES(i) {
        const Sampler<int> sampler = small.sampler(i);
        const Edges<int> first = sampler.at(column[i] - small.left[i], 0);
        UNROLL for (int k = 0; k < 4; k++) {
            Edges<int> edges = first + sampler.right * (k % 2) + sampler.down * (k / 2);
            u64 key = make_key(__float_as_uint(sampler.q(edges)) ^ flip, id[i]);
            keys[k][i] = covers(edges) ? key : EMPTY_KEY;
        }
    }
    const LaneMask hits = lanes_where(
        [&](int i) { return (keys[0][i] & keys[1][i] & keys[2][i] & keys[3][i]) != EMPTY_KEY; });
    for_each_lane(tiny & hits, [&](int i) {
        claim.cover(column[i], small.top[i], small.right[i], small.bottom[i]);
        // Where the rectangle is one pixel wide or tall, the second test is of that same pixel.
        u64* first = p.keys + small.top[i] * p.pitch + column[i];
        const int right = small.right[i] - column[i] - 1, down = small.bottom[i] - small.top[i] - 1;
        UNROLL for (int k = 0; k < 4; k++) {
            bool is_real = (k % 2 <= right) & (k / 2 <= down);
            Pen::test<true>(first[k % 2 * right + k / 2 * down * p.pitch],
                            is_real ? keys[k][i] : EMPTY_KEY);
        }
    });
    return tiny;
}

struct TriangleBatch {
    static constexpr int CAPACITY = WARP_SIZE * LANES;
    int count = 0;
    LanesOf3<Snapped> a = {}, b = {}, c = {};
    u32 sides[LANES] = {};  // 0 in a lane that holds nothing.
    u64 id[LANES] = {};

    DEVICE void put(int i, const Triangle& t, u32 allowed, u64 its_id) {
        a.set(i, t.a), b.set(i, t.b), c.set(i, t.c), sides[i] = allowed, id[i] = its_id;
    }

    DEVICE void flush(Pen& pen) {
        const Pipeline& p = pen.p;
        __syncwarp();  // Not for safety: lanes that came apart would otherwise do all this in
                       // turns.
        int tier[LANES];
        SmallTriangles small;
        classify(p, tier, small);
        auto of_tier = [&](int wanted) {
            return lanes_where([&](int i) { return tier[i] == wanted; });
        };
        LaneMask drawn = of_tier(SMALL), medium = of_tier(MEDIUM), large = of_tier(LARGE);
        for_each_lane(LENS ? 0 : drawn, [&](int i) {
            prefetch(p.keys + small.top[i] * p.pitch + small.left[i]);
            prefetch(p.keys + (small.bottom[i] - 1) * p.pitch + small.right[i] - 1);
        });
        if (warp_ballot(medium | large)) queue(p, medium, large);
        __syncwarp();
        Claim claim(p);
        if (LANES > 1 && !LAYERS && !OFF_CENTER) drawn &= ~draw_tiny(pen, claim, small, id, drawn);
        for_each_lane(drawn, [&](int i) { small.draw(pen, claim, i, id[i]); });
        FOR_LANES(i) sides[i] = 0;
        count = 0;
        __syncwarp();
    }

    // Picks each triangle's tier, and sets up the small ones.
    DEVICE void classify(const Pipeline& p, int* tier, SmallTriangles& small) const {
        const int width = p.width, height = p.height, reach = sample_reach(p),
                  small_pixels = p.small_pixels, medium_pixels = p.medium_pixels;
        FOR_LANES(i) {
            Triangle t = {a[i], b[i], c[i]};
            int x0 = first_pixel(t.left() - reach, width),
                x1 = first_pixel(t.right() + reach, width);
            int y0 = first_pixel(t.top() - reach, height),
                y1 = first_pixel(t.bottom() + reach, height);
            int pixels = (x1 - x0) * (y1 - y0),
                extent = max(t.right() - t.left(), t.bottom() - t.top());
            float area = t.area();
            int by_size = (pixels <= small_pixels) & (extent <= SMALL_EXTENT) ? SMALL
                          : pixels <= medium_pixels                           ? MEDIUM
                                                                              : LARGE;
            tier[i] = ((sides[i] & winding(area)) != 0) & (!OFF_CENTER || pixels > 0) ? by_size
                                                                                      : NOT_DRAWN;

            small.column[i] = x0, x0 &= -RASTER_LANES;
            small.left[i] = x0, small.top[i] = y0, small.right[i] = x1, small.bottom[i] = y1;
            // For the other tiers this overflows, which unsigned numbers may do, and is not used.
            Sampler<u32> s = set_up<u32>(t, area, x0, y0);
            small.origin.set(i, s.origin.as<int>());
            small.step_right.set(i, s.right.as<int>()), small.step_down.set(i, s.down.as<int>());
            small.lowered_by.set(i, s.lowered_by.as<int>());
            small.slope.set(i, s.slope), small.base[i] = s.base;
        }
    }

    // One atomic makes room for all of the warp's triangles in a queue.
    DEVICE void queue(const Pipeline& p, LaneMask medium, LaneMask large) const {
        auto make_room = [](Queue<Setup> queue, LaneMask mine) {
            u32 lanes = warp_ballot(mine);
            return queue.warp_reserve(LANES == 1 ? __popc(lanes) : __popcll(mine)) +
                   rank_in(lanes, lane_index());
        };
        u64 next_medium = make_room(QUEUE(p, medium), medium),
            next_large = make_room(QUEUE(p, large), large);
        for_each_lane(medium | large, [&](int i) {
            Setup setup = queue_entry(p, {a[i], b[i], c[i]}, id[i]);
            medium >> i & 1 ? QUEUE(p, medium).put(next_medium++, setup)
                            : put_large(p, next_large++, setup);
        });
    }
};
