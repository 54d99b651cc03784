// Places an instance before the camera.
#pragma once

#include "common/layouts.cuh"

// The columns of the inverse of `placed.to_clip`, for culling.
DEVICE void invert_to_clip(Placed& placed) {
    const double3 r0 = to_double(xyz(placed.to_clip[0]));
    const double3 r1 = to_double(xyz(placed.to_clip[1]));
    const double3 r2 = to_double(xyz(placed.to_clip[2]));
    const double volume = dot(r0, cross(r1, r2));
    const double least =
        1e-8 * largest_magnitude(r0) * largest_magnitude(r1) * largest_magnitude(r2);
    const double per_volume = fabs(volume) > least ? 1 / volume : __uint_as_float(0x7FC00000);
    placed.from_clip[0] = to_float(cross(r1, r2) * per_volume);
    placed.from_clip[1] = to_float(cross(r2, r0) * per_volume);
    placed.from_clip[2] = to_float(cross(r0, r1) * per_volume);
}

// Composes an instance's transform with the camera's, in double precision. The eye is subtracted
// before anything is rounded to float, so a scene far from the origin loses nothing.
DEVICE Placed place_instance(const SceneTables& scene, const View& view, const Instance& instance,
                             bool is_shadow) {
    const Mesh& mesh = scene.meshes[instance.mesh];
    const double* m = instance.transform;
    const double3 x = {m[0], m[4], m[8]};
    const double3 y = {m[1], m[5], m[9]};
    const double3 z = {m[2], m[6], m[10]};
    const double3 offset = x * mesh.origin.x + y * mesh.origin.y + z * mesh.origin.z +
                           (double3{m[3], m[7], m[11]} - view.eye);
    Placed placed;
    const double shift[3] = {view.shift.x, view.shift.y, view.shift.z};
    UNROLL for (int row = 0; row < 3; row++) {
        const double3 r = view.projection[row];
        placed.to_clip[row] =
            extend(to_float({dot(r, x), dot(r, y), dot(r, z)}), float(dot(r, offset) + shift[row]));
    }
    invert_to_clip(placed);

    // These cofactors are the inverse times the determinant, and exist even where it is zero.
    const double3 yz = cross(y, z);
    const double3 zx = cross(z, x);
    const double3 xy = cross(x, y);
    const double determinant = dot(x, yz);
    const double sign = determinant < 0 ? -1 : 1;
    const double3 back = (view.is_perspective ? offset : view.rotation[2]) * -sign;
    const double3 eye = {dot(yz, back), dot(zx, back), dot(xy, back)};
    const double eye_w = view.is_perspective ? fabs(determinant) : 0;
    const double eye_scale = 1 / max(max(largest_magnitude(eye), eye_w), 1e-300);
    placed.eye = extend(to_float(eye * eye_scale), float(eye_w * eye_scale));

    const double size =
        max(largest_magnitude(yz), max(largest_magnitude(zx), largest_magnitude(xy)));
    const double normal_scale = sign / max(size, 1e-300);
    placed.normal_to_world[0] = to_float(yz * normal_scale);
    placed.normal_to_world[1] = to_float(zx * normal_scale);
    placed.normal_to_world[2] = to_float(xy * normal_scale);

    placed.is_mirrored = determinant < 0;
    const bool has_two_sides = scene.materials[instance.material].double_sided || is_shadow ||
                               mesh.geometry.corner_count < 3;
    placed.sides = has_two_sides ? BOTH_SIDES : placed.is_mirrored ? CLOCKWISE : COUNTER_CLOCKWISE;
    placed.first_id = instance.first_id;
    placed.first_mark = instance.first_mark;
    placed.material = instance.material;
    placed.geometry = mesh.geometry;
    return placed;
}
