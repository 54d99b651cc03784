// The raster rules: snapping, coverage and depth. Every tier draws through these functions, which
// is why it never matters which one drew a triangle. gpupipe/reference/raster.py is their twin.
#pragma once

#include "common/keys.cuh"
#include "common/parallel.cuh"

constexpr int PIXEL = 1 << SUBPIXEL_BITS;
constexpr float GUARD_BAND = 1 << 23;  // In subpixels. Keeps edge functions under 2^50.

struct Snapped {
    int x, y;  // In subpixels.
    float q;   // See DepthRule.
};

// Whether a vertex can be snapped as it is. If not, its triangles are clipped first.
DEVICE bool is_inside(DepthRule rule, float3 clip) {
    float limit = GUARD_BAND * rule.w(clip.z);
    return (clip.z >= rule.near) & (fabsf(clip.x) <= limit) & (fabsf(clip.y) <= limit) &
           (limit <= FLOAT_MAX) & (clip.z <= FLOAT_MAX);
}

DEVICE Snapped snap(DepthRule rule, float3 clip) {
    float inverse_w = 1 / rule.w(clip.z);
    return {__float2int_rn(clamp(clip.x * inverse_w, -GUARD_BAND, GUARD_BAND)),
            __float2int_rn(clamp(clip.y * inverse_w, -GUARD_BAND, GUARD_BAND)),
            rule.q(clip.z, inverse_w)};
}

// The first pixel whose centre is at or past this subpixel. A triangle can cover the pixels from
// its least vertex's up to, but never including, its greatest vertex's.
DEVICE int first_pixel(int subpixel, int pixels) {
    return min(max((subpixel + PIXEL / 2 - 1) >> SUBPIXEL_BITS, 0), pixels);
}

struct Triangle {
    Snapped a, b, c;

    DEVICE int left() const { return min(a.x, min(b.x, c.x)); }
    DEVICE int right() const { return max(a.x, max(b.x, c.x)); }
    DEVICE int top() const { return min(a.y, min(b.y, c.y)); }
    DEVICE int bottom() const { return max(a.y, max(b.y, c.y)); }
    DEVICE Rect rect(const Pipeline& p) const {
        return {u16(first_pixel(left(), p.width)), u16(first_pixel(top(), p.height)),
                u16(first_pixel(right(), p.width)), u16(first_pixel(bottom(), p.height))};
    }
    // Twice the area. Rows run downwards, so it is negative for a counter-clockwise triangle.
    DEVICE i64 area() const { return i64(b.x - a.x) * (c.y - a.y) - i64(b.y - a.y) * (c.x - a.x); }
};

DEVICE u32 winding(i64 area) { return area < 0 ? COUNTER_CLOCKWISE : area > 0 ? CLOCKWISE : 0; }
DEVICE int pixels_in(Rect r) { return (r.x1 - r.x0) * (r.y1 - r.y0); }

// The edge function is twice the area that an edge spans with a point: positive inside.
DEVICE Edge make_edge(Snapped from, Snapped to, bool flip) {
    int dx = flip ? from.x - to.x : to.x - from.x, dy = flip ? from.y - to.y : to.y - from.y;
    return {i64(dx) * (PIXEL / 2 - from.y) - i64(dy) * (PIXEL / 2 - from.x), dx, dy};
}

DEVICE i64 edge_at(const Edge& e, int x, int y) {
    return e.at_origin + i64(e.dx) * (y * PIXEL) + i64(e.dy) * (-x * PIXEL);
}

// The top-left rule: a centre exactly on an edge belongs to the triangle below or right of it.
DEVICE int least_inside(const Edge& e) { return (e.dy < 0) | ((e.dy == 0) & (e.dx > 0)) ? 0 : 1; }

// q = base + Σ edge · slope. With the least q as the base no term is negative, so nothing cancels,
// and one term is zero, so the order of the corners does not change a bit.
DEVICE Setup set_up(const Triangle& t, Rect rect, u64 id) {
    i64 area = t.area();
    bool flip = area < 0;
    float base = min(t.a.q, min(t.b.q, t.c.q)), per_area = 1 / float(flip ? -area : area);
    return {{make_edge(t.b, t.c, flip), make_edge(t.c, t.a, flip), make_edge(t.a, t.b, flip)},
            {(t.a.q - base) * per_area, (t.b.q - base) * per_area, (t.c.q - base) * per_area},
            base,
            id,
            rect};
}

// The three edge functions at one pixel. Number holds whole numbers, so stepping is exact.
template <class Number>
struct Edges {
    Number a, b, c;
    DEVICE Edges operator+(Edges step) const { return {a + step.a, b + step.b, c + step.c}; }
    DEVICE Edges operator*(Number n) const { return {a * n, b * n, c * n}; }
};

// A triangle's edge functions and depth, in the narrowest Number that holds them.
template <class Number>
struct Sampler {
    Edges<Number> right, down, least;
    float3 slope;
    float base;
    u32 flip;
    u64 id;

    DEVICE Sampler(const Setup& s, DepthRule rule)
        : slope{s.slope[0], s.slope[1], s.slope[2]}, base(s.base), flip(rule.flip), id(s.id) {
        const Edge* e = s.edges;
        right = Edges<Number>{Number(e[0].dy), Number(e[1].dy), Number(e[2].dy)} * -PIXEL;
        down = Edges<Number>{Number(e[0].dx), Number(e[1].dx), Number(e[2].dx)} * PIXEL;
        least = {Number(least_inside(e[0])), Number(least_inside(e[1])),
                 Number(least_inside(e[2]))};
    }
    static DEVICE Edges<Number> at(const Setup& s, int x, int y) {
        auto value = [&](const Edge& e) { return Number(edge_at(e, x, y)); };
        return {value(s.edges[0]), value(s.edges[1]), value(s.edges[2])};
    }
    DEVICE bool covers(Edges<Number> e) const {
        return (e.a >= least.a) & (e.b >= least.b) & (e.c >= least.c);
    }
    DEVICE u64 key(Edges<Number> e) const {
        float q = base + dot(float3{float(e.a), float(e.b), float(e.c)}, slope);
        return make_key(__float_as_uint(q) ^ flip, id);
    }
};

// Tiles look through the rectangles alone, so those are stored a second time, close together.
DEVICE void put_large(const Pipeline& p, u64 place, const Setup& setup) {
    if (place < p.large_capacity) p.large[place] = setup, p.large_rects[place] = setup.rect;
}

// A fragment that may show through: it joins its pixel's list, unless it is plainly hidden.
DEVICE void add_layer(const Pipeline& p, u32 pixel, u64 key) {
    u32 depth_bits = depth_bits_of(key);
    if (depth_bits > min(depth_bits_of(p.keys[pixel]), p.view->far_bits)) return;
    u64 place = atomicAdd(&p.totals->layers, 1ull);
    if (place >= p.layers_capacity) return;
    u32 next = atomicExch(&p.first_layer[pixel], u32(place));
    p.layers[place] = {p.id_base + (key & ID_MASK), depth_bits, next, pixel};
}

// The depth test, for a pixel that other threads may be drawing to.
DEVICE void draw_fragment(const Pipeline& p, u32 pixel, u64 key) {
    if (LAYERS) {
        add_layer(p, pixel, key);
    } else {
        atomicMin(&p.keys[pixel], key);
    }
}
