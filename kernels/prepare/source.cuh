// Reading the user's meshes. The kernels that prepare them take one group of triangles at a time.
#pragma once

#include "common/layouts.cuh"

struct SourceGroup {
    const Batch& batch;
    const SourceMesh& mesh;
    u32 first;  // Its first triangle or slot, counted within the batch.
    u32 count;
    u32 first_meshlet;

    DEVICE SourceGroup(const Batch& b, u32 group)
        : batch(b), mesh(b.meshes[b.mesh_of_group[group]]) {
        u32 within = group - mesh.first_group;
        first = mesh.first_triangle + within * GROUP_TRIANGLES;
        count = min(mesh.triangle_count - within * GROUP_TRIANGLES, u32(GROUP_TRIANGLES));
        first_meshlet = mesh.first_meshlet + within * GROUP_MESHLETS;
    }
    DEVICE u32 meshlet_count() const { return blocks_of(count, MESHLET_TRIANGLES); }
    DEVICE u32 triangles_in(u32 meshlet) const {
        return min(count - meshlet * MESHLET_TRIANGLES, u32(MESHLET_TRIANGLES));
    }
    DEVICE const u32* corners_of(u32 meshlet) const {
        return batch.corners + first + meshlet * MESHLET_TRIANGLES;
    }
    DEVICE u32 vertex(u32 triangle, int corner) const {
        return mesh.first_vertex + batch.source_triangles[3 * triangle + corner];
    }
    // The same for the group's i-th triangle, in either order. Once a mesh has its meshlets, they
    // stand in for its triangles, which are then freed.
    DEVICE u32 vertex_of_own(u32 i, int corner) const {
        if (batch.source_triangles) return vertex(first + i, corner);
        u32 meshlet_start = batch.first_vertices[first_meshlet + i / MESHLET_TRIANGLES];
        return batch.source_vertex[meshlet_start + corner_of(batch.corners[first + i], corner)];
    }
    DEVICE double3 exact_position(u32 vertex) const {
        if (batch.has_doubles)
            return reinterpret_cast<const double3*>(batch.source_positions)[vertex];
        return to_double(reinterpret_cast<const float3*>(batch.source_positions)[vertex]);
    }
    DEVICE float3 position(u32 vertex) const {
        return to_float(exact_position(vertex) - mesh.origin);
    }
    DEVICE float3 corner(u32 triangle, int k) const { return position(vertex(triangle, k)); }
    DEVICE float3 centroid(u32 triangle) const {
        return (corner(triangle, 0) + corner(triangle, 1) + corner(triangle, 2)) * (1.0f / 3);
    }
};

// A box that grows to hold the finite points that it is shown.
struct Bounds {
    float3 low = splat(FLOAT_MAX), high = splat(-FLOAT_MAX);

    DEVICE void add(float3 point) {
        if (is_finite(point)) low = lower(low, point), high = upper(high, point);
    }
    DEVICE void merge_across_warp() {
        low = {warp_min(low.x), warp_min(low.y), warp_min(low.z)};
        high = {-warp_min(-high.x), -warp_min(-high.y), -warp_min(-high.z)};
    }
    // Culling allows for the rounding here.
    DEVICE Box box() const { return {low * 0.5f + high * 0.5f, high * 0.5f - low * 0.5f}; }
};

// Calls visit(group, c) for the meshlets that fall to this warp.
template <class Visit>
DEVICE void for_each_meshlet(const Batch& batch, Visit visit) {
    for (u32 item : each_warp(batch.group_count * GROUP_MESHLETS)) {
        SourceGroup group(batch, item / GROUP_MESHLETS);
        if (item % GROUP_MESHLETS < group.meshlet_count()) visit(group, item % GROUP_MESHLETS);
    }
}
