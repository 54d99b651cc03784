// Places every sample for a lens, and sorts them into cells: see common/lens.cuh.
// gpupipe/reference/lens.py is the twin.
#include "common/lens.cuh"
#include "common/parallel.cuh"

// A thread per sample, and per centre if those are not among the samples.
KERNEL void place_samples(const __grid_constant__ Pipeline p, int cells_across, int cells_down) {
    constexpr int SIDE = 1 << SUBPIXEL_BITS;
    for (u32 index : each_thread((p.sample_count + (p.sample_count > 1)) * p.plane_size)) {
        const int s = index / p.plane_size, pixel = index % p.plane_size;
        const int x = pixel % p.pitch, y = pixel / p.pitch;
        p.lens_samples[index] = {0, 0, NO_LINK};
        if (x >= p.width || y >= p.height) continue;
        const float2 at = center_of(x, y) + sample_offset(p, s);
        const double across = 0.5 + through_lens(p, at, 0), down = 0.5 + through_lens(p, at, 1);
        if (!(across >= 0 && across < cells_across * SIDE && down >= 0 && down < cells_down * SIDE))
            continue;
        u32* cell = p.lens_cells + int(down) / SIDE * cells_across + int(across) / SIDE;
        p.lens_samples[index] = {int(across), int(down),
                                 s < p.plane_count ? atomicExch(cell, index) : NO_LINK};
    }
}
