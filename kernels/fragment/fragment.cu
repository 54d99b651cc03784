// The Fragment stage for opaque surfaces, as a launch of its own. See also blend/fused.cu.
#include "fragment/coverage.cuh"
#include "fragment/shade.cuh"

KERNEL void __launch_bounds__(128, SHADING_BLOCKS)
    shade_pixels(const __grid_constant__ Pipeline p) {
    note_start(p);
    for_each_run(p, [&](Run run) {
        for_each_coverage(p, run, [&](const Coverage& coverage) {
            Colors colors;
            shade<false>(p, coverage, colors);
            run.for_each_pixel([&](Pixel at) {
                if (coverage.mask[at.lane])
                    surface_color(p, coverage, at) = extend(colors.light[at.lane], 0);
            });
        });
    });
}
