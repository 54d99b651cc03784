// Places every sample for a lens, and sorts them by cell: count, scan, fill. See common/lens.cuh.
// gpupipe/reference/lens.py is the twin.
#include "common/lens.cuh"
#include "common/parallel.cuh"

// Each row of cells has one entry more than it has cells. That after a cell's first counts its
// samples, then says where they start, and once they are all filled in, where they end.
DEVICE u32* end_of_cell(const Pipeline& p, LensPlace place, int across) {
    return p.lens_cells + (place.y >> SUBPIXEL_BITS) * (across + 1) + (place.x >> SUBPIXEL_BITS) +
           1;
}

// A thread per sample, and per centre if those are not among the samples.
KERNEL void place_samples(const __grid_constant__ Pipeline p, int across, int down) {
    constexpr int SIDE = 1 << SUBPIXEL_BITS;
    for (u32 row : each_warp((p.sample_count + (p.sample_count > 1)) * (p.plane_size / p.pitch))) {
        const int rows = p.plane_size / p.pitch, s = row / rows, y = row % rows;
        for (int x : across_warp(p.pitch)) {
            LensPlace place = {NO_RAY, NO_RAY};
            if (x < p.width && y < p.height) {
                const float2 at = center_of(x, y) + sample_offset(p, s);
                const double u = 0.5 + through_lens(p, at, 0), v = 0.5 + through_lens(p, at, 1);
                if (u >= 0 && u < across * SIDE && v >= 0 && v < down * SIDE)
                    place = {int(u), int(v)};
            }
            p.lens_places[row * p.pitch + x] = place;
            if (place.x != NO_RAY && s < p.plane_count)
                atomicAdd(end_of_cell(p, place, across), 1u);
        }
    }
}

// A thread per row of cells. Rows need not follow one another, so each just takes its room.
KERNEL void scan_cells(const __grid_constant__ Pipeline p, int across, int down) {
    u32* taken = p.lens_cells + down * (across + 1);
    for (u32 y : each_thread(down)) {
        u32* row = p.lens_cells + y * (across + 1);
        u32 count = 0;
        for (int x = 1; x <= across; x++) count += row[x];
        u32 next = row[0] = atomicAdd(taken, count);
        for (int x = 1; x <= across; x++) count = row[x], row[x] = next, next += count;
    }
}

KERNEL void fill_cells(const __grid_constant__ Pipeline p, int across, int down) {
    for (u32 sample : each_thread(p.plane_count * p.plane_size)) {
        const LensPlace place = p.lens_places[sample];
        if (place.x == NO_RAY) continue;
        const u32 entry = atomicAdd(end_of_cell(p, place, across), 1u);
        p.sorted_places[entry] = place.x << SUBPIXEL_BITS | place.y % (1 << SUBPIXEL_BITS);
        p.sorted_samples[entry] = sample;
    }
}
