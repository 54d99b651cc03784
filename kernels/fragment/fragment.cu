// The Fragment stage as launches of its own. A fused frame shades in blend/fused.cu instead.
#include "fragment/shade.cuh"

KERNEL void __launch_bounds__(256) shade_pixels(const __grid_constant__ Pipeline p) {
    note_start(p);
    for_each_run(p, [&](int x, int y) {
        Lanes4 color;
        shade_run(p, x, y, color);
        float4* surface = p.surface + y * p.pitch + x;
        FOR_LANES (i) surface[i] = color[i];
    });
}

KERNEL void __launch_bounds__(256) shade_layers(const __grid_constant__ Pipeline p) {
    note_start(p);
    u32 count = layer_count(p);
    for (u32 run : each_thread(blocks_of(count, LANES))) {
        u64 ids[LANES];
        Surface surface;
        for (int i = 0; i < LANES; i++) {
            const Layer& layer = p.layers[min(run * LANES + i, count - 1)];
            ids[i] = layer.id;
            surface.subpixel.set(i, center_of(layer.pixel % p.pitch, layer.pixel / p.pitch));
        }
        Lanes4 color;
        shade(p, ids, surface, color);
        for (int i = 0; i < LANES; i++) {
            if (run * LANES + i < count) p.layer_colors[run * LANES + i] = color[i];
        }
    }
}
