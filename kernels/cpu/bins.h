// How cores share the image. A CPU has no atomicMin for a vector, so a core has each tile that it
// draws in to itself. It either locks the few tiles under a meshlet and draws there at once, or it
// leaves a triangle in the bins of its tiles, for whichever core later takes each.
#pragma once

#include "cpu/scan.h"

namespace simd {

// Everyone goes through tiles in the same order, so no two cores can wait for each other.
template <class Visit>
DEVICE void for_each_tile(const Framebuffer& frame, const Tiles& tiles, Rect rect, Visit visit) {
    for (int y = rect.y0 / TILE_SIDE; y * TILE_SIDE < rect.y1; y++) {
        TileState* row = tiles.states + y * Tile::tiles_across(frame);
        for (int x = rect.x0 / TILE_SIDE; x * TILE_SIDE < rect.x1; x++) visit(row[x]);
    }
}

DEVICE void lock_tiles(const Framebuffer& frame, const Tiles& tiles, Rect rect) {
    for_each_tile(frame, tiles, rect, [](TileState& tile) {
        for (int tries = 0; __atomic_exchange_n(&tile.is_locked, 1, __ATOMIC_ACQUIRE); tries++) {
            if (tries > 100) sched_yield();
        }
        tile.has_keys = true;
    });
}

DEVICE void unlock_tiles(const Framebuffer& frame, const Tiles& tiles, Rect rect) {
    for_each_tile(frame, tiles, rect,
                  [](TileState& tile) { __atomic_store_n(&tile.is_locked, 0, __ATOMIC_RELEASE); });
}

// Neighbouring triangles mostly lie in the same tiles, so they are binned a few at a time.
struct Binner {
    static constexpr int AT_ONCE = 32;
    const Framebuffer& frame;
    const RasterPass& pass;
    const Tiles& tiles;
    int count = 0;
    Setup waiting[AT_ONCE];

    DEVICE Binner(const Framebuffer& frame, const RasterPass& pass, const Tiles& tiles)
        : frame(frame), pass(pass), tiles(tiles) {}

    DEVICE void add(const Setup& setup) {
        waiting[count++] = setup;
        if (count == AT_ONCE) flush();
    }

    OUT_OF_LINE void flush() {
        if (count == 0) return;
        const u64 first = pass.large.reserve(count);
        Rect all = waiting[0].rect;
        for (int i = 0; i < count; i++) {
            const Rect r = waiting[i].rect;
            all = {min(all.x0, r.x0), min(all.y0, r.y0), max(all.x1, r.x1), max(all.y1, r.y1)};
            put_large(pass, first + i, waiting[i]);
        }
        u32 bin_count = 0;
        for_each_tile(frame, tiles, all, [&](TileState&) { bin_count++; });
        u64 bin = tiles.bins.reserve(bin_count);
        if (first + count <= pass.large.capacity && bin + bin_count <= tiles.bins.capacity) {
            for_each_tile(frame, tiles, all, [&](TileState& tile) {
                tiles.bins[bin] = {u32(first), u32(count),
                                   atomicExch(&tile.last_bin, u32(bin + 1))};
                bin++;
            });
        }
        count = 0;
    }
};

// Calls draw(setup, its part of the tile) for each triangle in a tile's bins, and empties them.
template <class Draw>
DEVICE void for_each_binned(const RasterPass& pass, const Tiles& tiles, Tile& tile, Draw draw) {
    const Setup* setups = pass.large.items;
    const Rect* rects = pass.large_rects;
    for (u32 next = tile.state.last_bin; next;) {
        const TileBin bin = tiles.bins[next - 1];
        next = bin.next;
        u32 found = 0;
        for (u32 i = 0; i < bin.count; i++)
            found |= u32(overlaps(rects[bin.first + i], tile.rect)) << i;
        for (; found; found &= found - 1) {
            const Setup& setup = setups[bin.first + __builtin_ctz(found)];
            const Rect part = overlap(setup.rect, tile.rect);
            if (may_touch(setup, part)) draw(setup, part);
        }
    }
    tile.state.last_bin = 0;
}

OUT_OF_LINE void draw_bins(const Framebuffer& frame, const RasterPass& pass, const Tiles& tiles,
                           Tile& tile) {
    for_each_binned(pass, tiles, tile,
                    [&](const Setup& setup, Rect part) { draw_in_tile(frame, setup, part, tile); });
}

}  // namespace simd
