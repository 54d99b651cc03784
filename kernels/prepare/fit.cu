// Fits meshlets to where the vertices are. A mesh that moves runs just this and normals.cu again.
#include "prepare/source.cuh"

constexpr float NO_CONE = 2;

// An integer that sorts as the double does, so that atomicMin can compare them.
DEVICE u64 sortable(double x) {
    u64 bits = __double_as_longlong(x);
    return bits >> 63 ? ~bits : bits | 1ull << 63;
}

DEVICE bool differs(double3 a, double3 b) { return (a.x != b.x) | (a.y != b.y) | (a.z != b.z); }

// Whether a meshlet that is fitted already lies within the bounds that have been found so far.
DEVICE bool lies_within(const Meshlet& meshlet, double3 origin, const u64* bounds) {
    const float3 rounding = (absolute(meshlet.center) + meshlet.extent) * 1e-6f;
    const double3 reach = to_double(meshlet.extent + rounding);
    const double3 low = origin + (to_double(meshlet.center) - reach);
    const double3 high = origin + (to_double(meshlet.center) + reach);
    return meshlet.extent.x >= 0 && sortable(low.x) > bounds[0] && sortable(low.y) > bounds[1] &&
           sortable(low.z) > bounds[2] && sortable(-high.x) > bounds[3] &&
           sortable(-high.y) > bounds[4] && sortable(-high.z) > bounds[5];
}

// The box around each mesh's solid triangles (see Mesh.bounds): the least x, y, z, −x, −y and −z.
KERNEL void measure_meshes(CONSTANT Batch batch) {
    for (u32 item : each_warp(batch.group_count * GROUP_MESHLETS)) {
        const SourceGroup group(batch, item / GROUP_MESHLETS);
        const u32 c = item % GROUP_MESHLETS;
        if (c >= group.meshlet_count()) continue;
        u64* bounds = batch.bounds + 6 * batch.mesh_of_group[item / GROUP_MESHLETS];
        // A GPU measures all meshlets at once, and so has nothing to go by.
        if (WARP_SIZE == 1 && batch.meshlets &&
            lies_within(batch.meshlets[group.first_meshlet + c], group.mesh.origin, bounds))
            continue;
        const u32 first = c * MESHLET_TRIANGLES;
        constexpr double NONE = 1.7976931348623157e308;
        double least[6] = {NONE, NONE, NONE, NONE, NONE, NONE};
        for (u32 i : across_warp(group.triangles_in(c))) {
            double3 a = group.exact_position(group.vertex_of_own(first + i, 0));
            double3 b = group.exact_position(group.vertex_of_own(first + i, 1));
            double3 c = group.exact_position(group.vertex_of_own(first + i, 2));
            double3 zero = a * 0 + b * 0 + c * 0;  // NaN if any coordinate is not finite.
            bool is_solid = (zero.x + zero.y + zero.z == 0) &
                            (!batch.has_surfaces | (differs(a, b) & differs(b, c) & differs(c, a)));
            if (!is_solid) continue;
            least[0] = min(least[0], min(a.x, min(b.x, c.x)));
            least[1] = min(least[1], min(a.y, min(b.y, c.y)));
            least[2] = min(least[2], min(a.z, min(b.z, c.z)));
            least[3] = min(least[3], -max(a.x, max(b.x, c.x)));
            least[4] = min(least[4], -max(a.y, max(b.y, c.y)));
            least[5] = min(least[5], -max(a.z, max(b.z, c.z)));
        }
        UNROLL for (int k = 0; k < 6; k++) {
            double value = warp_min(least[k]);
            // Most warps have nothing to add, and looking is far cheaper than an atomic.
            if (lane_index() == 0 && value != NONE && sortable(value) < bounds[k])
                atomicMin(&bounds[k], sortable(value));
        }
    }
}

// The narrowest cone about the mean normal that holds every triangle's normal.
DEVICE float4 fit_cone(const float3* positions, const u32* corners, u32 count) {
    bool is_unsure = false;
    auto unit_normal = [&](u32 i) {
        float3 a = positions[corner_of(corners[i], 0)], b = positions[corner_of(corners[i], 1)],
               c = positions[corner_of(corners[i], 2)];
        float3 normal = area_normal(a, b, c);
        float size = largest(absolute(normal));
        if (size > 1e-20f && size < 1e30f && is_finite(normal))
            return fast_normalize(normal * (1 / size));
        is_unsure = true;  // It faces no way at all, or rounding could turn it any way.
        return splat(0);
    };
    float3 sum = splat(0);
    for (u32 i : across_warp(count)) sum = sum + unit_normal(i);
    float3 axis = fast_normalize({warp_sum(sum.x), warp_sum(sum.y), warp_sum(sum.z)});
    float cosine = 1;
    for (u32 i : across_warp(count)) {
        cosine = min(cosine, dot(unit_normal(i), axis));
    }
    cosine = warp_min(is_unsure ? 0.0f : cosine) - 1e-5f;  // Widened to allow for rounding.
    return extend(axis, cosine > 0 ? sqrtf(1 - cosine * cosine) + 1e-3f : NO_CONE);
}

// Copies each meshlet's vertices from the user's arrays, and fits its box and cone.
KERNEL void fit_meshlets(CONSTANT Batch batch) {
    for_each_meshlet(batch, [&](const SourceGroup& group, u32 c) {
        Meshlet& meshlet = batch.meshlets[group.first_meshlet + c];
        u32 first = meshlet.first_vertex;
        Bounds bounds;
        for (u32 i : across_warp(meshlet.vertex_count)) {
            u32 v = first + i, source = batch.source_vertex[v];
            float3 position = group.position(source);
            bounds.add(position);
            batch.positions[v] = position;
            if (batch.source_normals) batch.normals[v] = batch.source_normals[source];
            if (batch.source_uvs) batch.uvs[v] = batch.source_uvs[source];
            if (batch.source_uvs2) batch.uvs2[v] = batch.source_uvs2[source];
            if (batch.source_colors) batch.colors[v] = batch.source_colors[source];
            if (batch.source_tangents) batch.tangents[v] = batch.source_tangents[source];
            for (u64 k = 0; k < batch.varying_count; k++)
                batch.varyings[k * batch.vertex_count + v] =
                    batch.source_varyings[k * batch.source_vertex_count + source];
        }
        bounds.merge_across_warp();
        Box box = bounds.box();
        __syncwarp();  // What follows reads the positions that other lanes have just stored.
        float4 cone = {0, 0, 0, NO_CONE};
        float low = 0, high = 0;
        if (batch.fit_cones) {
            cone = fit_cone(batch.positions + first, group.corners_of(c), group.triangles_in(c));
            low = FLOAT_MAX, high = -FLOAT_MAX;
            for (u32 i : across_warp(meshlet.vertex_count)) {
                float height = dot(batch.positions[first + i] - box.center, xyz(cone));
                if (is_finite(height)) low = min(low, height), high = max(high, height);
            }
            low = warp_min(low), high = -warp_min(-high);
        }
        if (lane_index() == 0) {
            meshlet.center = box.center, meshlet.extent = box.extent;
            meshlet.cone_axis = xyz(cone), meshlet.cone_sine = cone.w;
            meshlet.slab_center = low / 2 + high / 2, meshlet.slab_extent = high / 2 - low / 2;
        }
    });
}

KERNEL void fit_groups(CONSTANT Batch batch) {
    for (u32 g : each_warp(batch.group_count)) {
        SourceGroup group(batch, g);
        Bounds bounds;
        for (u32 c : across_warp(group.meshlet_count())) {
            const Meshlet& meshlet = batch.meshlets[group.first_meshlet + c];
            if (meshlet.extent.x < 0) continue;
            bounds.add(upper(meshlet.center - meshlet.extent, splat(-FLOAT_MAX)));
            bounds.add(lower(meshlet.center + meshlet.extent, splat(FLOAT_MAX)));
        }
        bounds.merge_across_warp();
        if (lane_index() == 0) batch.groups[g] = bounds.box();
    }
}
