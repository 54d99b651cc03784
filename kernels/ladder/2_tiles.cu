// Rung 2: bin the triangles into tiles, in shared memory (tiles.cuh).
// A block finds out once which triangles come near its tile, and its pixels try only those. The
// work falls to tiles × triangles, which is still too much if there are many.
#include "ladder/tiles.cuh"

KERNEL void draw_tiles(const Canvas* canvas) {
    __shared__ Bin bin;
    const Canvas c = *canvas;
    draw_by_tiles(c, bin, c.count, [](u32 i) { return i; });
}
