// The Vertex stage's arithmetic. gpupipe/reference/vertex.py has the same steps in the same order.
#pragma once

#include "common/layouts.cuh"

// Composes an instance's transform with the camera's, in double precision. The eye is subtracted
// before anything is rounded to float, so a scene far from the origin loses nothing.
DEVICE Placed place_instance(const Pipeline& p, const View& view, const Instance& instance) {
    const Mesh& mesh = p.meshes[instance.mesh];
    const double* m = instance.transform;
    double3 x = {m[0], m[4], m[8]}, y = {m[1], m[5], m[9]}, z = {m[2], m[6], m[10]};
    double3 offset = x * mesh.origin.x + y * mesh.origin.y + z * mesh.origin.z +
                     (double3{m[3], m[7], m[11]} - view.eye);
    Placed placed;
    const double shift[3] = {view.shift.x, view.shift.y, view.shift.z};
    UNROLL for (int row = 0; row < 3; row++) {
        double3 r = view.projection[row];
        placed.to_clip[row] =
            extend(to_float({dot(r, x), dot(r, y), dot(r, z)}), float(dot(r, offset) + shift[row]));
    }

    // These cofactors are the inverse times the determinant, and exist even where it is zero.
    double3 yz = cross(y, z), zx = cross(z, x), xy = cross(x, y);
    double determinant = dot(x, yz), sign = determinant < 0 ? -1 : 1;
    double3 back = (view.is_perspective ? offset : view.rotation[2]) * -sign;
    double3 eye = {dot(yz, back), dot(zx, back), dot(xy, back)};
    double eye_w = view.is_perspective ? fabs(determinant) : 0;
    double eye_scale = 1 / max(max(largest_magnitude(eye), eye_w), 1e-300);
    placed.eye = extend(to_float(eye * eye_scale), float(eye_w * eye_scale));

    double size = max(largest_magnitude(yz), max(largest_magnitude(zx), largest_magnitude(xy)));
    double normal_scale = sign / max(size, 1e-300);
    placed.normal_to_world[0] = to_float(yz * normal_scale);  // By columns.
    placed.normal_to_world[1] = to_float(zx * normal_scale);
    placed.normal_to_world[2] = to_float(xy * normal_scale);

    double3 r0 = to_double(xyz(placed.to_clip[0])), r1 = to_double(xyz(placed.to_clip[1])),
            r2 = to_double(xyz(placed.to_clip[2]));
    double volume = dot(r0, cross(r1, r2));
    bool is_flat = !(fabs(volume) >
                     1e-8 * largest_magnitude(r0) * largest_magnitude(r1) * largest_magnitude(r2));
    double per_volume = is_flat ? __uint_as_float(0x7FC00000) : 1 / volume;
    placed.from_clip[0] = to_float(cross(r1, r2) * per_volume);
    placed.from_clip[1] = to_float(cross(r2, r0) * per_volume);
    placed.from_clip[2] = to_float(cross(r0, r1) * per_volume);

    placed.is_mirrored = determinant < 0;
    bool has_two_sides = p.materials[instance.material].double_sided || p.is_shadow ||
                         mesh.geometry.corner_count < 3;
    placed.sides = has_two_sides ? BOTH_SIDES : placed.is_mirrored ? CLOCKWISE : COUNTER_CLOCKWISE;
    placed.first_id = instance.first_id;
    placed.first_mark = instance.first_mark;
    placed.material = instance.material;
    placed.geometry = mesh.geometry;
    return placed;
}

struct ToClip {
    float4 x, y, depth;
    DEVICE explicit ToClip(const Placed& placed)
        : x(placed.to_clip[0]), y(placed.to_clip[1]), depth(placed.to_clip[2]) {}
    DEVICE float3 operator()(float3 p) const {
        return {dot(xyz(x), p) + x.w, dot(xyz(y), p) + y.w, dot(xyz(depth), p) + depth.w};
    }
    DEVICE float3 direction(float3 v) const {
        return {fast_dot(xyz(x), v), fast_dot(xyz(y), v), fast_dot(xyz(depth), v)};
    }
};

// Back from clip space to world space, relative to the eye.
struct ToWorld {
    float4 x, y, z;
    DEVICE explicit ToWorld(const View& view)
        : x(view.to_world[0]), y(view.to_world[1]), z(view.to_world[2]) {}
    DEVICE float3 operator()(float3 c) const {
        return {fast_dot(xyz(x), c, x.w), fast_dot(xyz(y), c, y.w), fast_dot(xyz(z), c, z.w)};
    }
    DEVICE float3 direction(float3 v) const {
        return {fast_dot(xyz(x), v), fast_dot(xyz(y), v), fast_dot(xyz(z), v)};
    }
};

// Which windings a triangle may draw with. A single-sided one must also face the eye in the mesh's
// own space: snapping flips some tiny triangles, and cone culling could not know which.
DEVICE u32 allowed_sides(const Placed& placed, float3 a, float3 b, float3 c) {
    bool faces_eye = dot(area_normal(a, b, c), xyz(placed.eye) - a * placed.eye.w) > 0;
    return faces_eye || placed.sides == BOTH_SIDES ? placed.sides : 0;
}

// A cluster of one instance, as the rasterizer asks for it.
struct PlacedCluster {
    const Placed& placed;
    const float3* positions;
    const u32* corner_words;
    u32 first_slot;
    int vertex_count, triangle_count;
    bool is_all_front;
    u64 id_base;
    ToClip to_clip;

    DEVICE PlacedCluster(const Pipeline& p, ClusterRef ref)
        : placed(p.placed[ref.instance]),
          positions(in_global(placed.geometry.positions + ref.first_vertex)),
          corner_words(in_global(placed.geometry.corners + ref.first_slot)),
          first_slot(ref.first_slot),
          vertex_count(ref.vertex_count),
          triangle_count(ref.triangle_count),
          is_all_front(ref.is_all_front),
          id_base(p.id_base),
          to_clip(placed) {
        prefetch(positions, 12 * vertex_count), prefetch(corner_words, 4 * triangle_count);
        prefetch(placed.geometry.triangle_of_slot + first_slot, 4 * triangle_count);
    }

    DEVICE float3 clip(int vertex) const { return to_clip(positions[vertex]); }
    DEVICE u32 corners(int t) const { return corner_words[t]; }
    DEVICE u64 id(int t) const {
        return placed.first_id - id_base +
               in_global(placed.geometry.triangle_of_slot)[first_slot + t];
    }
    // Both, unless it is worth looking for triangles that wind the other way.
    DEVICE u32 likely_sides() const { return is_all_front ? BOTH_SIDES : placed.sides; }
    DEVICE u32 sides(int t) const {
        if (is_all_front) return placed.sides;
        u32 word = corners(t);
        return allowed_sides(placed, positions[corner_of(word, 0)], positions[corner_of(word, 1)],
                             positions[corner_of(word, 2)]);
    }
};
