// Rung 4: set each triangle up once, and step its edge functions (steps.cuh).
// They are linear, so the next pixel costs three additions. Being whole numbers, they never drift.
#include "ladder/steps.cuh"

KERNEL void step_triangles(const Canvas* canvas) {
    const Canvas c = *canvas;
    for (u32 id : each_thread(c.count)) draw_in_steps(c, id, c.box_of(c.triangles[id]));
}
