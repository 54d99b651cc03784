// The order in which a tile draws its bins. It changes no key, but alpha tests are costly, and
// drawing from front to back saves most of them.
#pragma once

#include "cpu/bins.h"

namespace simd {

// The farthest depth in each square of 8×8 pixels of a tile.
struct TileHiZ {
    static constexpr int SIDE = TILE_SIDE / 8;
    u32 farthest[SIDE][SIDE];

    OUT_OF_LINE void build(const Framebuffer& frame, const Tile& tile) {
        for (int y = 0; y < SIDE; y++) {
            for (int x = 0; x < SIDE; x++) {
                UInt most = 0;
                for (int s = 0; s < plane_count(frame); s++) {
                    UNROLL for (int row = 0; row < 8; row += STAMP_ROWS) {
                        const U64* pair = &tile.keys[s][stamp_number(8 * x, 8 * y + row)];
                        most = max(most, max(pair[0].high, pair[1].high));
                    }
                }
                farthest[y][x] = greatest_lane(Int(depth_bits_of({most, 0})));
            }
        }
    }
    DEVICE bool hides(Rect part, u32 nearest_bits) const {
        u32 most = 0;
        for (int y = part.y0 / 8; y * 8 < part.y1; y++) {
            for (int x = part.x0 / 8; x * 8 < part.x1; x++)
                most = max(most, farthest[y % SIDE][x % SIDE]);
        }
        return most < nearest_bits;
    }
};

// No depth of the triangle is less, even as it is rounded.
DEVICE u32 nearest_bits_of(::DepthRule rule, const Binned& t) {
    return max(min(rule.bits(t.a.z), min(rule.bits(t.b.z), rule.bits(t.c.z))), 64u) - 64;
}

struct ByDepth {
    u32 nearest_bits, number;
};

// Roughly: one pass of a counting sort.
DEVICE void sort_by_depth(::DepthRule rule, const Tiles& tiles, const u32* numbers, int count,
                          ByDepth* sorted) {
    constexpr int BUCKETS = 1024;
    u32 bits[MOST_FOUND];
    u32 least = ~0u;
    u32 most = 0;
    for (int i = 0; i < count; i++) {
        bits[i] = nearest_bits_of(rule, tiles.triangles[numbers[i]]);
        least = min(least, bits[i]);
        most = max(most, bits[i]);
    }
    const int shift = max(32 - __clz(most - least) - __builtin_ctz(BUCKETS), 0);
    u16 starts[BUCKETS + 1] = {};
    for (int i = 0; i < count; i++) starts[((bits[i] - least) >> shift) + 1]++;
    for (int k = 1; k < BUCKETS; k++) starts[k] += starts[k - 1];
    for (int i = 0; i < count; i++)
        sorted[starts[(bits[i] - least) >> shift]++] = {bits[i], numbers[i]};
}

// Calls draw(triangles) for what a tile has not yet drawn of its bins, a vector at a time.
template <class Draw>
DEVICE void for_each_undrawn(const Framebuffer& frame, const Tiles& tiles, Tile& tile, u64 id_base,
                             Draw draw) {
    constexpr int RUN = 256;  // Between two looks at the depths.
    for_each_binned(tiles, tile, tile.list.y, [&](u32* numbers, int total) {
        const bool sorts = CUTOUTS && !LENS && total > 32;
        ByDepth sorted[CUTOUTS ? MOST_FOUND : 1];
        if (sorts) sort_by_depth(::DepthRule(*frame.view), tiles, numbers, total, sorted);
        TileHiZ hi_z;
        for (int next = 0, count = RUN; next < total;) {
            if (sorts) {
                hi_z.build(frame, tile);
                for (count = 0; next < total && count < RUN; next++) {
                    numbers[count] = sorted[next].number;
                    count += !hi_z.hides(overlap(tiles.rects[numbers[count]], tile.rect),
                                         sorted[next].nearest_bits);
                }
            } else {
                next = count = total;
            }
            for (int i = 0; i < count; i += SIMD_WIDTH) {
                BinnedTriangles binned(frame, tiles, tile.rect, numbers + i, count - i);
                binned.id = binned.id + U64(-id_base);
                draw(binned);
            }
        }
    });
    tile.list.y = tile.list.x;
}

}  // namespace simd
