// Walking over a triangle's pixels, a stamp at a time.
#pragma once

#include "cpu/cutouts.h"
#include "cpu/order.h"

namespace simd {

// Triangles that are ready to be drawn: one in each lane, or the same one in all.
template <class Number>
struct Scanner {
    Sampler<Number> sampler;
    U64 id;
    u32 flip;
    Edges<Number> to_sample[TILE_PLANES];

    DEVICE Scanner(const Framebuffer& frame, const Sampler<Number>& sampler, U64 id)
        : sampler(sampler), id(id), flip(DepthRule(*frame.view).flip) {
        for (int s = 0; MULTISAMPLE && s < frame.plane_count; s++)
            to_sample[s] = sampler.to_sample(frame, s);
    }
    DEVICE Edges<Number> at_sample(Edges<Number> center, int s) const {
        return MULTISAMPLE ? center + to_sample[s] : center;
    }
    DEVICE U64 key_at(Edges<Number> edges) const {
        return make_key(__float_as_uint(sampler.q(edges)) ^ flip, id);
    }
};

template <class Number>
DEVICE Sampler<Number> in_all_lanes(const ::Sampler<i64>& s) {
    auto spread = [](::Edges<i64> e) { return Edges<Number>{e.x, e.y, e.z}; };
    return {spread(s.origin),     spread(s.right), spread(s.down),
            spread(s.lowered_by), s.slope,         s.base};
}

// Whether the edge functions stay within 32 bits over so many pixels, and a stamp more.
DEVICE bool fits_32_bits(const ::Sampler<i64>& s, int width, int height) {
    auto most = [&](i64 origin, i64 right, i64 down) {
        return max(origin, -origin) + max(right, -right) * (width + 4) +
               max(down, -down) * (height + 4);
    };
    return (most(s.origin.x, s.right.x, s.down.x) | most(s.origin.y, s.right.y, s.down.y) |
            most(s.origin.z, s.right.z, s.down.z)) < 1ll << 31;
}

// Most of a long row of stamps may lie outside the triangle. For each row, this finds between which
// pixels it may not, with one to spare; `covers` still has the last word.
DEVICE void find_spans(const ::Sampler<i64>& s, int width, int* begins, int* ends) {
    for (int first = 0; first < STAMPS_DOWN; first += SIMD_WIDTH) {
        const Float y = Float((lane_numbers() + first) * STAMP_ROWS);
        Float begin = 0;
        Float end = width;
        auto narrow = [&](i64 origin, i64 right, i64 down) {
            // An edge that is nearly level could cross anywhere, for all that a float can tell.
            if (max(right, -right) * 4096 <= max(down, -down)) return;
            const float widest = down > 0 ? STAMP_ROWS - 1 + OFF_CENTER : -OFF_CENTER;
            const Float crossing =
                mad(y + widest, float(down), float(origin)) * (-1 / float(right));
            if (right > 0) begin = max(begin, crossing - (1 + OFF_CENTER));
            if (right < 0) end = min(end, crossing + (2 + OFF_CENTER));
        };
        narrow(s.origin.x, s.right.x, s.down.x);
        narrow(s.origin.y, s.right.y, s.down.y);
        narrow(s.origin.z, s.right.z, s.down.z);
        (Int(min(begin, width)) & -4).store(begins + first);
        Int(max(end, 0)).store(ends + first);
    }
}

// Calls draw(scanner, edge functions at the centres, x, y) for the stamps that a triangle may cover
// in `part`, which lies within one tile.
template <class Draw>
DEVICE void scan_stamps(const Framebuffer& frame, const Setup& setup, Rect part, Draw draw) {
    const int left = part.x0 & -4;
    const int top = part.y0 & -STAMP_ROWS;
    const int width = part.x1 - left;
    const int height = part.y1 - top;
    const ::Sampler<i64> sampler = sampler_at(setup, left, top);
    int begins[STAMPS_DOWN], ends[STAMPS_DOWN];
    const bool is_wide = width > 16;
    if (is_wide) find_spans(sampler, width, begins, ends);
    auto scan = [&](auto number) {
        typedef decltype(number) Number;
        const Scanner<Number> scanner(frame, in_all_lanes<Number>(sampler), setup.id);
        const Edges<Number> across = scanner.sampler.right * 4;
        const Edges<Number> down = scanner.sampler.down * STAMP_ROWS;
        Edges<Number> start = scanner.sampler.at(Number(lane_x()), Number(lane_y()));
        for (int row = 0; row * STAMP_ROWS < height; row++) {
            const int begin = is_wide ? begins[row] : 0;
            const int end = is_wide ? ends[row] : width;
            Edges<Number> edges = begin ? start + scanner.sampler.right * begin : start;
            for (int x = begin; x < end; x += 4) {
                draw(scanner, edges, left + x, top + row * STAMP_ROWS);
                edges = edges + across;
            }
            start = start + down;
        }
    };
    if (fits_32_bits(sampler, width, height))
        scan(Int());
    else
        scan(Doubles());
}

// The depth test, in a tile that this core has to itself.
struct TileTester {
    const Framebuffer& frame;
    Tile& tile;
    CutoutQueue* cutouts;  // Or null, without CUTOUTS.

    template <class Number>
    DEVICE void test(const Scanner<Number>& scanner, const Edges<Number>& center, u32 stamp) const {
        auto key_at = [&](int s, Mask& is_in_front) {
            const Edges<Number> edges = scanner.at_sample(center, s);
            const U64 key = scanner.key_at(edges);
            is_in_front = covers(edges) & (key < tile.keys[s][stamp]);
            return key;
        };
        if (CUTOUTS) {
            const Stamp at = tile.stamp(stamp);
            cutouts->add(lane_x() + at.x, lane_y() + at.y, scanner.id.low, key_at);
            if (cutouts->is_full()) flush();
            return;
        }
        for (int s = 0; s < plane_count(frame); s++) {
            Mask is_in_front;
            const U64 key = key_at(s, is_in_front);
            tile.keys[s][stamp] = select(is_in_front, key, tile.keys[s][stamp]);
        }
    }
    DEVICE void flush() const {
        cutouts->flush([&tile = tile](u32 x, u32 y, int s, u64 key) {
            u32* high = reinterpret_cast<u32*>(&tile.keys[s][stamp_number(x, y)]) +
                        y % STAMP_ROWS * 4 + x % 4;
            u32* low = high + SIMD_WIDTH;
            key = min(key, u64(*high) << 32 | *low);
            *high = key >> 32;
            *low = key;
        });
    }
};

// Calls draw(setup, part) for each of these lanes' triangles that may touch its part of the tile.
template <class Draw>
DEVICE void one_by_one(const Framebuffer& frame, const BinnedTriangles& binned, Mask lanes,
                       Draw draw) {
    for_each_lane(lanes, [&](int i) {
        const Setup setup = queue_entry(frame, lane_of(binned.triangle, i), binned.id[i]);
        if (may_touch(setup, binned.part(i))) draw(setup, binned.part(i));
    });
}

// These are set up together. Each is then spread over all lanes, and walks over its whole box.
DEVICE void draw_medium(const Framebuffer& frame, const BinnedTriangles& binned, Mask lanes,
                        const StampBox& stamps, TileTester tester) {
    const Triangle& t = binned.triangle;
    const Sampler<Int> all =
        set_up<Int>(t, t.area<Int>(), binned.box.x0 & -4, binned.box.y0 & -STAMP_ROWS);
    const Edges<Int> to_next_row = all.right * (4 - 4 * stamps.columns) + all.down * STAMP_ROWS;
    for_each_lane(lanes, [&](int i) {
        const Scanner<Int> scanner(frame, spread(all, i), spread(binned.id, i));
        const Edges<Int> steps[2] = {scanner.sampler.right * 4, spread(to_next_row, i)};
        Edges<Int> edges = scanner.sampler.at(lane_x(), lane_y());
        stamps.walk(i, [&](u32 stamp, bool ends_row) {
            tester.test(scanner, edges, stamp);
            edges = edges + steps[ends_row];
        });
    });
}

OUT_OF_LINE void draw_bins(const Framebuffer& frame, const Tiles& tiles, Tile& tile, u64 id_base,
                           CutoutQueue* cutouts) {
    const TileTester tester = {frame, tile, cutouts};
    for_each_undrawn(frame, tiles, tile, id_base, [&](const BinnedTriangles& binned) {
        const StampBox stamps(binned.box);
        const Mask is_medium =
            binned.lanes & binned.triangle.fits_32_bits() & (stamps.count <= 512 / SIMD_WIDTH);
        if (any(is_medium)) draw_medium(frame, binned, is_medium, stamps, tester);
        one_by_one(frame, binned, binned.lanes & !is_medium, [&](const Setup& setup, Rect part) {
            scan_stamps(frame, setup, part,
                        [&](const auto& scanner, const auto& center, int x, int y) {
                            tester.test(scanner, center, stamp_number(x, y));
                        });
        });
    });
    if (CUTOUTS) tester.flush();
}

}  // namespace simd
