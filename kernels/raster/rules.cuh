// The raster rules: snapping, coverage and depth. Every tier draws through these functions, which
// is why it never matters which one drew a triangle. gpupipe/reference/raster.py is their twin.
#ifndef RASTER_RULES
#define RASTER_RULES

#include "common/depth.cuh"

struct alignas(16) alignas(Int) Snapped {
    Int x, y;        // In subpixels.
    Float z;         // q: see DepthRule.
    int unused = 0;  // Sixteen bytes move in one instruction.
};

// Whether a vertex can be snapped as it is. If not, its triangles are clipped first.
DEVICE Mask is_inside(DepthRule rule, Float3 clip) {
    const Float limit = float(GUARD_BAND) * rule.w(clip.z);
    return (clip.z >= rule.near) & (fabsf(clip.x) <= limit) & (fabsf(clip.y) <= limit) &
           (max(limit, clip.z) <= FLOAT_MAX);
}

// The perspective divide, and rounding to whole subpixels. From here on, coverage is exact.
DEVICE Snapped snap(DepthRule rule, Float3 clip) {
    const Float inverse_w = 1 / rule.w(clip.z);
    return {__float2int_rn(clip.x * inverse_w), __float2int_rn(clip.y * inverse_w),
            rule.q(clip.z, inverse_w)};
}

// The first pixel whose centre is at or past this subpixel. A triangle can cover the pixels from
// its least vertex's up to, but never including, its greatest vertex's.
DEVICE Int first_pixel(Int subpixel, int pixels) {
    return min(max(Int(UInt(subpixel) + (PIXEL / 2 - 1)) >> SUBPIXEL_BITS, 0), pixels);
}

struct PixelBox {
    Int x0, y0, x1, y1;  // The ends are not included.
    DEVICE Int pixels() const { return (x1 - x0) * (y1 - y0); }
};

// The pixels that may have a sample between these subpixels.
DEVICE PixelBox pixels_within(const Framebuffer& frame, Int left, Int top, Int right, Int bottom) {
    const int reach = sample_reach(frame);
    return {first_pixel(left - reach, frame.width), first_pixel(top - reach, frame.height),
            first_pixel(right + reach, frame.width), first_pixel(bottom + reach, frame.height)};
}

struct Triangle {
    Snapped a, b, c;

    DEVICE Int left() const { return min(a.x, min(b.x, c.x)); }
    DEVICE Int right() const { return max(a.x, max(b.x, c.x)); }
    DEVICE Int top() const { return min(a.y, min(b.y, c.y)); }
    DEVICE Int bottom() const { return max(a.y, max(b.y, c.y)); }
    DEVICE PixelBox box(const Framebuffer& frame) const {
        return pixels_within(frame, left(), top(), right(), bottom());
    }
    // Up to 64 pixels across, its edge functions fit in 32 bits.
    DEVICE Mask fits_32_bits() const {
        return max(right() - left(), bottom() - top()) <= 64 * PIXEL;
    }
    // Twice the area. Rows run downwards, so it is negative for a counter-clockwise triangle.
    template <class Number = i64>
    DEVICE Float area() const {
        return Float(Number(b.x - a.x) * Number(c.y - a.y) - Number(b.y - a.y) * Number(c.x - a.x));
    }
};

DEVICE Mask is_allowed(UInt sides, Float area) {
    const UInt winding = select(area < 0, UInt(COUNTER_CLOCKWISE), UInt(0)) |
                         select(area > 0, UInt(CLOCKWISE), UInt(0));
    return (sides & winding) != 0;
}

// A number for each edge. The first edge lies opposite corner a, and so on.
template <class Number>
struct Edges {
    Number x, y, z;
    DEVICE Edges operator+(Edges e) const { return {x + e.x, y + e.y, z + e.z}; }
    DEVICE Edges operator*(Number n) const { return {x * n, y * n, z * n}; }
    DEVICE Edges operator>>(int bits) const { return {x >> bits, y >> bits, z >> bits}; }
    template <class Other>
    DEVICE Edges<Other> as() const {
        return {Other(x), Other(y), Other(z)};
    }
};

// Direct3D's top-left fill rule: a centre exactly on an edge belongs to the triangle right of or
// below it. The other edges' functions are lowered by 1, so that on all, zero or more is inside.
DEVICE Edges<Int> lowering(Edges<Int> right, Edges<Int> down) {
    auto lower = [](Int right, Int down) { return Int(2 * right + Int(down > 0) <= 0); };
    return {lower(right.x, down.x), lower(right.y, down.y), lower(right.z, down.z)};
}

template <class Number>
DEVICE Mask covers(Edges<Number> e) {
    return (e.x | e.y | e.z) >= 0;
}

// An edge function (Pineda, 1988) is twice the area that the edge spans with a point, and is
// positive inside. Number holds whole numbers, so stepping from pixel to pixel is exact.
template <class Number>
struct Sampler {
    Edges<Number> origin;       // At the centre of the pixel that it was set up for, lowered.
    Edges<Number> right, down;  // Their change over one pixel.
    Edges<Number> lowered_by;
    Float3 slope;
    Float base;

    DEVICE Edges<Number> at(Number x, Number y) const { return origin + right * x + down * y; }

    // From a pixel's centre to its sample s.
    DEVICE Edges<Number> to_sample(const Framebuffer& frame, int s) const {
        return (right >> 4) * frame.sample_x[s] + (down >> 4) * frame.sample_y[s];
    }
    // Over some subpixels.
    DEVICE Edges<Number> across(Number x, Number y) const {
        return (right >> SUBPIXEL_BITS) * x + (down >> SUBPIXEL_BITS) * y;
    }

    // Depth, interpolated: the edge functions are the barycentric weights, times twice the area.
    DEVICE Float q(Edges<Number> lowered) const {
        const Edges<Number> e = lowered + lowered_by;
        // Only small triangles skip the turn in `queue_entry` that makes the first term zero.
        const Float first = sizeof(Number) == sizeof(Int) ? Float(e.x) * slope.x : -0.0f;
        return base + (first + Float(e.y) * slope.y + Float(e.z) * slope.z);
    }
};

// q = base + Σ edge · slope. With the least q as the base no term is negative, so nothing cancels,
// and one term is zero, so the order of the corners does not change a bit.
template <class Number>
DEVICE Sampler<Number> set_up(const Triangle& t, Float area, Int x, Int y) {
    const Int sign = select(area < 0, Int(-1), Int(1));
    const Edges<Int> dx = Edges<Int>{t.c.x - t.b.x, t.a.x - t.c.x, t.b.x - t.a.x} * sign;
    const Edges<Int> dy = Edges<Int>{t.c.y - t.b.y, t.a.y - t.c.y, t.b.y - t.a.y} * sign;
    const Edges<Number> lowered_by = lowering(dy * -1, dx).as<Number>();
    auto edge = [&](const Snapped& from, Int dx, Int dy) {
        return Number(dx) * Number(y * PIXEL + PIXEL / 2 - from.y) -
               Number(dy) * Number(x * PIXEL + PIXEL / 2 - from.x);
    };
    const Edges<Number> origin = {edge(t.b, dx.x, dy.x), edge(t.c, dx.y, dy.y),
                                  edge(t.a, dx.z, dy.z)};
    const Float base = min(t.a.z, min(t.b.z, t.c.z));
    const Float3 slope = Float3{t.a.z - base, t.b.z - base, t.c.z - base} * (1 / fabsf(area));
    return {origin + lowered_by * -1,
            dy.as<Number>() * -PIXEL,
            dx.as<Number>() * PIXEL,
            lowered_by,
            slope,
            base};
}

// A point is a square. It covers the samples from its top left corner up to, but not including, its
// bottom right one. (dx, dy) is from the point to a sample.
DEVICE Mask point_covers(Int dx, Int dy, int half_width) {
    return (UInt(dx + half_width) < u32(2 * half_width)) &
           (UInt(dy + half_width) < u32(2 * half_width));
}

#endif
