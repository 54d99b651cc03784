// Derives vertex normals from triangles. gpupipe/maths/normals.py is the twin, and has the rule.
#include "prepare/source.cuh"

// Sums are of floats, in double, which keeps the order of the atomics out of the result.
DEVICE void add_to(double3& total, double3 v) {
    atomicAdd(&total.x, v.x);
    atomicAdd(&total.y, v.y);
    atomicAdd(&total.z, v.z);
}

DEVICE double length(double3 v) { return sqrt(dot(v, v)); }

// Whether the triangles at a vertex disagree enough that some may be wound the other way.
DEVICE bool is_doubtful(const NormalSum& sum) { return length(sum.normal) < 0.75 * sum.area; }

// Calls visit(corners, normal) for the meshlet's finite triangles that fall to this lane.
template <class Visit>
DEVICE void for_each_normal(const Batch& batch, const SourceGroup& group, u32 c, Visit visit) {
    const float3* positions = batch.positions + batch.first_vertices[group.first_meshlet + c];
    for (u32 i : across_warp(group.triangles_in(c))) {
        const u32 corners = group.corners_of(c)[i];
        const float3 normal =
            area_normal(positions[corner_of(corners, 0)], positions[corner_of(corners, 1)],
                        positions[corner_of(corners, 2)]);
        if (is_finite(normal)) visit(corners, to_double(normal));
    }
}

// Adds each triangle's area_normal to its vertices: first within the meshlet, which saves most of
// the global atomics.
KERNEL void sum_normals(CONSTANT Batch batch) {
    NormalSum* sums = dynamic_shared<NormalSum>() + warp_index() * batch.largest_meshlet;
    for_each_meshlet(batch, [&](const SourceGroup& group, u32 c) {
        const Meshlet& meshlet = batch.meshlets[group.first_meshlet + c];
        for (u32 v : across_warp(meshlet.vertex_count)) sums[v] = {};
        __syncwarp();
        for_each_normal(batch, group, c, [&](u32 corners, double3 normal) {
            const double area = length(normal);
            for (int k = 0; k < 3; k++) {
                NormalSum& sum = sums[corner_of(corners, k)];
                atomicAdd_block(&sum.normal.x, normal.x);
                atomicAdd_block(&sum.normal.y, normal.y);
                atomicAdd_block(&sum.normal.z, normal.z);
                atomicAdd_block(&sum.area, area);
            }
        });
        __syncwarp();
        for (u32 v : across_warp(meshlet.vertex_count)) {
            NormalSum& total = batch.normal_sums[batch.source_vertex[meshlet.first_vertex + v]];
            add_to(total.normal, sums[v].normal);
            atomicAdd(&total.area, sums[v].area);
        }
    });
}

// The same sums, straight from the user's triangles: for a piece of a mesh that is too large.
KERNEL void sum_source_normals(CONSTANT Batch batch) {
    for (u32 g : each_block(batch.group_count)) {
        SourceGroup group(batch, g);
        for (u32 i : across_block(group.count)) {
            const u32 t = group.first + i;
            const float3 normal =
                area_normal(group.corner(t, 0), group.corner(t, 1), group.corner(t, 2));
            for (int k = 0; k < 3 && is_finite(normal); k++) {
                NormalSum& total = batch.normal_sums[group.vertex(t, k)];
                add_to(total.normal, to_double(normal));
                atomicAdd(&total.area, length(to_double(normal)));
            }
        }
    }
}

// Most meshes end here. One with doubtful vertices goes on to the two kernels below.
KERNEL void finish_normals(CONSTANT Batch batch) {
    bool has_doubts = false;
    for (u32 v : each_thread(u32(batch.totals[0]))) {
        const NormalSum sum = batch.normal_sums[batch.source_vertex[v]];
        const double size = length(sum.normal);
        batch.normals[v] = size > 0.01 * sum.area ? to_float(sum.normal * (1 / size)) : splat(0);
        has_doubts |= is_doubtful(sum);
    }
    if (has_doubts) atomicMin(&batch.bounds[6 * batch.mesh_count], 0ull);
}

// Sums n nᵀ by area, which is the same for n and −n, at the doubtful vertices.
KERNEL void sum_normal_tensors(CONSTANT Batch batch) {
    for_each_meshlet(batch, [&](const SourceGroup& group, u32 c) {
        const u32* sources = batch.source_vertex + batch.first_vertices[group.first_meshlet + c];
        for_each_normal(batch, group, c, [&](u32 corners, double3 n) {
            const double3 unit = n * (1 / max(length(n), 1e-300));
            for (int k = 0; k < 3; k++) {
                const u32 source = sources[corner_of(corners, k)];
                if (!is_doubtful(batch.normal_sums[source])) continue;
                NormalTensor& tensor = batch.normal_tensors[source];
                add_to(tensor.squares, {n.x * unit.x, n.y * unit.y, n.z * unit.z});
                add_to(tensor.products, {n.y * unit.z, n.z * unit.x, n.x * unit.y});
            }
        });
    });
}

// Where the triangles lie about one plane, its normal is the tensor's main axis. Multiplying by the
// tensor again and again finds that, and the length that it keeps says how flat they lie.
KERNEL void settle_doubtful_normals(CONSTANT Batch batch) {
    for (u32 v : each_thread(u32(batch.totals[0]))) {
        const NormalSum sum = batch.normal_sums[batch.source_vertex[v]];
        if (!is_doubtful(sum)) continue;
        const NormalTensor tensor = batch.normal_tensors[batch.source_vertex[v]];
        const double3 s = tensor.squares * (1 / sum.area);
        const double3 p = tensor.products * (1 / sum.area);
        const double3 x = {s.x, p.z, p.y};
        const double3 y = {p.z, s.y, p.x};
        const double3 z = {p.y, p.x, s.z};
        // A flat fan's axis is over a quarter along one of x, y and z. Starting from the first such
        // one, and not from the greatest, keeps ties on diagonal faces from choosing the sign.
        double3 axis = s.x > 0.26 ? x : s.y > 0.26 ? y : z;
        for (int step = 0; step < 4; step++) {
            axis = axis * (1 / length(axis));
            axis = {dot(x, axis), dot(y, axis), dot(z, axis)};
        }
        const double flatness = length(axis);
        if (flatness > 0.85) batch.normals[v] = to_float(axis * (1 / flatness));
    }
}
