// How cores share the image. A CPU has no atomicMin for a vector, so a core has each tile that it
// draws in to itself. It either locks the few tiles under a meshlet and draws there at once, or it
// leaves a triangle in the bins of its tiles, for whichever core later takes each.
#pragma once

#include "cpu/tile.h"

namespace simd {

DEVICE int pixels_in(Rect r) { return (r.x1 - r.x0) * (r.y1 - r.y0); }

// Everyone goes through tiles in the same order, so no two cores can wait for each other.
template <class Visit>
DEVICE void for_each_tile(const Framebuffer& frame, Rect rect, Visit visit) {
    for (int y = rect.y0 / TILE_SIDE; y * TILE_SIDE < rect.y1; y++) {
        for (int x = rect.x0 / TILE_SIDE; x * TILE_SIDE < rect.x1; x++)
            visit(y * Tile::tiles_across(frame) + x);
    }
}

DEVICE void lock_tiles(const Framebuffer& frame, TileState* states, Rect rect) {
    for_each_tile(frame, rect, [&](u32 tile) {
        for (int tries = 0; __atomic_exchange_n(&states[tile].is_locked, 1, __ATOMIC_ACQUIRE);
             tries++) {
            if (tries > 100) sched_yield();
        }
        states[tile].has_keys = true;
    });
}

DEVICE void unlock_tiles(const Framebuffer& frame, TileState* states, Rect rect) {
    for_each_tile(frame, rect, [&](u32 tile) {
        __atomic_store_n(&states[tile].is_locked, 0, __ATOMIC_RELEASE);
    });
}

// Neighbouring triangles mostly lie in the same tiles, so they are binned a few at a time.
struct Binner {
    static constexpr int AT_ONCE = 64;
    const Framebuffer& frame;
    const Tiles& tiles;
    u64 id_base;
    int count = 0;
    u64 large = 0;  // For the frame's statistics.
    Rect all;
    Rect rects[AT_ONCE];
    ::Triangle waiting[AT_ONCE];

    DEVICE Binner(const Framebuffer& frame, const Tiles& tiles, u64 id_base)
        : frame(frame), tiles(tiles), id_base(id_base) {}

    DEVICE void add(const ::Triangle& triangle, u64 id, Rect r, bool is_large) {
        if (count == 0) all = r;
        all = {min(all.x0, r.x0), min(all.y0, r.y0), max(all.x1, r.x1), max(all.y1, r.y1)};
        rects[count] = r;
        large += is_large;
        waiting[count] = triangle;
        waiting[count].a.unused = (id_base + id) >> 32;
        waiting[count].b.unused = id_base + id;
        waiting[count].c.unused = is_large;
        if (++count == AT_ONCE) flush();
    }
    // Pieces of clipped triangles, and of lines, count as large.
    DEVICE void add_piece(const ::Triangle& triangle, u64 id) {
        add(triangle, id, rect_of(triangle.box(frame)), true);
    }

    OUT_OF_LINE void flush() {
        if (count == 0) return;
        u32 bin_count = 0;
        for_each_tile(frame, all, [&](u32) { bin_count++; });
        const u64 first = tiles.triangles.reserve(count);
        u64 bin = tiles.bins.reserve(bin_count);
        if (first + count <= tiles.triangles.capacity && bin + bin_count <= tiles.bins.capacity) {
            for_each_tile(frame, all, [&](u32 tile) {
                const u32 next = atomicExch(&tiles.lists[tile].x, u32(bin + 1));
                tiles.bins[bin++] = {u32(first), u32(count), next};
            });
            __builtin_memcpy(tiles.triangles.items + first, waiting, count * sizeof(Binned));
            __builtin_memcpy(tiles.rects + first, rects, count * sizeof(Rect));
        }
        count = 0;
    }
};

// A vector of binned triangles, and the part of a tile that each may cover.
struct BinnedTriangles {
    Mask lanes;
    Triangle triangle;
    U64 id;
    PixelBox box;

    DEVICE BinnedTriangles(const Framebuffer& frame, const Tiles& tiles, Rect tile,
                           const u32* numbers, int count)
        : lanes(lane_numbers() < count) {
        const UInt first = select(lanes, UInt::load(numbers), numbers[0]) * 3;
        const float4* corners = reinterpret_cast<const float4*>(&tiles.triangles[0]);
        const Float4 a = gather(corners, first);
        const Float4 b = gather(corners + 1, first);
        const Float4 c = gather(corners + 2, first);
        triangle = {snapped_of(a), snapped_of(b), snapped_of(c)};
        id = {UInt::of(a.w), UInt::of(b.w)};
        const PixelBox whole = triangle.box(frame);
        box = {max(whole.x0, tile.x0), max(whole.y0, tile.y0), min(whole.x1, tile.x1),
               min(whole.y1, tile.y1)};
    }
    DEVICE Rect part(int i) const { return rect_of({box.x0[i], box.y0[i], box.x1[i], box.y1[i]}); }
};

constexpr int MOST_FOUND = CUTOUTS ? 8192 : 320;  // Cutouts are sorted, so many at once is better.

// Calls visit(numbers, count) for the triangles that are in a tile's bins, from the newest to just
// before `end`.
template <class Visit>
DEVICE void for_each_binned(const Tiles& tiles, const Tile& tile, u32 end, Visit visit) {
    u32 found[MOST_FOUND + SIMD_WIDTH];
    const Rect* rects = tiles.rects;
    const TileBin* bins = tiles.bins.items;
    for (u32 next = tile.list.x; next != end;) {
        int count = 0;
        for (; next != end && count <= MOST_FOUND - Binner::AT_ONCE; next = bins[next - 1].next) {
            const TileBin bin = bins[next - 1];
            for (u32 first = bin.first; first < bin.first + bin.count; first += SIMD_WIDTH) {
                const UInt numbers = min(UInt(lane_numbers()) + first, bin.first + bin.count - 1);
                const UInt2 r = gather(reinterpret_cast<const uint2*>(rects), numbers);
                const Mask meets =
                    (Int(r.x & 0xFFFF) < tile.rect.x1) & (Int(r.x >> 16) < tile.rect.y1) &
                    (Int(r.y & 0xFFFF) > tile.rect.x0) & (Int(r.y >> 16) > tile.rect.y0) &
                    (lane_numbers() < bin.first + bin.count - first);
                store_chosen(found + count, meets, numbers);
                count += __popc(meets.bits());
            }
        }
        for (int i = 0; i < count; i++) prefetch(&tiles.triangles[found[i]]);
        visit(found, count);
    }
}

}  // namespace simd
