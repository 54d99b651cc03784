// All of preparing that depends on where the vertices are. A mesh that moves runs just this again.
#include "prepare/source.cuh"

constexpr u32 NO_CORNER = ~0u;
constexpr float NO_CONE = 2;

// An integer that sorts as the double does, so that atomicMin can compare them.
DEVICE u64 sortable(double x) {
    u64 bits = __double_as_longlong(x);
    return bits >> 63 ? ~bits : bits | 1ull << 63;
}

DEVICE bool differs(double3 a, double3 b) { return (a.x != b.x) | (a.y != b.y) | (a.z != b.z); }

// The box around each mesh's solid triangles (see Mesh.bounds): the least x, y, z, −x, −y and −z.
// A warp takes 128 × 4 triangles.
KERNEL void measure_meshes(const __grid_constant__ Batch batch) {
    constexpr u32 PARTS = 8, PART = GROUP_TRIANGLES / PARTS;
    for (u32 item : each_warp(batch.group_count * PARTS)) {
        SourceGroup group(batch, item / PARTS);
        u32 first = item % PARTS * PART;
        if (first >= group.count) continue;
        constexpr double NONE = 1.7976931348623157e308;
        double least[6] = {NONE, NONE, NONE, NONE, NONE, NONE};
        for (u32 i : across_warp(min(group.count - first, PART))) {
            u32 t = group.first + first + i;
            double3 a = group.exact_position(group.vertex(t, 0));
            double3 b = group.exact_position(group.vertex(t, 1));
            double3 c = group.exact_position(group.vertex(t, 2));
            double3 zero = a * 0 + b * 0 + c * 0;  // NaN if any coordinate is not finite.
            bool is_solid =
                (zero.x + zero.y + zero.z == 0) & differs(a, b) & differs(b, c) & differs(c, a);
            if (!is_solid) continue;
            least[0] = min(least[0], min(a.x, min(b.x, c.x)));
            least[1] = min(least[1], min(a.y, min(b.y, c.y)));
            least[2] = min(least[2], min(a.z, min(b.z, c.z)));
            least[3] = min(least[3], -max(a.x, max(b.x, c.x)));
            least[4] = min(least[4], -max(a.y, max(b.y, c.y)));
            least[5] = min(least[5], -max(a.z, max(b.z, c.z)));
        }
        u64* bounds = batch.bounds + 6 * batch.mesh_of_group[item / PARTS];
        UNROLL for (int k = 0; k < 6; k++) {
            double value = warp_min(least[k]);
            if (lane_index() == 0 && value != NONE) atomicMin(&bounds[k], sortable(value));
        }
    }
}

// Calls visit(group, c) for the clusters that fall to this warp.
template <class Visit>
DEVICE void for_each_cluster(const Batch& batch, Visit visit) {
    for (u32 item : each_warp(batch.group_count * GROUP_CLUSTERS)) {
        SourceGroup group(batch, item / GROUP_CLUSTERS);
        if (item % GROUP_CLUSTERS < group.cluster_count()) visit(group, item % GROUP_CLUSTERS);
    }
}

KERNEL void find_face_normals(const __grid_constant__ Batch batch) {
    for_each_cluster(batch, [&](const SourceGroup& group, u32 c) {
        for (u32 i : across_warp(group.triangles_in(c))) {
            u32 t = group.first + c * CLUSTER_TRIANGLES + i;
            float3 normal = area_normal(group.corner(t, 0), group.corner(t, 1), group.corner(t, 2));
            batch.face_normals[t] = select(is_finite(normal), normal, splat(0));
        }
    });
}

// The chain's order varies from run to run. Summing floats in double keeps that out of the result.
DEVICE float3 derived_normal(const Batch& batch, u32 vertex) {
    double3 sum = {0, 0, 0};
    for (u32 k = batch.last_corner[vertex]; k != NO_CORNER; k = batch.previous_corner[k]) {
        sum = sum + to_double(batch.face_normals[k / 3]);
    }
    double length = sqrt(dot(sum, sum));
    return length > 0 ? to_float(sum * (1 / length)) : splat(0);
}

// The narrowest cone about the mean normal that holds every triangle's normal.
DEVICE float4 fit_cone(const float3* positions, const u32* corners, u32 count) {
    bool is_unsure = false;
    auto unit_normal = [&](u32 i) {  // Zero for a triangle that never faces front.
        float3 a = positions[corner_of(corners[i], 0)], b = positions[corner_of(corners[i], 1)],
               c = positions[corner_of(corners[i], 2)];
        float3 normal = area_normal(a, b, c);
        float size = largest(absolute(normal));
        if (size > 1e-20f && size < 1e30f && is_finite(normal))
            return fast_normalize(normal * (1 / size));
        // Near the ends of float32's range, rounding could turn the triangle any way at all.
        is_unsure |= size != 0 && is_finite(a) && is_finite(b) && is_finite(c);
        return splat(0);
    };
    float3 sum = splat(0);
    for (u32 i : across_warp(count)) sum = sum + unit_normal(i);
    float3 axis = fast_normalize({warp_sum(sum.x), warp_sum(sum.y), warp_sum(sum.z)});
    float cosine = 1;
    for (u32 i : across_warp(count)) {
        float3 normal = unit_normal(i);
        if (dot(normal, normal) > 0) cosine = min(cosine, dot(normal, axis));
    }
    cosine = warp_min(is_unsure ? 0.0f : cosine) - 1e-5f;  // Widened to allow for rounding.
    return extend(axis, cosine > 0 ? sqrtf(1 - cosine * cosine) + 1e-3f : NO_CONE);
}

// Copies each cluster's vertices from the user's arrays, and fits its box and cone.
KERNEL void fit_clusters(const __grid_constant__ Batch batch) {
    for_each_cluster(batch, [&](const SourceGroup& group, u32 c) {
        Cluster& cluster = batch.clusters[group.first_cluster + c];
        u32 first = cluster.first_vertex;
        Bounds bounds;
        for (u32 i : across_warp(cluster.vertex_count)) {
            u32 v = first + i, source = batch.source_vertex[v];
            float3 position = group.position(source);
            bounds.add(position);
            batch.positions[v] = position;
            batch.normals[v] =
                batch.source_normals ? batch.source_normals[source] : derived_normal(batch, source);
            if (batch.source_uvs) batch.uvs[v] = batch.source_uvs[source];
            if (batch.source_colors) batch.colors[v] = batch.source_colors[source];
        }
        bounds.merge_across_warp();
        __syncwarp();  // The cone is fitted to the positions that other lanes have just stored.
        float4 cone = {0, 0, 0, NO_CONE};
        if (batch.fit_cones) {
            const u32* corners = batch.corners + group.first + c * CLUSTER_TRIANGLES;
            cone = fit_cone(batch.positions + first, corners, group.triangles_in(c));
        }
        if (lane_index() == 0) {
            cluster.center = bounds.box().center, cluster.extent = bounds.box().extent;
            cluster.cone_axis = xyz(cone), cluster.cone_sine = cone.w;
        }
    });
}

KERNEL void fit_groups(const __grid_constant__ Batch batch) {
    for (u32 g : each_warp(batch.group_count)) {
        SourceGroup group(batch, g);
        Bounds bounds;
        for (u32 c : across_warp(group.cluster_count())) {
            const Cluster& cluster = batch.clusters[group.first_cluster + c];
            if (cluster.extent.x < 0) continue;
            bounds.add(upper(cluster.center - cluster.extent, splat(-FLOAT_MAX)));
            bounds.add(lower(cluster.center + cluster.extent, splat(FLOAT_MAX)));
        }
        bounds.merge_across_warp();
        if (lane_index() == 0) batch.groups[g] = bounds.box();
    }
}
