// An instance's transform, in double precision. Rays are moved into each mesh's own space, so that
// all of its instances share one hierarchy.
#pragma once

#include "common/layouts.cuh"

// A few float32 roundings, as a share of the numbers involved. Boxes are widened by this much.
constexpr float ROUNDING = 5e-7f;

DEVICE float3 reach_of(const Mesh& mesh) { return absolute(mesh.box.center) + mesh.box.extent; }

struct Placement {
    double3 x, y, z, offset;  // From the mesh's stored positions to world space, less `center`.

    DEVICE Placement(const Instance& instance, const Mesh& mesh, double3 center) {
        const double* m = instance.transform;
        x = {m[0], m[4], m[8]}, y = {m[1], m[5], m[9]}, z = {m[2], m[6], m[10]};
        offset = direction(mesh.origin) + (double3{m[3], m[7], m[11]} - center);

        // A transform that squashes a mesh flat has no inverse, so leave it a little thickness.
        // Its cofactors map the direction that was lost to the normal of the plane.
        const double3 yz = cross(y, z), zx = cross(z, x), xy = cross(x, y);
        const double length =
            max(largest_magnitude(x), max(largest_magnitude(y), largest_magnitude(z)));
        const double area =
            max(largest_magnitude(yz), max(largest_magnitude(zx), largest_magnitude(xy)));
        if (area > 0 && fabs(volume()) < 1e-12 * area * length) {
            const double thickness = 1e-4 / length;
            x = x + yz * thickness, y = y + zx * thickness, z = z + xy * thickness;
        }
    }
    DEVICE double3 direction(double3 v) const { return x * v.x + y * v.y + z * v.z; }
    DEVICE double volume() const { return dot(x, cross(y, z)); }
    DEVICE bool has_inverse() const { return fabs(volume()) > 0 && fabs(volume()) < 1e300; }
};
