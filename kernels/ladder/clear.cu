// Every rung starts with this, and its time counts.
#include "ladder/canvas.cuh"

KERNEL void clear(const Canvas* canvas) {
    const Canvas c = *canvas;
    for (u32 pixel : each_thread(c.width * c.height)) c.keys[pixel] = EMPTY_KEY;
    if (blockIdx.x == 0 && threadIdx.x == 0) *c.medium.length = *c.large.length = 0;
}
