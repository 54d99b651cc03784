// Fragment and Blend in one launch: a colour passes from one to the other in registers.
#include "blend/blend.cuh"
#include "fragment/shade.cuh"

KERNEL void __launch_bounds__(256) fragment_blend(const __grid_constant__ Pipeline p) {
    note_start(p);
    blend_image(p, [&](int x, int y, Lanes4& color) { shade_run(p, x, y, color); });
}
