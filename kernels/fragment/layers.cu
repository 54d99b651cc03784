// The Fragment stage for masked and see-through fragments, which the rasterizer has listed.
#include "fragment/shade.cuh"

KERNEL void __launch_bounds__(128, SHADING_BLOCKS)
    shade_layers(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    const u32 count = layer_count(p);
    for (u32 run : each_thread(blocks_of(count, LANES))) {
        const Layer* layers = p.layers + run * u64(LANES);
        const int here = min(count - run * LANES, u32(LANES));
        Samples samples;
        FOR_LANES(i) samples.id[i] = NO_ID;
        for (int i = 0; i < here; i++) {
            const Layer layer = layers[i];
            samples.id[i] = layer.id;
            if (layer.id != NO_ID)
                samples.subpixel.set(i, sample_place(p, layer.x, layer.y, layer.sample));
        }
        Colors colors;
        shade<true>(p, samples, colors);
        LayerColor* stored = p.layer_colors + run * u64(LANES);
        for (int i = 0; i < here; i++) stored[i] = {colors.light[i], colors.through[i]};
    }
}
