// Drawing by tiles, for rungs 2 and 6.
#pragma once

#include "ladder/canvas.cuh"

constexpr int TILE = 16, BATCH = 1024;

// In shared memory: the triangles of one batch that may touch the tile.
struct Bin {
    u32 count, ids[BATCH];
};

// A block for each tile. It draws the triangles id_of(0) to id_of(count - 1).
template <class IdOf>
DEVICE void draw_by_tiles(const Canvas& c, Bin& bin, u32 count, IdOf id_of) {
    const u32 columns = blocks_of(c.width, TILE);
    for (u32 tile : each_block(columns * blocks_of(c.height, TILE))) {
        const int left = tile % columns * TILE, top = tile / columns * TILE;
        for (u32 first = 0; first < count; first += BATCH) {
            if (threadIdx.x == 0) bin.count = 0;
            __syncthreads();
            // First the threads share out the triangles ...
            for (u32 i : across_block(min(count - first, u32(BATCH)))) {
                PixelBox box = c.box_of(c.triangles[id_of(first + i)]);
                if (box.x0 < left + TILE && box.x1 > left && box.y0 < top + TILE && box.y1 > top) {
                    bin.ids[atomicAdd_block(&bin.count, 1u)] = id_of(first + i);
                }
            }
            __syncthreads();
            // ... and then the pixels. A pixel has one thread, so the depth test needs no atomic.
            for (u32 i : across_block(bin.count ? TILE * TILE : 0)) {
                int x = left + i % TILE, y = top + i / TILE;
                if (x >= c.width || y >= c.height) continue;
                u64 nearest = c.keys[y * c.width + x];
                for (u32 k = 0; k < bin.count; k++) {
                    nearest = min(nearest, c.key_at(c.triangles[bin.ids[k]], bin.ids[k], x, y));
                }
                c.keys[y * c.width + x] = nearest;
            }
            __syncthreads();  // Everyone has read the list.
        }
    }
}
