// Fragment and Blend in one launch: a colour passes from one to the other in registers.
#include "blend/blend.cuh"
#include "fragment/shade.cuh"

KERNEL void __launch_bounds__(128, SHADING_BLOCKS)
    fragment_blend(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    blend_image(p, [&](Run, const Coverage& coverage, Lanes3& light) {
        Colors colors;
        shade<false>(p, coverage, colors);
        light = colors.light;
    });
}
