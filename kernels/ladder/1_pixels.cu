// Rung 1: a thread for each pixel, which tries every triangle.
// No two threads share a key, so nothing can race. But the work is pixels × triangles.
#include "ladder/canvas.cuh"

KERNEL void draw_pixels(const Canvas* canvas) {
    const Canvas c = *canvas;
    for (u32 pixel : each_thread(c.width * c.height)) {
        int x = pixel % c.width, y = pixel / c.width;
        u64 nearest = EMPTY_KEY;
        for (u32 id = 0; id < c.count; id++) {
            nearest = min(nearest, c.key_at(c.triangles[id], id, x, y));
        }
        c.keys[pixel] = nearest;
    }
}
