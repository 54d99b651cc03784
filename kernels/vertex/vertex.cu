// The Vertex stage as launches of its own. A fused frame runs the same code inside
// raster/raster.cu.
#include "common/parallel.cuh"
#include "common/views.cuh"
#include "vertex/transform.cuh"

// A warp per cluster, for one chunk of the clusters that survived culling.
KERNEL void transform_clusters(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    for (u32 item : each_warp(clusters_in_chunk(p))) {
        PlacedCluster cluster(p, p.clusters[p.first_chunk_cluster + item]);
        float3* clip = p.chunk_clip + item * p.vertex_stride;
        for (u32 v : across_warp(cluster.vertex_count)) clip[v] = cluster.clip(v);
    }
}

// The rest serve gp.stages, which works on whole arrays with no clusters and no culling.
KERNEL void place_instances(const __grid_constant__ Pipeline p) {
    for (u32 i : each_thread(p.instance_count)) {
        p.placed[i] = place_instance(p, *p.view, p.instances[i]);
    }
}

KERNEL void transform_array(const Placed* placed, const u32* instance_of_vertex,
                            const float3* positions, u32 count, float3* clip) {
    for (u32 v : each_thread(count)) clip[v] = ToClip(placed[instance_of_vertex[v]])(positions[v]);
}

KERNEL void find_sides(const Placed* placed, const u32* instance_of_vertex, const float3* positions,
                       const u32* triangles, u32 count, u8* sides) {
    for (u32 t : each_thread(count)) {
        const u32* v = triangles + 3 * t;
        sides[t] = allowed_sides(placed[instance_of_vertex[v[0]]], positions[v[0]], positions[v[1]],
                                 positions[v[2]]);
    }
}
