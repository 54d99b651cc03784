// Vectors in double precision, for placing things in a large world.
#pragma once

#include "common/vector.cuh"

DEVICE double3 operator+(double3 a, double3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
DEVICE double3 operator-(double3 a, double3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
DEVICE double3 operator*(double3 a, double s) { return {a.x * s, a.y * s, a.z * s}; }
DEVICE double dot(double3 a, double3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
DEVICE double3 cross(double3 a, double3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
DEVICE double largest_magnitude(double3 a) { return max(fabs(a.x), max(fabs(a.y), fabs(a.z))); }
DEVICE double3 to_double(float3 a) { return {a.x, a.y, a.z}; }
DEVICE float3 to_float(double3 a) { return {float(a.x), float(a.y), float(a.z)}; }
