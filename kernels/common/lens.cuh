// Where a pixel's samples lie on the plane that triangles are projected onto.
//
// A lens that distorts bends straight edges, but leaves each ray straight. So triangles are still
// projected through a pinhole, and it is the samples that move: to where their rays cross that
// pinhole's image. Its pixels become cells, and the samples are sorted by the cell that they fall
// into. Coverage and depth are then exact at every sample, and no image is ever resampled. This is
// an irregular z-buffer (Johnson, Lee, Burns and Mark, 2005).
#pragma once

#include "common/keys.cuh"

constexpr int CENTER = -1;  // In place of a sample's number.
constexpr int NO_RAY = -1;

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
        const LensPlace place = p.lens_places[plane * p.plane_size + y * p.pitch + x];
        return {float(place.x), float(place.y)};
    }
    return MULTISAMPLE && s != CENTER ? center_of(x, y) + sample_offset(p, s) : center_of(x, y);
}

// Looks at the samples in some cells of a row, from (x, y) on, which lie side by side.
// key_at(dx, dy) is the key that far from the first cell's centre, and draw(sample, key) gets
// those that are not empty. While rasterizing, `width` and `height` count cells.
template <class KeyAt, class Draw>
DEVICE void for_each_in_cells(const Pipeline& p, int x, int y, int cells, KeyAt key_at, Draw draw) {
    constexpr int SIDE = 1 << SUBPIXEL_BITS;
    const u32* row = p.lens_cells + y * (p.width + 1);
    const u32 end = row[min(x + cells, p.width)];
    for (u32 first = row[min(x, p.width)]; first < end; first += RASTER_LANES) {
        const u32* places = p.sorted_places + first;  // The buffer has room past its end.
        const int left = min(end - first, u32(RASTER_LANES));
        u64 keys[RASTER_LANES], drawn = 0;
        VECTORIZE for (int i = 0; i < RASTER_LANES; i++) {
            const int place = places[i],
                      dx = i < left ? (place >> SUBPIXEL_BITS) - x * SIDE - SIDE / 2 : 0;
            keys[i] = key_at(dx, (place & (SIDE - 1)) - SIDE / 2);
            drawn |= u64((i < left) & (keys[i] != EMPTY_KEY)) << u64(i);
        }
        for (; drawn; drawn &= drawn - 1) {
            const int i = RASTER_LANES == 1 ? 0 : __ffsll(drawn) - 1;
            draw(p.sorted_samples[first + i], keys[i]);
        }
    }
}
