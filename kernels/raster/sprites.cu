// The Raster stage for points and lines. gpupipe/reference/sprites.py is the twin.
#include "raster/batch.cuh"
#include "raster/clip.cuh"
#include "vertex/transform.cuh"

// A square at one depth needs no edge functions: it covers the samples from its top left corner up
// to, but not including, its bottom right one.
DEVICE void draw_point(Pen& pen, Claim& claim, Snapped at, int half, u64 id) {
    const Pipeline& p = pen.p;
    const u64 key = make_key(pen.rule.bits(at.z), id);
    const int reach = half + sample_reach(p);
    const int x0 = first_pixel(at.x - reach, p.width), x1 = first_pixel(at.x + reach, p.width);
    const int y0 = first_pixel(at.y - reach, p.height), y1 = first_pixel(at.y + reach, p.height);
    if (x0 == x1 || y0 == y1) return;
    claim.cover(x0, y0, x1, y1);
    for (int y = y0; y < y1; y++) {
        for (int x = x0; x < x1; x++) {
            auto key_beside = [&](int dx, int dy) {
                bool is_inside = u32(x * PIXEL + PIXEL / 2 + dx - at.x + half) < 2 * half &&
                                 u32(y * PIXEL + PIXEL / 2 + dy - at.y + half) < 2 * half;
                return is_inside ? key : EMPTY_KEY;
            };
            if (LENS) {
                pen.draw_cells(x, y, 1, key_beside);
                continue;
            }
            auto key_at = [&](int s) {
                return MULTISAMPLE ? key_beside(16 * sample_x(p, s), 16 * sample_y(p, s)) : key;
            };
            if (LAYERS) pen.add_layer<true>(x, y, key_at);
            for (int s = 0; !LAYERS && s < plane_count(p); s++) {
                if (key_at(s) != EMPTY_KEY)
                    Pen::test<true>(p.keys[s * p.plane_size + y * p.pitch + x], key_at(s));
            }
        }
    }
}

// A line is a rectangle of two triangles. This gives one of them, or false if there is none.
DEVICE bool widen(const Pipeline& p, DepthRule rule, const Geometry& geometry, float3 from,
                  float3 to, int which, Triangle& result) {
    if (!is_finite(from) || !is_finite(to) || !clip_segment(rule, from, to)) return false;
    auto lifted = [&](float3 clip) {
        Snapped s = snap_clipped(rule, clip);
        float depth = max(clip.z - geometry.lift * p.view->pixel_size * rule.w(clip.z), rule.near);
        return Snapped{s.x, s.y, rule.q(depth, 1 / rule.w(depth))};
    };
    Snapped a = lifted(from), b = lifted(to);
    float2 along = {float(b.x - a.x), float(b.y - a.y)};
    if (along.x == 0 && along.y == 0) return false;
    float scale = geometry.half_width / sqrtf(dot(along, along));
    int x = __float2int_rn(-along.y * scale), y = __float2int_rn(along.x * scale);
    auto moved = [&](Snapped s, int side) { return Snapped{s.x + side * x, s.y + side * y, s.z}; };
    result = {moved(a, 1), moved(b, -1), which ? moved(b, 1) : moved(a, -1)};
    return true;
}

// A warp per cluster, and a lane per point or line.
KERNEL void __launch_bounds__(128, LENS ? 3 : 4)
    raster_sprites(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    Pen pen(p);
    TriangleBatch batch;
    for (u32 item : each_warp(QUEUE(p, clusters).size())) {
        const PlacedCluster cluster(p, p.clusters[item]);
        const Geometry& geometry = cluster.placed.geometry;
        auto corner = [&](int t, int k) { return cluster.clip(corner_of(cluster.corners(t), k)); };
        if (geometry.corner_count == 1) {
            Claim claim(p);
            for (int t : across_warp(cluster.triangle_count)) {
                float3 clip = corner(t, 0);
                if (is_inside(pen.rule, clip))
                    draw_point(pen, claim, snap(pen.rule, clip), geometry.half_width,
                               cluster.id(t));
            }
            continue;
        }
        for (int first = 0; first < 2 * cluster.triangle_count; first += TriangleBatch::CAPACITY) {
            for (int i = 0; i < LANES; i++) {
                const int half = first + lane_index() * LANES + i, t = half / 2;
                Triangle triangle;
                if (t >= cluster.triangle_count ||
                    !widen(p, pen.rule, geometry, corner(t, 0), corner(t, 1), half % 2, triangle))
                    continue;
                if (pixels_in(triangle.rect(p)) > 0)
                    batch.put(i, triangle, BOTH_SIDES, cluster.id(t));
            }
            batch.flush(pen);
        }
    }
}
