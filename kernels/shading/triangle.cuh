// A triangle's vertices and normals, as the rasterizer and the ray tracer both fetch them.
// gpupipe/reference/surface.py is the twin.
#ifndef SHADING_TRIANGLE
#define SHADING_TRIANGLE

#include "common/layouts.cuh"

// A value at each of a triangle's corners.
template <class Value>
struct AtCorners {
    Value a, b, c;
    DEVICE Value at(Float3 weights) const { return interpolate(weights, a, b, c); }
};

DEVICE AtCorners<UInt> vertices_of(const Geometry& geometry, UInt slot) {
    const UInt corners = gather(geometry.corners, slot);
    const UInt first = gather(geometry.first_vertices, slot >> 7);
    static_assert(MESHLET_TRIANGLES == 1 << 7, "a slot's high bits are its meshlet");
    return {first + corner_of(corners, 0), first + corner_of(corners, 1),
            first + corner_of(corners, 2)};
}

template <class Stored>
DEVICE auto fetch(const Stored* values, const AtCorners<UInt>& vertices) {
    typedef decltype(gather(values, vertices.a)) Value;
    return AtCorners<Value>{gather(values, vertices.a), gather(values, vertices.b),
                            gather(values, vertices.c)};
}

DEVICE Float3 area_normal(const AtCorners<Float3>& at) { return area_normal(at.a, at.b, at.c); }

// Files wind faces against their normals, and scanners give points normals of either sign. This
// turns a triangle's three normals to its front. It gives −1 if all were turned, and else 1.
DEVICE Float turn_to_front(const AtCorners<Float3>& positions, AtCorners<Float3>& normals) {
    Float3 front = area_normal(positions);
    const Float least =
        min(dot(normals.a, front), min(dot(normals.b, front), dot(normals.c, front)));
    if (!any(!(least >= 0))) return 1;  // As in nearly every mesh.
    front = rescaled(front);            // So that its square cannot overflow.
    // A normal points out of the back once its cosine with the front is under −1/4. One that merely
    // leans past the triangle's plane, as on grass and along sharp edges, is left as it is.
    auto turn = [&](Float3& normal) {
        const Float along = dot(normal, front);
        const Float limit = 0.0625f * dot(normal, normal) * dot(front, front);
        const Mask is_backward = (along < 0) & (along * along > limit);
        normal = normal * select(is_backward, -1.0f, 1.0f);
        return is_backward;
    };
    return select(turn(normals.a) & turn(normals.b) & turn(normals.c), -1.0f, 1.0f);
}

// Vertex normals may be missing or cancel out. The triangle's own then stands in.
DEVICE Mask is_usable(Float3 normal) {
    const Float squared = fast_dot(normal, normal);
    return (squared > 1e-20f) & (squared < 1e30f);
}

#endif
