// A stamp: pixels that fill a SIMD vector, in rows of four. Tiles are made of them.
#pragma once

#include "cpu/keys.h"

namespace simd {

constexpr int TILE_SIDE = CPU_TILE_SIDE;
constexpr int STAMP_ROWS = SIMD_WIDTH / 4;
constexpr int STAMPS_ACROSS = TILE_SIDE / 4;
constexpr int STAMPS_DOWN = TILE_SIDE / STAMP_ROWS;
constexpr int TILE_PIXELS = TILE_SIDE * TILE_SIDE;
constexpr int TILE_STAMPS = TILE_PIXELS / SIMD_WIDTH;
constexpr int TILE_PLANES = MULTISAMPLE ? MAX_PLANES : 1;

DEVICE Int lane_x() { return lane_numbers() & 3; }
DEVICE Int lane_y() { return lane_numbers() >> 2; }

// The stamps under boxes that lie within a tile.
struct StampBox {
    Int first, columns, count;

    DEVICE explicit StampBox(const PixelBox& box) {
        constexpr int ROW_BITS = __builtin_ctz(STAMP_ROWS);
        first = ((box.y0 & (TILE_SIDE - 1)) >> ROW_BITS) * STAMPS_ACROSS +
                ((box.x0 & (TILE_SIDE - 1)) >> 2);
        columns = ((box.x1 + 3) >> 2) - (box.x0 >> 2);
        count = columns * (((box.y1 + (STAMP_ROWS - 1)) >> ROW_BITS) - (box.y0 >> ROW_BITS));
    }
    // Calls visit(stamp, ends_row) over lane i's box. It is one flat loop with no branch, since a
    // core cannot foresee where a small triangle's rows end.
    template <class Visit>
    DEVICE void walk(int i, Visit visit) const {
        const int width = columns[i];
        u32 stamp = first[i];
        int left_in_row = width;
        for (int n = count[i]; n > 0; n--) {
            left_in_row--;
            const bool ends_row = left_in_row == 0;
            visit(stamp, ends_row);
            stamp += 1 + (-ends_row & (STAMPS_ACROSS - width));
            left_in_row += -ends_row & width;
        }
    }
};

DEVICE u32 stamp_number(u32 x, u32 y) {
    return y % TILE_SIDE / STAMP_ROWS * STAMPS_ACROSS + x % TILE_SIDE / 4;
}

struct Stamp {
    int number;         // In its tile.
    int x, y;           // Of its first pixel, in the image.
    int columns, rows;  // From there to the image's edges.

    DEVICE bool is_whole() const { return columns >= 4 && rows >= STAMP_ROWS; }
    DEVICE Mask is_in_image() const {
        if (__builtin_expect(is_whole(), true)) return true;
        return (lane_x() < columns) & (lane_y() < rows);
    }
    // Its pixels' numbers, in an image with rows of this length.
    DEVICE UInt pixels(int pitch) const {
        return UInt(lane_y() * pitch + lane_x() + (y * pitch + x));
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

// One of the outputs. It is null if nobody asked for it.
template <class Value>
struct Image {
    Value* first;
    int width;

    template <class Values>
    DEVICE void store(Stamp stamp, const Values& values) const {
        if (!first) return;
        Value* corner = first + u64(stamp.y) * width + stamp.x;
        if (sizeof(Value) == 4 && stamp.is_whole()) {
            UNROLL for (int row = 0; row < STAMP_ROWS; row++) {
                prefetch(corner + (row + 4) * width);
                __builtin_memcpy(corner + row * width,
                                 reinterpret_cast<const char*>(&values) + 16 * row, 16);
            }
            return;
        }
        const Values copy = values;
        for_each_lane(stamp.is_in_image(), [&](int i) { corner[i / 4 * width + i % 4] = copy[i]; });
    }
};

}  // namespace simd
