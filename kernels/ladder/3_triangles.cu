// Rung 3: turn the loops inside out. A thread for each triangle visits only its bounding box.
// Now threads meet in the same pixel, so the depth test is an atomicMin. And one large triangle
// keeps one thread busy long after all the others have finished.
#include "ladder/canvas.cuh"

KERNEL void draw_triangles(const Canvas* canvas) {
    const Canvas c = *canvas;
    for (u32 id : each_thread(c.count)) {
        const PixelBox box = c.box_of(c.triangles[id]);
        for (int y = box.y0; y < box.y1; y++) {
            for (int x = box.x0; x < box.x1; x++) {
                u64 key = c.key_at(c.triangles[id], id, x, y);
                if (key != EMPTY_KEY) atomicMin(&c.keys[y * c.width + x], key);
            }
        }
    }
}
