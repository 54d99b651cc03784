// The Fragment stage for masked and see-through fragments, which the rasterizer has listed.
#include "fragment/shade.cuh"

KERNEL void __launch_bounds__(128, SHADING_BLOCKS)
    shade_layers(const __grid_constant__ Pipeline p) {
    note_start(p);
    const u32 count = layer_count(p);
    for (u32 run : each_thread(blocks_of(count, LANES))) {
        const Layer* layers = p.layers + run * u64(LANES);
        const int here = min(count - run * LANES, u32(LANES));
        Samples samples;
        FOR_LANES(i) samples.id[i] = NO_ID;
        for (int i = 0; i < here; i++) {
            const Layer layer = layers[i];
            samples.id[i] = layer.id;
            float2 center = center_of(layer.x, layer.y);
            samples.subpixel.set(i, MULTISAMPLE && layer.id != NO_ID && layer.sample >= 0
                                        ? center + sample_offset(p, layer.sample)
                                        : center);
        }
        Colors colors;
        shade<true>(p, samples, colors);
        LayerColor* stored = p.layer_colors + run * u64(LANES);
        for (int i = 0; i < here; i++) stored[i] = {colors.light[i], colors.through[i]};
    }
}
