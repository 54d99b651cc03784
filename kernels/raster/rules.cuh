// The raster rules: snapping, coverage and depth. Every tier draws through these functions, which
// is why it never matters which one drew a triangle. gpupipe/reference/raster.py is their twin.
#pragma once

#include "common/keys.cuh"

constexpr int PIXEL = 1 << SUBPIXEL_BITS;
constexpr float GUARD_BAND = 1 << 23;  // In subpixels. Keeps edge functions under 2^50.

struct alignas(16) Snapped {
    int x, y;        // In subpixels.
    float z;         // q: see DepthRule.
    int unused = 0;  // Sixteen bytes move in one instruction.
};

// Whether a vertex can be snapped as it is. If not, its triangles are clipped first.
DEVICE bool is_inside(DepthRule rule, float3 clip) {
    float limit = GUARD_BAND * rule.w(clip.z);
    return (clip.z >= rule.near) & (fabsf(clip.x) <= limit) & (fabsf(clip.y) <= limit) &
           (max(limit, clip.z) <= FLOAT_MAX);
}

DEVICE Snapped snap(DepthRule rule, float3 clip) {
    float inverse_w = 1 / rule.w(clip.z);
    return {__float2int_rn(clip.x * inverse_w), __float2int_rn(clip.y * inverse_w),
            rule.q(clip.z, inverse_w)};
}

// The first pixel whose centre is at or past this subpixel. A triangle can cover the pixels from
// its least vertex's up to, but never including, its greatest vertex's.
DEVICE int first_pixel(int subpixel, int pixels) {
    return min(max(int(u32(subpixel) + PIXEL / 2 - 1) >> SUBPIXEL_BITS, 0), pixels);
}

struct Triangle {
    Snapped a, b, c;

    DEVICE int left() const { return min(a.x, min(b.x, c.x)); }
    DEVICE int right() const { return max(a.x, max(b.x, c.x)); }
    DEVICE int top() const { return min(a.y, min(b.y, c.y)); }
    DEVICE int bottom() const { return max(a.y, max(b.y, c.y)); }
    DEVICE Rect rect(const Pipeline& p) const {
        const int reach = sample_reach(p);
        return {u16(first_pixel(left() - reach, p.width)),
                u16(first_pixel(top() - reach, p.height)),
                u16(first_pixel(right() + reach, p.width)),
                u16(first_pixel(bottom() + reach, p.height))};
    }
    // Twice the area. Rows run downwards, so it is negative for a counter-clockwise triangle.
    DEVICE float area() const {
        return float(Wide(b.x - a.x) * (c.y - a.y) - Wide(b.y - a.y) * (c.x - a.x));
    }
};

DEVICE u32 winding(float area) {
    return (area < 0 ? COUNTER_CLOCKWISE : 0) | (area > 0 ? CLOCKWISE : 0);
}
DEVICE int pixels_in(Rect r) { return (r.x1 - r.x0) * (r.y1 - r.y0); }

template <class Integer>
DEVICE Integer sixteenth_of(Integer n) {
    return n >> 4;
}
DEVICE double sixteenth_of(double n) { return n * 0.0625; }

// A number for each edge. The first edge lies opposite corner a, and so on.
template <class Number>
struct Edges {
    Number x, y, z;
    DEVICE Edges operator+(Edges e) const { return {x + e.x, y + e.y, z + e.z}; }
    DEVICE Edges operator*(Number n) const { return {x * n, y * n, z * n}; }
    DEVICE Edges sixteenth() const { return {sixteenth_of(x), sixteenth_of(y), sixteenth_of(z)}; }
    template <class Other>
    DEVICE Edges<Other> as() const {
        return {Other(x), Other(y), Other(z)};
    }
};

// The top-left rule: a centre exactly on an edge belongs to the triangle right of or below it. The
// other edges' functions are lowered by 1, so that on all three, zero or more is inside.
DEVICE Edges<int> lowering(Edges<int> right, Edges<int> down) {
    auto lower = [](int right, int down) { return int(2 * right + (down > 0) <= 0); };
    return {lower(right.x, down.x), lower(right.y, down.y), lower(right.z, down.z)};
}

template <class Number>
DEVICE bool covers(Edges<Number> e) {
    return (e.x | e.y | e.z) >= 0;
}
DEVICE bool covers(Edges<double> e) { return min(e.x, min(e.y, e.z)) >= 0; }

// An edge function is twice the area that the edge spans with a point, and is positive inside.
// Number holds whole numbers, so stepping from pixel to pixel is exact.
template <class Number>
struct Sampler {
    Edges<Number> origin;       // At the centre of the pixel that it was set up for, lowered.
    Edges<Number> right, down;  // Their change over one pixel.
    Edges<Number> lowered_by;
    float3 slope;
    float base;

    DEVICE Edges<Number> at(int x, int y) const { return origin + right * x + down * y; }

    // Moved by sixteenths of a pixel.
    DEVICE Edges<Number> nudged(Edges<Number> e, int x, int y) const {
        return e + right.sixteenth() * x + down.sixteenth() * y;
    }

    // The most that each function rises within a pixel, from its value at the centre.
    DEVICE Edges<Number> slack() const {
        auto rise = [](Number a, Number b) { return (max(a, -a) + max(b, -b)) / 2; };
        return {rise(right.x, down.x), rise(right.y, down.y), rise(right.z, down.z)};
    }

    // Moved by subpixels.
    DEVICE Edges<Number> shifted(Edges<Number> e, int x, int y) const {
        return e + right.sixteenth().sixteenth() * x + down.sixteenth().sixteenth() * y;
    }

    DEVICE float q(Edges<Number> lowered) const {
        Edges<Number> e = lowered + lowered_by;
        // Only small triangles skip the turn in `queue_entry` that makes the first term zero.
        float first = sizeof(Number) == sizeof(int) ? float(e.x) * slope.x : -0.0f;
        return base + (first + float(e.y) * slope.y + float(e.z) * slope.z);
    }
};

// q = base + Σ edge · slope. With the least q as the base no term is negative, so nothing cancels,
// and one term is zero, so the order of the corners does not change a bit.
template <class Number>
DEVICE Sampler<Number> set_up(const Triangle& t, float area, int x, int y) {
    int sign = area < 0 ? -1 : 1;
    Edges<int> dx = Edges<int>{t.c.x - t.b.x, t.a.x - t.c.x, t.b.x - t.a.x} * sign;
    Edges<int> dy = Edges<int>{t.c.y - t.b.y, t.a.y - t.c.y, t.b.y - t.a.y} * sign;
    Edges<Number> lowered_by = lowering(dy * -1, dx).as<Number>();
    auto edge = [&](Snapped from, int dx, int dy) {
        return Number(dx) * (y * PIXEL + PIXEL / 2 - from.y) -
               Number(dy) * (x * PIXEL + PIXEL / 2 - from.x);
    };
    float base = min(t.a.z, min(t.b.z, t.c.z));
    return {Edges<Number>{edge(t.b, dx.x, dy.x), edge(t.c, dx.y, dy.y), edge(t.a, dx.z, dy.z)} +
                lowered_by * -1,
            dy.as<Number>() * -PIXEL,
            dx.as<Number>() * PIXEL,
            lowered_by,
            float3{t.a.z - base, t.b.z - base, t.c.z - base} * (1 / fabsf(area)),
            base};
}

// A triangle for many threads to draw, turned so that its first corner has the least q.
DEVICE Setup queue_entry(const Pipeline& p, Triangle t, u64 id) {
    if (t.b.z < t.a.z || t.c.z < t.a.z)
        t = t.b.z <= t.c.z ? Triangle{t.b, t.c, t.a} : Triangle{t.c, t.a, t.b};
    Sampler<i64> s = set_up<i64>(t, t.area(), 0, 0);
    auto edge = [](i64 origin, i64 right, i64 down) {
        return Edge{origin, int(right / PIXEL), int(down / PIXEL)};
    };
    return {{edge(s.origin.x, s.right.x, s.down.x), edge(s.origin.y, s.right.y, s.down.y),
             edge(s.origin.z, s.right.z, s.down.z)},
            id,
            t.rect(p),
            s.slope,
            s.base};
}

DEVICE i64 edge_at(const Edge& e, int x, int y) {
    return e.origin + i64(e.right) * (x * PIXEL) + i64(e.down) * (y * PIXEL);
}

// The sampler of a queued triangle, set up for the pixel (x, y).
DEVICE Sampler<Wide> sampler_at(const Setup& s, int x, int y) {
    const Edge a = s.edges[0], b = s.edges[1], c = s.edges[2];
    Edges<int> right = {a.right, b.right, c.right}, down = {a.down, b.down, c.down};
    return {Edges<i64>{edge_at(a, x, y), edge_at(b, x, y), edge_at(c, x, y)}.as<Wide>(),
            right.as<Wide>() * PIXEL,
            down.as<Wide>() * PIXEL,
            lowering(right, down).as<u32>().as<Wide>(),
            s.slope,
            s.base};
}
