// Drawing by stepping the edge functions, for rung 4 and those above it.
#pragma once

#include "ladder/canvas.cuh"

// A thread draws a box of up to this many pixels by itself. Past that, a warp's lanes share it.
constexpr int SMALL_PIXELS = 32;

// Draws every `across`th pixel of every `down`th row of the box.
DEVICE void draw_in_steps(const Canvas& c, u32 id, PixelBox box, int across = 1, int down = 1) {
    if (box.x0 >= box.x1 || box.y0 >= box.y1) return;
    const Triangle t = c.triangles[id];
    const Sampler<i64> sampler = set_up<i64>(t, t.area(), box.x0, box.y0);
    Edges<i64> row = sampler.origin;
    for (int y = box.y0; y < box.y1; y += down, row = row + sampler.down * down) {
        Edges<i64> edges = row;
        for (int x = box.x0; x < box.x1; x += across, edges = edges + sampler.right * across) {
            if (covers(edges)) atomicMin(&c.keys[y * c.width + x], c.key(sampler, edges, id));
        }
    }
}
