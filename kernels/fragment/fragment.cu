// The Fragment stage as launches of its own. fragment.cuh has the overview.
#include "common/stamps.cuh"
#include "fragment/by_id.cuh"

// Shades a pixel's opaque triangle, and leaves the colour with the first sample that it won.
DEVICE void shade_winner(const Framebuffer& frame, const FragmentPass& pass, u64 id, int x, int y,
                         int first) {
    const int s = MULTISAMPLE && frame.supersample ? first : CENTER;
    const float3 light = shade_id<false>(frame, pass, id, x, y, s).light;
    frame.surface[sample_at(frame, y * frame.pitch + x, first)] = extend(light, 0);
}

// With several samples, one pixel of a warp may show four triangles while the rest show one, and
// all would wait for it. So the warp lists them, and shades 32 at a time whoever they belong to.
struct Backlog {
    u32 count;
    u32 entries[WARP_SIZE * MAX_PLANES];  // 14 bits of x, 14 of y, and the first sample.
};

DEVICE void shade_backlog(const Framebuffer& frame, const FragmentPass& pass, Backlog& backlog,
                          int at_least) {
    __syncwarp();
    int left = backlog.count;
    for (; left >= at_least; left -= WARP_SIZE) {
        if (lane_index() >= left) continue;
        const u32 entry = backlog.entries[left - 1 - lane_index()];
        const int x = entry & 0x3FFF;
        const int y = entry >> 14 & 0x3FFF;
        const int first = entry >> 28;
        const u64 id = winner_at(frame, DEPTH_MASK, sample_at(frame, y * frame.pitch + x, first));
        shade_winner(frame, pass, id, x, y, first);
    }
    __syncwarp();  // Every lane has read the count and its entries.
    if (lane_index() == 0) backlog.count = max(left, 0);
    __syncwarp();
}

// A thread per pixel.
KERNEL void __launch_bounds__(128, SHADING_BLOCKS)
    shade_pixels(CONSTANT Framebuffer frame, CONSTANT FragmentPass pass, u64* start_time) {
    __shared__ Backlog backlogs[MULTISAMPLE ? 4 : 1];
    note_start(start_time);
    Backlog& backlog = backlogs[MULTISAMPLE ? warp_index() : 0];
    if (MULTISAMPLE && lane_index() == 0) backlog.count = 0;
    __syncwarp();
    auto visit = [&](Pixel pixel) {
        for_each_winner(frame, pixel, [&](u64 id, int first, u32) {
            if (!MULTISAMPLE) return shade_winner(frame, pass, id, pixel.x, pixel.y, first);
            const u32 entry = pixel.x | pixel.y << 14 | u32(first) << 28;
            backlog.entries[atomicAdd_block(&backlog.count, 1u)] = entry;
        });
    };
    for_each_pixel(frame, visit, [&](bool is_last) {
        if (MULTISAMPLE) shade_backlog(frame, pass, backlog, is_last ? 1 : WARP_SIZE);
    });
}

// A thread per see-through fragment.
KERNEL void __launch_bounds__(128, SHADING_BLOCKS)
    shade_layers(CONSTANT Framebuffer frame, CONSTANT FragmentPass pass, u64* start_time) {
    note_start(start_time);
    const LayerLists& lists = frame.lists;
    for (u32 i : each_thread(lists.layers.size())) {
        const Layer layer = lists.layers[i];
        if (layer.id == NO_ID) continue;
        const Colors colors = shade_id<true>(frame, pass, layer.id, layer.x, layer.y, layer.sample);
        lists.colors[i] = {colors.light, colors.through};
    }
}
