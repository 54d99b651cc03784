// The Vertex stage: from a mesh's own space to clip space.
//
//   instance.cuh   once for each instance, multiplies its transform by the camera's
//   this file      applies that matrix to a vertex, and finds which way a triangle faces
//   meshlet.cuh    hands a meshlet's vertices and triangles to Raster
//   vertex.cu      the stage as launches of its own; by default it runs inside Raster's
//   deform.cu      before all that: morphing, skinning and users' vertex shaders
//
// Clip space is (x·w, y·w, depth), with x and y in subpixels from the top left. In perspective w is
// the depth, and else 1. gpupipe/reference/vertex.py has the same steps in the same order.
#ifndef VERTEX_VERTEX
#define VERTEX_VERTEX

#include "common/layouts.cuh"

struct ToClip {
    float4 x, y, depth;  // The matrix's rows.

    DEVICE explicit ToClip(const Placed& placed)
        : x(placed.to_clip[0]), y(placed.to_clip[1]), depth(placed.to_clip[2]) {}
    DEVICE Float3 operator()(Float3 p) const {
        return {dot(xyz(x), p) + x.w, dot(xyz(y), p) + y.w, dot(xyz(depth), p) + depth.w};
    }
    DEVICE Float3 direction(Float3 v) const {
        return {fast_dot(xyz(x), v), fast_dot(xyz(y), v), fast_dot(xyz(depth), v)};
    }
};

// Back from clip space to world space, relative to the eye.
struct ToWorld {
    float4 x, y, z;

    DEVICE explicit ToWorld(const View& view)
        : x(view.to_world[0]), y(view.to_world[1]), z(view.to_world[2]) {}
    DEVICE Float3 operator()(Float3 c) const {
        return {fast_dot(xyz(x), c, x.w), fast_dot(xyz(y), c, y.w), fast_dot(xyz(z), c, z.w)};
    }
    DEVICE Float3 direction(Float3 v) const {
        return {fast_dot(xyz(x), v), fast_dot(xyz(y), v), fast_dot(xyz(z), v)};
    }
};

// It does not keep its length.
DEVICE Float3 normal_to_world(const Placed& placed, Float3 normal) {
    const Placed copy = placed;  // A GPU loads a copy 16 bytes at a time, and only what is used.
    const float3* columns = copy.normal_to_world;
    return fast_interpolate(normal, columns[0], columns[1], columns[2]);
}

// Which windings a triangle may draw with. A single-sided one must also face the eye in the mesh's
// own space: snapping flips some tiny triangles, and cone culling could not know which.
DEVICE UInt allowed_sides(const Placed& placed, Float3 a, Float3 b, Float3 c) {
    const Mask faces_eye = dot(area_normal(a, b, c), xyz(placed.eye) - a * placed.eye.w) > 0;
    return select(faces_eye | (placed.sides == BOTH_SIDES), UInt(placed.sides), UInt(0));
}

#endif
