// A tile: a square of the image, small enough to stay in a core's cache from Raster to Blend.
#pragma once

#include "cpu/stamp.h"
#include "raster/setup.cuh"

namespace simd {

struct Tile {
    Rect rect;
    TileState& state;
    uint2& list;  // Of bins.
    u32 far_bits;
    U64 keys[TILE_PLANES][TILE_STAMPS];

    DEVICE Tile(const Framebuffer& frame, const Tiles& tiles, u32 number)
        : state(tiles.states[number]), list(tiles.lists[number]), far_bits(frame.view->far_bits) {
        const int x = number % tiles_across(frame) * TILE_SIDE;
        const int y = number / tiles_across(frame) * TILE_SIDE;
        rect = {u16(x), u16(y), u16(min(x + TILE_SIDE, frame.width)),
                u16(min(y + TILE_SIDE, frame.height))};
    }
    DEVICE bool has_bins_to_draw() const { return list.x != list.y; }
    static DEVICE u32 tiles_across(const Framebuffer& frame) {
        return blocks_of(frame.width, TILE_SIDE);
    }
    static DEVICE u32 count(const Framebuffer& frame) {
        return tiles_across(frame) * blocks_of(frame.height, TILE_SIDE);
    }

    DEVICE Stamp stamp(u32 number) const {
        const int x = rect.x0 + number % STAMPS_ACROSS * 4;
        const int y = rect.y0 + number / STAMPS_ACROSS * STAMP_ROWS;
        return {int(number), x, y, rect.x1 - x, rect.y1 - y};
    }
    // A sample's place counts lanes through all the stamps and planes.
    DEVICE Float2 subpixel(const Framebuffer& frame, UInt places) const {
        const Int lane = Int(places) & (SIMD_WIDTH - 1);
        const Int stamp = Int(places) >> __builtin_ctz(SIMD_WIDTH) & (TILE_STAMPS - 1);
        const Int x = ((stamp & (STAMPS_ACROSS - 1)) << 2) + (lane & 3) + rect.x0;
        const Int y = (stamp >> __builtin_ctz(STAMPS_ACROSS)) * STAMP_ROWS + (lane >> 2) + rect.y0;
        const Int s = Int(places) >> __builtin_ctz(TILE_PIXELS);
        return sample_place(frame, x, y, MULTISAMPLE && frame.supersample ? s : CENTER);
    }
    template <class Visit>
    DEVICE void for_each_stamp(Visit visit) const {
        const Rect r = rect;
        for (int y = r.y0; y < r.y1; y += STAMP_ROWS) {
            int number = stamp_number(0, y);
            for (int x = r.x0; x < r.x1; x += 4) visit(Stamp{number++, x, y, r.x1 - x, r.y1 - y});
        }
    }
    // Calls visit(first sample, count) for each of its rows, in each plane of the Framebuffer.
    template <class Visit>
    DEVICE void for_each_row(const Framebuffer& frame, Visit visit) const {
        const int count = blocks_of(rect.x1 - rect.x0, 4) * 4;
        for (int s = 0; s < plane_count(frame); s++) {
            for (int y = rect.y0; y < rect.y1; y++)
                visit(sample_at(frame, y * frame.pitch + rect.x0, s), count);
        }
    }

    DEVICE void clear_keys(const Framebuffer& frame) {
        __builtin_memset(keys, 0xFF, plane_count(frame) * sizeof keys[0]);
    }
    DEVICE void load_keys(const Framebuffer& frame) {
        for_each_row(frame, [&](u64 first, int count) { prefetch(frame.keys + first, 8 * count); });
        for (int s = 0; s < plane_count(frame); s++) {
            const u64* plane = frame.keys + sample_at(frame, 0, s);
            for_each_stamp([&](Stamp stamp) { keys[s][stamp.number] = stamp.load(frame, plane); });
        }
    }
    DEVICE void store_keys(const Framebuffer& frame) {
        for (int s = 0; s < plane_count(frame); s++) {
            for_each_stamp([&](Stamp stamp) {
                alignas(64) u64 whole[SIMD_WIDTH];
                VECTORIZE FOR_LANES(i) whole[i] = keys[s][stamp.number][i];
                u64* first = frame.keys + sample_at(frame, stamp.y * frame.pitch + stamp.x, s);
                UNROLL for (int row = 0; row < STAMP_ROWS; row++)
                    __builtin_memcpy(first + row * frame.pitch, whole + 4 * row, 32);
            });
        }
        state.has_keys = true;
    }
    // The last pass to read the Framebuffer's samples empties them for the next frame.
    DEVICE void empty_framebuffer(const Framebuffer& frame) {
        for_each_row(frame, [&](u64 first, int count) {
            __builtin_memset(frame.keys + first, 0xFF, 8 * count);
            if (LAYERS) __builtin_memset(frame.lists.first_link + first, 0xFF, 4 * count);
        });
        state.has_keys = false;
    }

    DEVICE Mask has_layers(const Framebuffer& frame, Stamp stamp, int s) const {
        if (!LAYERS) return false;
        return gather(frame.lists.first_link + sample_at(frame, 0, s), stamp.pixels(frame.pitch)) !=
               NO_LINK;
    }

    DEVICE U64 ids(const Framebuffer& frame, u32 stamp, int s) const {
        if (!MANY_IDS) return id_of(keys[s][stamp]);
        return this->stamp(stamp).load(frame, frame.winners + sample_at(frame, 0, s));
    }
    // Whether an opaque triangle won sample s of a stamp's pixels.
    DEVICE Mask is_won(const Framebuffer& frame, Stamp stamp, int s) const {
        const UInt limit =
            FULL_SHADING ? depth_limit(frame, far_bits, stamp.pixels(frame.pitch)) : far_bits;
        return Int(depth_bits_of(keys[s][stamp.number])) <= Int(limit);
    }
    // Those triangles, or NO_ID.
    DEVICE U64 winners(const Framebuffer& frame, Stamp stamp, int s) const {
        return select(is_won(frame, stamp, s) & stamp.is_in_image(), ids(frame, stamp.number, s),
                      NO_ID);
    }
};

}  // namespace simd
