// Clipping against the near plane and the guard band (Sutherland and Hodgman, 1974).
// Few triangles need it: the guard band lies far outside the image.
#pragma once

#include "raster/setup.cuh"

constexpr int PLANES = 5;
constexpr int MAX_CORNERS = 3 + PLANES;

struct Polygon {
    double3 corners[MAX_CORNERS];
    int count;
    DEVICE void add(double3 corner) {
        if (count < MAX_CORNERS) corners[count++] = corner;
    }
};

// The planes, in order: near, left, right, top, bottom. Negative is outside.
DEVICE double plane_distance(DepthRule rule, int plane, double3 v) {
    if (plane == 0) return v.z - rule.near;
    double coordinate = plane <= 2 ? v.x : v.y;
    return GUARD_BAND * (rule.is_perspective ? v.z : 1.0) + (plane % 2 ? coordinate : -coordinate);
}

// Where an edge from inside a plane to outside meets it. Starting from the nearer end is the more
// precise, and gives the two triangles that share the edge the very same point.
DEVICE double3 cut(DepthRule rule, int plane, double3 in, double3 out) {
    const double in_distance = plane_distance(rule, plane, in);
    const double out_distance = plane_distance(rule, plane, out);
    double3 point = in_distance <= -out_distance
                        ? in + (out - in) * (in_distance / (in_distance - out_distance))
                        : out + (in - out) * (out_distance / (out_distance - in_distance));
    if (plane == 0) point.z = rule.near;
    return point;
}

DEVICE Polygon clip_triangle(DepthRule rule, const float3* clip) {
    Polygon polygon = {{to_double(clip[0]), to_double(clip[1]), to_double(clip[2])}, 3};
    for (int plane = 0; plane < PLANES; plane++) {
        Polygon kept;
        kept.count = 0;
        for (int i = 0; i < polygon.count; i++) {
            const double3 a = polygon.corners[i];
            const double3 b = polygon.corners[i + 1 < polygon.count ? i + 1 : 0];
            const bool keeps_a = plane_distance(rule, plane, a) >= 0;
            const bool keeps_b = plane_distance(rule, plane, b) >= 0;
            if (keeps_a) kept.add(a);
            if (keeps_a != keeps_b) kept.add(cut(rule, plane, keeps_a ? a : b, keeps_a ? b : a));
        }
        polygon = kept;
    }
    return polygon;
}

// Cuts a line's ends back in the same way. False if nothing is left.
DEVICE bool clip_segment(DepthRule rule, float3& from, float3& to) {
    double3 a = to_double(from);
    double3 b = to_double(to);
    for (int plane = 0; plane < PLANES; plane++) {
        const bool keeps_a = plane_distance(rule, plane, a) >= 0;
        const bool keeps_b = plane_distance(rule, plane, b) >= 0;
        if (!keeps_a && !keeps_b) return false;
        if (!keeps_a) a = cut(rule, plane, b, a);
        if (!keeps_b) b = cut(rule, plane, a, b);
    }
    from = to_float(a);
    to = to_float(b);
    return true;
}

DEVICE Snapped snap_clipped(DepthRule rule, float3 clip) {
    const Snapped s = snap(rule, clip);  // Rounding may leave it just outside.
    return {min(max(s.x, -GUARD_BAND), GUARD_BAND), min(max(s.y, -GUARD_BAND), GUARD_BAND), s.z};
}

// Triangle t of a source in vertex/meshlet.cuh.
template <class Source>
DEVICE Unclipped unclipped_of(const Source& source, int t, u64 id_base) {
    auto corner = [&](int k) { return source.clip(corner_of(source.corners(t), k)); };
    return {{corner(0), corner(1), corner(2)}, source.sides(t), source.id(t) - id_base};
}

DEVICE bool reaches_near_plane(DepthRule rule, const Unclipped& t) {
    return t.clip[0].z >= rule.near || t.clip[1].z >= rule.near || t.clip[2].z >= rule.near;
}

// Clips a triangle, and calls draw(piece) for each of the fan of triangles that is left.
template <class Draw>
DEVICE void for_each_clipped(const Framebuffer& frame, DepthRule rule, const Unclipped& source,
                             Draw draw) {
    const float3* clip = source.clip;
    if (!source.sides || !is_finite(clip[0]) || !is_finite(clip[1]) || !is_finite(clip[2])) return;
    const Polygon polygon = clip_triangle(rule, clip);
    auto corner = [&](int i) { return snap_clipped(rule, to_float(polygon.corners[i])); };
    if (LAYERS && polygon.count > 3) *frame.lists.has_clipped = 1;
    for (int i = 2; i < polygon.count; i++) {
        const Triangle triangle = {corner(0), corner(i - 1), corner(i)};
        if (triangle.box(frame).pixels() > 0 && is_allowed(source.sides, triangle.area()))
            draw(triangle);
    }
}
