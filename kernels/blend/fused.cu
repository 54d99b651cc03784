// Fragment and Blend in one launch: a colour passes from one to the other in registers.
#include "blend/blend.cuh"
#include "fragment/shade.cuh"

KERNEL void __launch_bounds__(128, 4) fragment_blend(const __grid_constant__ Pipeline p) {
    note_start(p);
    blend_image(p, [&](Run run, Lanes4& color) { shade_run(p, run, color); });
}
