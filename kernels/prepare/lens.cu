// Places every sample for a lens, and sorts them by cell: count, scan, fill. See common/lens.cuh.
// gpupipe/reference/lens.py is the twin.
#include "common/lens.cuh"
#include "common/samples.cuh"

// Each row of cells has one entry more than it has cells. That after a cell's first counts its
// samples, then says where they start, and once they are all filled in, where they end.
DEVICE u32* end_of_cell(const Framebuffer& frame, uint2 place, int across) {
    return frame.lens.cells + (place.y >> SUBPIXEL_BITS) * (across + 1) +
           (place.x >> SUBPIXEL_BITS) + 1;
}

// A thread per sample, and per centre if those are not among the samples.
KERNEL void place_samples(CONSTANT Framebuffer frame, int across, int down) {
    constexpr int SIDE = 1 << SUBPIXEL_BITS;
    for (u32 row : each_warp((frame.sample_count + (frame.sample_count > 1)) *
                             (frame.plane_size / frame.pitch))) {
        const int rows = frame.plane_size / frame.pitch, s = row / rows, y = row % rows;
        for (int x : across_warp(frame.pitch)) {
            uint2 place = {NO_RAY, NO_RAY};
            if (x < frame.width && y < frame.height) {
                const float2 at = center_of(x, y) + sample_offset(frame, s);
                const double u = 0.5 + through_lens(frame.lens, at, 0),
                             v = 0.5 + through_lens(frame.lens, at, 1);
                if (u >= 0 && u < across * SIDE && v >= 0 && v < down * SIDE)
                    place = {u32(u), u32(v)};
            }
            frame.lens.places[row * frame.pitch + x] = place;
            if (place.x != NO_RAY && s < frame.plane_count)
                atomicAdd(end_of_cell(frame, place, across), 1u);
        }
    }
}

// A thread per row of cells. Rows need not follow one another, so each just takes its room.
KERNEL void scan_cells(CONSTANT Framebuffer frame, int across, int down) {
    u32* taken = frame.lens.cells + down * (across + 1);
    for (u32 y : each_thread(down)) {
        u32* row = frame.lens.cells + y * (across + 1);
        u32 count = 0;
        for (int x = 1; x <= across; x++) count += row[x];
        u32 next = row[0] = atomicAdd(taken, count);
        for (int x = 1; x <= across; x++) count = row[x], row[x] = next, next += count;
    }
}

KERNEL void fill_cells(CONSTANT Framebuffer frame, int across, int down) {
    for (u32 sample : each_thread(frame.plane_count * frame.plane_size)) {
        const uint2 place = frame.lens.places[sample];
        if (place.x == NO_RAY) continue;
        const u32 entry = atomicAdd(end_of_cell(frame, place, across), 1u);
        frame.lens.sorted_places[entry] = place.x << SUBPIXEL_BITS | place.y % (1 << SUBPIXEL_BITS);
        frame.lens.sorted_samples[entry] = sample;
    }
}
