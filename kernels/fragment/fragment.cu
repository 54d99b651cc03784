// The Fragment stage for opaque surfaces, as a launch of its own. See also blend/fused.cu.
#include "fragment/coverage.cuh"
#include "fragment/shade.cuh"

// With several samples, one pixel of a warp may show four triangles while the rest show one, and
// all would wait for it. So the warp lists them, and shades 32 at a time whoever they belong to.
struct Backlog {
    u32 count;
    u32 entries[WARP_SIZE * 17];  // 14 bits of x, 14 of y, and the first sample.
};

DEVICE void shade_backlog(const Pipeline& p, Backlog& backlog, int at_least) {
    __syncwarp();
    int left = backlog.count;
    for (; left >= at_least; left -= WARP_SIZE) {
        if (lane_index() >= left) continue;
        const u32 entry = backlog.entries[left - 1 - lane_index()];
        const int x = entry & 0x3FFF, y = entry >> 14 & 0x3FFF, s = entry >> 28;
        const u64 sample = s * u64(p.plane_size) + y * p.pitch + x;
        Samples samples;
        samples.id[0] = winner_at(p, DEPTH_MASK, sample);
        samples.subpixel.set(0, sample_place(p, x, y, p.supersample ? s : CENTER));
        Colors colors;
        shade<false>(p, samples, colors);
        p.surface[sample] = extend(colors.light[0], 0);
    }
    __syncwarp();  // Every lane has read the count and its entries.
    if (lane_index() == 0) backlog.count = max(left, 0);
    __syncwarp();
}

DEVICE void shade_packed(const Pipeline& p, Backlog& backlog) {
    if (lane_index() == 0) backlog.count = 0;
    __syncwarp();
    auto list = [&](Run run) {
        for_each_coverage(p, run, [&](const Coverage& coverage) {
            if (coverage.mask[0])
                backlog.entries[atomicAdd_block(&backlog.count, 1u)] =
                    run.x | run.y << 14 | u32(coverage.first[0]) << 28;
        });
    };

    for_each_run(p, list, [&](bool last) { shade_backlog(p, backlog, last ? 1 : WARP_SIZE); });
}

KERNEL void __launch_bounds__(128, SHADING_BLOCKS)
    shade_pixels(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    __shared__ Backlog backlogs[MULTISAMPLE ? 4 : 1];
    if (MULTISAMPLE && LANES == 1) return shade_packed(p, backlogs[warp_index()]);
    for_each_run(p, [&](Run run) {
        if (MULTISAMPLE && is_empty(p, run)) return;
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
