// The Blend stage as a launch of its own.
#include "blend/blend.cuh"

KERNEL void blend_pixels(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    blend_image(p, [&](Run run, const Coverage& coverage, Lanes3& light) {
        run.for_each_pixel([&](Pixel at) {
            light.set(at.lane,
                      coverage.mask[at.lane] ? xyz(surface_color(p, coverage, at)) : splat(0));
        });
    });
}
