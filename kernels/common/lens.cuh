// A lens that distorts bends straight edges, but leaves each ray straight. So triangles are still
// projected through a pinhole, and it is the samples that move: to where their rays cross that
// pinhole's image. Its pixels become cells, and the samples are sorted by the cell that they fall
// into. Coverage and depth are then exact at every sample, and no image is ever resampled. This is
// an irregular z-buffer (Johnson, Lee, Burns and Mark, 2005).
#pragma once

#include "common/keys.cuh"

constexpr u32 NO_RAY = ~0u;

// Where the ray through a point of the image crosses the pinhole's, in subpixels; or NaN.
DEVICE double through_lens(const LensMap& lens, float2 subpixel, int axis) {
    const double side = lens.step * PIXEL;
    const double u = subpixel.x / side;
    const double v = subpixel.y / side;
    const double* above = lens.grid + 2 * (int(v) * lens.columns + int(u)) + axis;
    const double* below = above + 2 * lens.columns;
    auto between = [](double a, double b, double t) { return a + (b - a) * t; };
    return between(between(above[0], above[2], u - int(u)), between(below[0], below[2], u - int(u)),
                   v - int(v));
}

// Where the samples of the cell (x, y) start. Those of a row of cells lie side by side.
DEVICE u32 cell_start(const Framebuffer& frame, int x, int y) {
    return frame.lens.cells[y * (frame.width + 1) + min(x, frame.width)];
}

// How far a sorted place is from the centre of the cell in column x of its row, in subpixels.
template <class Integer>
DEVICE Integer right_of_cell(Integer place, int x) {
    return (place >> SUBPIXEL_BITS) - (x * PIXEL + PIXEL / 2);
}
template <class Integer>
DEVICE Integer below_cell(Integer place) {
    return (place & (PIXEL - 1)) - PIXEL / 2;
}
