// Barycentric weights: how much each corner of a triangle counts at the point that a pixel sees.
#ifndef FRAGMENT_WEIGHTS
#define FRAGMENT_WEIGHTS

#include "common/depth.cuh"
#include "shading/triangle.cuh"

// Where a corner lies, as seen along the ray through a point of the screen.
DEVICE Float2 from_ray(DepthRule rule, Float2 subpixel, Float3 clip) {
    return Float2{clip.x, clip.y} - subpixel * rule.w(clip.z);
}

// Seen along that ray, each corner's weight is the area that the other two span with it. Working in
// clip space (Olano and Greer, 1997) makes this perspective-correct with no division by w, and so
// right for corners behind the eye too. The weights are not yet scaled to add up to 1.
DEVICE Float3 spanned_areas(DepthRule rule, Float2 subpixel, const AtCorners<Float3>& clip) {
    const Float2 a = from_ray(rule, subpixel, clip.a);
    const Float2 b = from_ray(rule, subpixel, clip.b);
    const Float2 c = from_ray(rule, subpixel, clip.c);
    return {cross(b, c), cross(c, a), cross(a, b)};
}

DEVICE Float sum_of(Float3 v) { return v.x + v.y + v.z; }

DEVICE Mask is_moderate(Float x) { return (x > 1e-36f) & (x < 1e36f); }

DEVICE Float3 weights_within(Float3 areas) {
    const Float3 weights = areas * (1 / sum_of(areas));
    if (!any(!(is_moderate(fabsf(sum_of(areas))) & (smallest(weights) >= 0)))) return weights;
    // Snapping lets a triangle cover a centre that lies just outside it. That gets the edge's
    // values.
    const Float3 inside = upper(areas * select(sum_of(areas) < 0, -1.0f, 1.0f), splat(0));
    return select(is_moderate(sum_of(inside)), inside * (1 / sum_of(inside)), splat(1.0f / 3));
}

// How far along an edge, from 0 to 1, it passes nearest the ray.
DEVICE Float along(Float2 start, Float2 back) {
    return saturate(dot(start, back) / dot(back, back));
}

// With several samples, the centre may lie most of a pixel outside. Clamping the weights would then
// slide far along a thin triangle, so this finds the nearest point of its edges instead.
DEVICE Float3 weights_beside(DepthRule rule, Float2 subpixel, const AtCorners<Float3>& clip,
                             Float3 clamped) {
    Float least = FLOAT_MAX;
    Float3 weights = clamped;
    auto try_edge = [&](Float3 from, Float3 to, Float3 at_from, Float3 at_to) {
        const Float2 start = from_ray(rule, subpixel, from);
        const Float2 back = start - from_ray(rule, subpixel, to);
        const Float t = along(start, back);
        const Float w = mix(rule.w(from.z), rule.w(to.z), t);
        const Float2 miss = start - back * t;
        const Float squared = dot(miss, miss) / (w * w);
        // A sliver's edges are equally near but for rounding, which must not choose between them.
        const Mask is_nearer = (squared < 0.999f * least) & (w > 0);
        weights = select(is_nearer, at_from * (1 - t) + at_to * t, weights);
        least = select(is_nearer, squared, least);
    };
    try_edge(clip.a, clip.b, {1, 0, 0}, {0, 1, 0});
    try_edge(clip.b, clip.c, {0, 1, 0}, {0, 0, 1});
    try_edge(clip.c, clip.a, {0, 0, 1}, {1, 0, 0});
    return select(least > 4, weights, clamped);  // Within 2 subpixels, it is as with one sample.
}

#endif
