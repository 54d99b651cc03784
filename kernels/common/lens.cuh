// Where a pixel's samples lie on the plane that triangles are projected onto.
//
// A lens that distorts bends straight edges, but leaves each ray straight. So triangles are still
// projected through a pinhole, and it is the samples that move: to where their rays cross that
// pinhole's image. Its pixels become cells, each with a list of the samples that fell into it.
// Coverage and depth are then exact at every sample, and no image is ever resampled.
// This is an irregular z-buffer (Johnson, Lee, Burns and Mark, 2005).
#pragma once

#include "common/keys.cuh"

constexpr int CENTER = -1;  // In place of a sample's number.

// Where the ray through a point of the image crosses the pinhole's, in subpixels; or NaN.
DEVICE double through_lens(const Pipeline& p, float2 subpixel, int axis) {
    const double side = p.lens_step << SUBPIXEL_BITS, u = subpixel.x / side, v = subpixel.y / side;
    const double* above = p.lens_grid + 2 * (int(v) * p.lens_columns + int(u)) + axis;
    const double* below = above + 2 * p.lens_columns;
    auto between = [](double a, double b, double t) { return a + (b - a) * t; };
    return between(between(above[0], above[2], u - int(u)), between(below[0], below[2], u - int(u)),
                   v - int(v));
}

// Sample s of the pixel (x, y), in subpixels.
DEVICE float2 sample_place(const Pipeline& p, int x, int y, int s) {
    if (LENS) {
        const u64 plane = s != CENTER ? s : MULTISAMPLE ? p.sample_count : 0;
        const LensSample& sample = p.lens_samples[plane * p.plane_size + y * p.pitch + x];
        return {float(sample.x), float(sample.y)};
    }
    return MULTISAMPLE && s != CENTER ? center_of(x, y) + sample_offset(p, s) : center_of(x, y);
}

// Calls visit(sample, dx, dy) for each sample in a cell, with its place from the cell's centre.
// While rasterizing, `width` and `height` count cells.
template <class Visit>
DEVICE void for_each_in_cell(const Pipeline& p, int x, int y, Visit visit) {
    constexpr int SIDE = 1 << SUBPIXEL_BITS;
    for (u32 next = x < p.width ? p.lens_cells[y * p.width + x] : NO_LINK; next != NO_LINK;) {
        const LensSample sample = p.lens_samples[next];
        visit(next, sample.x % SIDE - SIDE / 2, sample.y % SIDE - SIDE / 2);
        next = sample.next;
    }
}
