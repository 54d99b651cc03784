// Rung 5: balance the load. A thread draws its triangle only if it is small, and lists it if not.
// A second launch gives each listed triangle a whole warp, whose lanes cover 8×4 pixels at a step.
#include "ladder/steps.cuh"

constexpr int COLUMNS = WARP_SIZE > 1 ? 8 : 1;  // On a CPU, a warp is one thread.

KERNEL void draw_small(const Canvas* canvas) {
    const Canvas c = *canvas;
    for (u32 id : each_thread(c.count)) {
        const PixelBox box = c.box_of(c.triangles[id]);
        if (box.pixels() <= SMALL_PIXELS) {
            draw_in_steps(c, id, box);
        } else {
            c.medium.add(id);
        }
    }
}

KERNEL void draw_medium(const Canvas* canvas) {
    const Canvas c = *canvas;
    for (u32 i : each_warp(*c.medium.length)) {
        const u32 id = c.medium.ids[i];
        PixelBox box = c.box_of(c.triangles[id]);
        box.x0 += lane_index() % COLUMNS;
        box.y0 += lane_index() / COLUMNS;
        draw_in_steps(c, id, box, COLUMNS, WARP_SIZE / COLUMNS);
    }
}
