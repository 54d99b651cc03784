// A thread traces a packet of RAYS rays together, through a run of neighbouring pixels. On a GPU
// that is one ray. On a CPU it is several SIMD vectors, so that one hides another's latency.
#pragma once

#include "common/stamps.cuh"

constexpr int RUN_WIDTH = WARP_SIZE > 1 ? 1 : 16;
constexpr int RUN_HEIGHT = WARP_SIZE > 1 ? 1 : 4;
constexpr int RAYS = RUN_WIDTH * RUN_HEIGHT;
#define FOR_RAYS(i) VECTORIZE for (int i = 0; i < RAYS; i++)

typedef u64 RayMask;

template <class Test>
DEVICE RayMask rays_where(Test test) {
    RayMask mask = 0;
    FOR_RAYS(i) mask |= RayMask(test(i)) << RayMask(i);
    return mask;
}

DEVICE int first_ray(RayMask mask) { return RAYS == 1 ? 0 : __ffsll(mask) - 1; }

template <class Visit>
DEVICE void for_each_ray(RayMask mask, Visit visit) {
    for (; mask; mask = RAYS == 1 ? 0 : mask & (mask - 1)) visit(first_ray(mask));
}

struct Run {
    int x, y;
    int width, height;  // The image's.
};

template <class Visit>
DEVICE void for_each_run(const Framebuffer& frame, Visit visit) {
    auto from = [&](int x, int y) { visit(Run{x, y, frame.width, frame.height}); };
    if (RAYS == 1) return for_each_pixel(frame, [&](Pixel pixel) { from(pixel.x, pixel.y); });
    const u32 columns = blocks_of(frame.width, RUN_WIDTH);
    for (u32 run : each_thread(columns * blocks_of(frame.height, RUN_HEIGHT))) {
        from(run % columns * RUN_WIDTH, run / columns * RUN_HEIGHT);
    }
}
