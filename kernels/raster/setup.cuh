// A triangle that is too big for one thread is set up once, and queued for many to draw.
#pragma once

#include "raster/rules.cuh"

DEVICE Rect rect_of(PixelBox box) { return {u16(box.x0), u16(box.y0), u16(box.x1), u16(box.y1)}; }

// It is turned so that its first corner has the least q.
DEVICE Setup queue_entry(const Framebuffer& frame, Triangle t, u64 id) {
    if (t.b.z < t.a.z || t.c.z < t.a.z)
        t = t.b.z <= t.c.z ? Triangle{t.b, t.c, t.a} : Triangle{t.c, t.a, t.b};
    const Sampler<i64> s = set_up<i64>(t, t.area(), 0, 0);
    auto edge = [](i64 origin, i64 right, i64 down) {
        return Edge{origin, int(right / PIXEL), int(down / PIXEL)};
    };
    return {{edge(s.origin.x, s.right.x, s.down.x), edge(s.origin.y, s.right.y, s.down.y),
             edge(s.origin.z, s.right.z, s.down.z)},
            id,
            rect_of(t.box(frame)),
            s.slope,
            s.base};
}

DEVICE void put_large(const RasterPass& pass, u64 place, const Setup& setup) {
    if (place >= pass.large.capacity) return;
    pass.large.items[place] = setup;
    pass.large_rects[place] = setup.rect;
}

DEVICE i64 edge_at(const Edge& e, int x, int y) {
    return e.origin + i64(e.right) * (x * PIXEL) + i64(e.down) * (y * PIXEL);
}

// The sampler of a queued triangle, set up for the pixel (x, y).
DEVICE Sampler<i64> sampler_at(const Setup& s, int x, int y) {
    const Edge a = s.edges[0], b = s.edges[1], c = s.edges[2];
    const Edges<int> right = {a.right, b.right, c.right};
    const Edges<int> down = {a.down, b.down, c.down};
    return {{edge_at(a, x, y), edge_at(b, x, y), edge_at(c, x, y)},
            right.as<i64>() * PIXEL,
            down.as<i64>() * PIXEL,
            lowering(right, down).as<u32>().as<i64>(),
            s.slope,
            s.base};
}

DEVICE bool overlaps(Rect a, Rect b) {
    return (a.y0 < b.y1) & (a.y1 > b.y0) & (a.x0 < b.x1) & (a.x1 > b.x0);
}

DEVICE Rect overlap(Rect a, Rect b) {
    auto greater = [](int m, int n) { return u16(max(m, n)); };
    auto lesser = [](int m, int n) { return u16(min(m, n)); };
    return {greater(a.x0, b.x0), greater(a.y0, b.y0), lesser(a.x1, b.x1), lesser(a.y1, b.y1)};
}

// Whether each edge has some pixel of the rectangle on its inner side.
DEVICE bool may_touch(const Setup& setup, Rect r) {
    bool touches = true;
    UNROLL for (int k = 0; k < 3; k++) {
        const Edge e = setup.edges[k];
        const int margin = OFF_CENTER;
        const int x = e.right > 0 ? r.x1 - 1 + margin : r.x0 - margin;
        const int y = e.down > 0 ? r.y1 - 1 + margin : r.y0 - margin;
        touches &= edge_at(e, x, y) >= 0;
    }
    return touches;
}
