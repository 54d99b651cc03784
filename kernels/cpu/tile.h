// A tile: a square of the image, small enough to stay in a core's cache from Raster to Blend.
// It is made of stamps four pixels wide, each of which fills a SIMD vector.
#pragma once

#include "cpu/keys.h"

namespace simd {

constexpr int TILE_SIDE = CPU_TILE_SIDE;
constexpr int STAMP_ROWS = SIMD_WIDTH / 4;
constexpr int STAMPS_ACROSS = TILE_SIDE / 4;
constexpr int TILE_STAMPS = TILE_SIDE * TILE_SIDE / SIMD_WIDTH;
constexpr int TILE_PLANES = MULTISAMPLE ? MAX_PLANES : 1;

DEVICE Int lane_x() { return lane_numbers() & 3; }
DEVICE Int lane_y() { return lane_numbers() >> 2; }

struct Stamp {
    int number;  // In its tile.
    int x, y;    // Of its first pixel, in the image.

    DEVICE Mask is_in_image(const Framebuffer& frame) const {
        return (lane_x() < frame.width - x) & (lane_y() < frame.height - y);
    }
    // Its pixels' numbers, in an image with rows of this length.
    DEVICE UInt pixels(int pitch) const {
        return UInt(lane_y() * pitch + lane_x() + (y * pitch + x));
    }

    // Writes an output image, unless that is null.
    template <class Value, class Values>
    DEVICE void store(const Framebuffer& frame, Value* image, const Values& values) const {
        if (!image) return;
        Value* first = image + u64(y) * frame.width + x;
        if (sizeof(Value) == 4 && x + 4 <= frame.width && y + STAMP_ROWS <= frame.height) {
            UNROLL for (int row = 0; row < STAMP_ROWS; row++) {
                __builtin_memcpy(first + row * frame.width,
                                 reinterpret_cast<const char*>(&values) + 16 * row, 16);
            }
            return;
        }
        for_each_lane(is_in_image(frame),
                      [&](int i) { first[i / 4 * frame.width + i % 4] = values[i]; });
    }

    // A plane of the Framebuffer. Those are padded to whole stamps.
    DEVICE U64 load(const Framebuffer& frame, const u64* plane) const {
        const u64* first = plane + u64(y) * frame.pitch + x;
#if SIMD_WIDTH == 16
        auto row = [&](int k) {
            return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(first + k * frame.pitch));
        };
        const __m512i upper = _mm512_inserti64x4(_mm512_castsi256_si512(row(0)), row(1), 1);
        const __m512i lower = _mm512_inserti64x4(_mm512_castsi256_si512(row(2)), row(3), 1);
        auto words = [&](Int which) {
            return UInt::of(_mm512_permutex2var_epi32(upper, __m512i(which.native), lower));
        };
        return {words(2 * lane_numbers() + 1), words(2 * lane_numbers())};
#else
        const Float4 words = gather_words<2, 2>(first, UInt(lane_y() * frame.pitch + lane_x()));
        return {UInt::of(words.y), UInt::of(words.x)};
#endif
    }
};

struct Tile {
    Rect rect;
    TileState& state;
    U64 keys[TILE_PLANES][TILE_STAMPS];

    DEVICE Tile(const Framebuffer& frame, const Tiles& tiles, u32 number)
        : state(tiles.states[number]) {
        const int x = number % tiles_across(frame) * TILE_SIDE;
        const int y = number / tiles_across(frame) * TILE_SIDE;
        rect = {u16(x), u16(y), u16(min(x + TILE_SIDE, frame.width)),
                u16(min(y + TILE_SIDE, frame.height))};
    }
    static DEVICE u32 tiles_across(const Framebuffer& frame) {
        return blocks_of(frame.width, TILE_SIDE);
    }
    static DEVICE u32 count(const Framebuffer& frame) {
        return tiles_across(frame) * blocks_of(frame.height, TILE_SIDE);
    }

    // The stamp whose first pixel is (x, y).
    DEVICE Stamp stamp_at(int x, int y) const {
        return {(y - rect.y0) / STAMP_ROWS * STAMPS_ACROSS + (x - rect.x0) / 4, x, y};
    }
    template <class Visit>
    DEVICE void for_each_stamp(Visit visit) const {
        for (int y = rect.y0; y < rect.y1; y += STAMP_ROWS) {
            for (Stamp stamp = stamp_at(rect.x0, y); stamp.x < rect.x1;
                 stamp.x += 4, stamp.number++)
                visit(stamp);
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

    // The opaque triangles that won sample s of a stamp's pixels, or NO_ID.
    DEVICE U64 winners(const Framebuffer& frame, Stamp stamp, int s) const {
        const U64 key = keys[s][stamp.number];
        const u32 far_bits = frame.view->far_bits;
        const UInt limit =
            FULL_SHADING ? depth_limit(frame, far_bits, stamp.pixels(frame.pitch)) : far_bits;
        const U64 id =
            MANY_IDS ? stamp.load(frame, frame.winners + sample_at(frame, 0, s)) : id_of(key);
        return select((depth_bits_of(key) <= limit) & stamp.is_in_image(frame), id, NO_ID);
    }
};

}  // namespace simd
