// A triangle that covers many pixels is set up once for a tile. The areas of fragment/weights.cuh
// are linear across the screen, and so is whatever they weigh: each is a plane.
//
// Planes round differently from a Surface. Whether they are used therefore depends on the triangle
// and the tile alone, so that a pixel has the same bits whatever else is drawn.
#pragma once

#include "cpu/bins.h"
#include "cpu/gbuffer.h"

namespace simd {

constexpr float LEAST_HEIGHT = 2 * PIXEL;  // Over any edge. Less would round too coarsely.
// Planes go on past the edges, which snapping moves by up to 1/360 of a pixel. A normal that turns
// this fast is then off by 1/9,000.
constexpr float FASTEST_TURN = 0.04f / PIXEL;

struct Planes {
    Float3 at_center, across, down;

    DEVICE Float3 at(Float2 offset) const {
        return mad(across, offset.x, mad(down, offset.y, at_center));
    }
    // If these are the planes of weights: those of what they weigh.
    DEVICE Planes weighing(Float3 a, Float3 b, Float3 c) const {
        return {fast_interpolate(at_center, a, b, c), fast_interpolate(across, a, b, c),
                fast_interpolate(down, a, b, c)};
    }
};

struct TrianglePlanes {
    Planes weights;           // The corners', times a factor that is 1 at the centre.
    Planes normal, position;  // Times the same.
    Mask suits;               // Whether it is large all over the tile, and its normal turns gently.

    TrianglePlanes() = default;
    // `center` is the tile's.
    DEVICE TrianglePlanes(const View& view, Float2 center, const Placed& placed,
                          const Corners& corners) {
        const DepthRule rule(view);
        const AtCorners<Float3>& clip = corners.clip;
        const Float2 a = from_ray(rule, center, clip.a);
        const Float2 b = from_ray(rule, center, clip.b);
        const Float2 c = from_ray(rule, center, clip.c);
        const Float3 x = {a.x, b.x, c.x};
        const Float3 y = {a.y, b.y, c.y};
        const Float3 w = {rule.w(clip.a.z), rule.w(clip.b.z), rule.w(clip.c.z)};
        const Float3 areas = cross(x, y);
        const Float scale = 1 / sum_of(areas);
        weights = {areas * scale, cross(y, w) * scale, cross(w, x) * scale};
        const Float tilt = fabsf(sum_of(weights.across)) + fabsf(sum_of(weights.down));
        const Float height = (1 - tilt * (TILE_SIDE / 2 * PIXEL)) /
                             largest(upper(absolute(weights.across), absolute(weights.down)));
        auto shown = [&](Float3 n) {
            return normal_to_world(placed, n) * facing_of(placed, scale);
        };
        const AtCorners<Float3> n = {shown(corners.normals.a), shown(corners.normals.b),
                                     shown(corners.normals.c)};
        const Float turn = fast_dot(n.b - n.a, n.b - n.a, fast_dot(n.c - n.a, n.c - n.a));
        const Float most = min(height * FASTEST_TURN, 0.9f);
        suits = is_moderate(fabsf(scale)) & (height > LEAST_HEIGHT) & is_usable(n.a) &
                (turn <= most * most * fast_dot(n.a, n.a));
        normal = weights.weighing(n.a, n.b, n.c);
        const ToWorld to_world(view);
        const AtCorners<Float3> p = {to_world(clip.a), to_world(clip.b), to_world(clip.c)};
        position = weights.weighing(p.a, p.b, p.c);
        // Beside a huge triangle, the eye sees points that are a small difference of far corners.
        const Float reach = fast_dot(p.a, p.a, fast_dot(p.b, p.b, fast_dot(p.c, p.c)));
        suits = suits & (reach < 1e6f * fast_dot(position.at_center, position.at_center));
    }
    DEVICE Float3 position_at(Float2 offset) const {
        return position.at(offset) *
               (1 / mad(sum_of(weights.across), offset.x, mad(sum_of(weights.down), offset.y, 1)));
    }
};

// The pixels of lane i's triangle.
template <bool WITH_POSITION>
DEVICE void fill_triangle(GBuffer& g, const TrianglePlanes& planes, const U64& ids,
                          const StampBox& stamps, int i, u32 material) {
    TrianglePlanes one;
    one.normal = spread(planes.normal, i);
    if (WITH_POSITION) one.weights = spread(planes.weights, i);
    if (WITH_POSITION) one.position = spread(planes.position, i);
    const U64 id = spread(ids, i);
    const bool is_large = stamps.count[i] > 32;  // Or a branch would cost more than it saves.
    const Tile& tile = g.tile;
    Float3* const normals = g.normals;
    stamps.walk(i, [&](u32 stamp, bool) {
        const Mask lanes = tile.ids(g.frame, stamp, 0) == id;
        if (is_large && !any(lanes)) return;
        const Float2 offset = g.from_center(stamp);
        normals[stamp] = select(lanes, one.normal.at(offset), normals[stamp]);
        g.materials[stamp] = select(lanes, material, g.materials[stamp]);
        if (WITH_POSITION)
            g.positions[stamp] = select(lanes, one.position_at(offset), g.positions[stamp]);
    });
}

DEVICE void fill_triangles(GBuffer& g, const BinnedTriangles& binned) {
    const SceneTables& scene = g.pass.scene;
    const StampBox stamps(binned.box);
    const U64 ids = select(binned.lanes, binned.id, NO_ID);
    for_each_instance(scene, ids, [&](u32 instance, Mask lanes, UInt triangles) {
        const Placed& placed = scene.placed[instance];
        const Corners corners = corners_of(placed, triangles);
        const TrianglePlanes planes(*g.frame.view, g.center(), placed, corners);
        for_each_lane(lanes & planes.suits, [&](int i) {
            if (g.needs_position(placed.material))
                fill_triangle<true>(g, planes, ids, stamps, i, placed.material);
            else
                fill_triangle<false>(g, planes, ids, stamps, i, placed.material);
        });
    });
}

// Where a tile has many triangles, many are hidden. The low bits of its ids tell most of those.
struct IdFilter {
    static constexpr u32 SIZE = 4096;
    bool is_built = false;
    bool shows[SIZE];

    OUT_OF_LINE void build(const Framebuffer& frame, const Tile& tile) {
        __builtin_memset(shows, 0, SIZE);
        tile.for_each_stamp([&](Stamp stamp) {
            const Lanes low(tile.ids(frame, stamp.number, 0).low & (SIZE - 1));
            UNROLL FOR_LANES(i) shows[low[i]] = true;
        });
        is_built = true;
    }
    DEVICE bool may_show(u32 id) const { return !is_built || shows[id % SIZE]; }
};

OUT_OF_LINE void fill_by_planes(GBuffer& g, const Tiles& tiles) {
    IdFilter filter;
    for_each_binned(tiles, g.tile, 0, [&](u32* numbers, int count) {
        if (count > 40 && !filter.is_built) filter.build(g.frame, g.tile);
        int kept = 0;
        for (int i = 0; i < count; i++) {
            const Binned& triangle = tiles.triangles[numbers[i]];
            numbers[kept] = numbers[i];
            kept += triangle.is_large & filter.may_show(triangle.id_low);
        }
        for (int i = 0; i < kept; i += SIMD_WIDTH)
            fill_triangles(g, BinnedTriangles(g.frame, tiles, g.tile.rect, numbers + i, kept - i));
    });
}

}  // namespace simd
