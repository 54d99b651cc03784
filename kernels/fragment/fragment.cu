// The Fragment stage as launches of its own. A fused frame shades in blend/fused.cu instead.
#include "fragment/shade.cuh"

KERNEL void __launch_bounds__(256) shade_pixels(const __grid_constant__ Pipeline p) {
    note_start(p);
    for_each_run(p, [&](Run run) {
        Lanes4 color;
        shade_run(p, run, color);
        run.store(p.surface, color);
    });
}

KERNEL void __launch_bounds__(256) shade_layers(const __grid_constant__ Pipeline p) {
    note_start(p);
    u32 count = layer_count(p);
    for (u32 run : each_thread(blocks_of(count, LANES))) {
        Samples samples;
        for (int i = 0; i < LANES; i++) {
            const Layer& layer = p.layers[min(run * LANES + i, count - 1)];
            samples.id[i] = layer.id;
            samples.subpixel.set(i, center_of(layer.pixel % p.pitch, layer.pixel / p.pitch));
        }
        Lanes4 color;
        shade(p, samples, color);
        for (int i = 0; i < LANES; i++) {
            if (run * LANES + i < count) p.layer_colors[run * LANES + i] = color[i];
        }
    }
}
