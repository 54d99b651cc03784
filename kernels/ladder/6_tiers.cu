// Rung 6: three tiers. A triangle that fills the screen is too much even for a warp, so the largest
// go to rung 2's tiles. Its weakness no longer matters: only a few triangles can be that large.
// Between these two launches comes rung 5's `draw_medium`.
#include "ladder/steps.cuh"
#include "ladder/tiles.cuh"

constexpr int MEDIUM_PIXELS = 64 * 64;

KERNEL void sort_by_size(const Canvas* canvas) {
    const Canvas c = *canvas;
    for (u32 id : each_thread(c.count)) {
        const PixelBox box = c.box_of(c.triangles[id]);
        if (box.pixels() <= SMALL_PIXELS) {
            draw_in_steps(c, id, box);
        } else if (box.pixels() <= MEDIUM_PIXELS) {
            c.medium.add(id);
        } else {
            c.large.add(id);
        }
    }
}

KERNEL void draw_large(const Canvas* canvas) {
    __shared__ Bin bin;
    const Canvas c = *canvas;
    draw_by_tiles(c, bin, *c.large.length, [&](u32 i) { return c.large.ids[i]; });
}
