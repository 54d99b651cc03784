// In a dense mesh most triangles fall between the samples. These tests drop them before set-up.
#ifndef RASTER_CELLS
#define RASTER_CELLS

#include "raster/rules.cuh"

// A vertex's cell is its first_pixel, with y above x; or NOT_INSIDE, if it cannot be snapped.
DEVICE UInt cell_of(const Framebuffer& frame, DepthRule rule, Float3 clip, const Snapped& at) {
    const Int cell = first_pixel(at.y, frame.height) << 16 | first_pixel(at.x, frame.width);
    return select(is_inside(rule, clip), UInt(cell), UInt(NOT_INSIDE));
}

DEVICE Mask needs_clipping(Edges<UInt> cells) {
    return ((cells.x | cells.y | cells.z) & NOT_INSIDE) != 0;
}

// A triangle within one row or one column of cells has no pixel's centre in its box.
DEVICE Mask spans_centers(Edges<UInt> cells) {
    const UInt differ = (cells.x ^ cells.y) | (cells.x ^ cells.z);
    return ((differ & 0xFFFF) != 0) & (differ > 0xFFFF);
}

// Samples lie on a finer grid, whose cells are too many to pack.
DEVICE Mask spans_samples(const Framebuffer& frame, const Triangle& t) {
    const int shift = LENS ? 0 : max(SUBPIXEL_BITS - 32 + __clz(frame.sample_count), 4);
    auto spans = [&](Int m, Int n, Int o) {
        return (((UInt(m) - 1) ^ (UInt(n) - 1)) | ((UInt(m) - 1) ^ (UInt(o) - 1))) >> shift != 0;
    };
    return spans(t.a.x, t.b.x, t.c.x) & spans(t.a.y, t.b.y, t.c.y);
}

#endif
