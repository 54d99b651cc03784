// From a triangle's id back to the point that a pixel sees. The rasterizer stored nothing else,
// so the corners are fetched and transformed again. gpupipe/reference/surface.py is the twin.
#ifndef FRAGMENT_SURFACE
#define FRAGMENT_SURFACE

#include "fragment/weights.cuh"
#include "shading/maps.cuh"
#include "vertex/vertex.cuh"

// What is the same all over a triangle.
struct Corners {
    AtCorners<UInt> vertices;
    AtCorners<Float3> positions, normals;  // In the mesh's own space.
    AtCorners<Float3> clip;
    Float is_reversed;  // −1 if the mesh's own normals point out of the back, and else 1.
};

DEVICE Corners fetch_corners(const Placed& placed, const AtCorners<UInt>& vertices) {
    const Geometry& geometry = placed.geometry;
    Corners corners;
    corners.vertices = vertices;
    corners.positions = fetch(geometry.positions, vertices);
    corners.normals = fetch(geometry.normals, vertices);
    const ToClip to_clip(placed);
    corners.clip = {to_clip(corners.positions.a), to_clip(corners.positions.b),
                    to_clip(corners.positions.c)};
    corners.is_reversed = 1;
    if (!FULL_SHADING || geometry.corner_count == 3) {
        const Float sign = turn_to_front(corners.positions, corners.normals);
        if (FULL_SHADING && geometry.has_own_normals) corners.is_reversed = sign;
    }
    return corners;
}

// Where a pixel's ray meets a triangle.
struct Intersection {
    Float3 weights;
    Float facing;  // 1 on the front, and −1 on the back.
};

DEVICE Float facing_of(const Placed& placed, Float area) {
    const float clockwise = placed.is_mirrored ? 1 : -1;
    return select(area < 0, -clockwise, clockwise);
}

// A line is shaded where it passes nearest the ray. A point shows its back if its normal points
// away.
DEVICE Intersection intersect_sprite(DepthRule rule, const Placed& placed, const Corners& corners,
                                     Float2 subpixel) {
    const Float2 start = from_ray(rule, subpixel, corners.clip.a);
    const Float t = along(start, start - from_ray(rule, subpixel, corners.clip.b));
    const Float3 to_eye = xyz(placed.eye) - corners.positions.a * placed.eye.w;
    const bool is_point = placed.geometry.corner_count == 1;
    return {{1 - t, t, 0}, select(is_point & (dot(corners.normals.a, to_eye) < 0), -1.0f, 1.0f)};
}

DEVICE Intersection intersect(DepthRule rule, const Placed& placed, const Corners& corners,
                              Float2 subpixel) {
    if (FULL_SHADING && placed.geometry.corner_count < 3)
        return intersect_sprite(rule, placed, corners, subpixel);
    const Float3 areas = spanned_areas(rule, subpixel, corners.clip);
    const Float facing = facing_of(placed, sum_of(areas));
    const Float3 weights = weights_within(areas);
    const Mask is_beside = (largest(areas) > 0) & (largest(areas * -1) > 0);
    if (!MULTISAMPLE || !any(is_beside)) return {weights, facing};
    const Float3 nearest = weights_beside(rule, subpixel, corners.clip, weights);
    return {select(is_beside, nearest, weights), facing};
}

struct Surface : Intersection {
    const View& view;
    const Placed& placed;
    const Corners& corners;
    DepthRule rule;
    Float2 subpixel;
    float texture_step = PIXEL;
    Float outside;  // As `facing`, but going by the mesh's own normals: where bumps rise.

    DEVICE Surface(const View& view, const Placed& placed, const Corners& corners, Float2 subpixel)
        : Intersection(intersect(DepthRule(view), placed, corners, subpixel)),
          view(view),
          placed(placed),
          corners(corners),
          rule(view),
          subpixel(subpixel),
          outside(facing * corners.is_reversed) {}

    DEVICE const AtCorners<UInt>& vertices() const { return corners.vertices; }
    DEVICE bool is_mirrored() const { return placed.is_mirrored; }
    DEVICE Float3 world_direction(Float3 v) const {
        return ToWorld(view).direction(ToClip(placed).direction(v));
    }
    // From the first corner to corner k, in world space.
    DEVICE Float3 edge(int k) const {
        return ToWorld(view).direction((k == 1 ? corners.clip.b : corners.clip.c) - corners.clip.a);
    }
    DEVICE Float3 areas_beside(float2 offset) const {
        return spanned_areas(rule, subpixel + offset, corners.clip);
    }

    DEVICE Coordinates coordinates(const float2* stored) const {
        const AtCorners<Float2> uvs = fetch(stored, corners.vertices);
        auto beside = [&](float2 offset) {  // The triangle's plane goes on past its edges.
            const Float3 areas = areas_beside(offset);
            return uvs.at(areas * (1 / sum_of(areas)));
        };
        const Float2 here = beside({0, 0});
        return {uvs, uvs.at(weights), beside({texture_step, 0}) - here,
                beside({0, texture_step}) - here};
    }

    // Relative to the eye, which keeps it precise. Huge corners can cancel, so it rounds as NumPy
    // does.
    DEVICE Float3 position_at(Float3 at) const { return ToWorld(view)(corners.clip.at(at)); }

    // The normal in world space, on the side that shows.
    DEVICE Float3 normal_of_any_length(Float3 at, bool is_flat) const {
        Float3 n = fast_interpolate(at, corners.normals.a, corners.normals.b, corners.normals.c);
        const Mask is_smooth = !is_flat & is_usable(n);
        if (any(!is_smooth)) {
            const Float3 own = rescaled(area_normal(corners.positions));
            n = select(is_smooth, n, select(is_finite(own), own, splat(0)));
        }
        return normal_to_world(placed, n) * facing;
    }
    DEVICE Float3 normal_at(Float3 at, bool is_flat) const {
        return fast_normalize(normal_of_any_length(at, is_flat));
    }

    DEVICE Float3 output_normal(const SceneTables& scene) const {
        const bool is_flat = scene.materials[placed.material].shading == FLAT;
        return normal_at(weights, is_flat) * float(placed.geometry.takes_light);
    }
};

#endif
