// The Raster stage for clusters, and so for small triangles. raster/tiers.cu draws the rest.
#include "raster/cluster.cuh"
#include "vertex/transform.cuh"

// Vertex and Raster in one launch: vertices pass from one to the other in shared memory.
KERNEL void __launch_bounds__(128, LAYERS || OFF_CENTER ? 4 : 6)
    vertex_raster(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    raster_each_cluster(p, QUEUE(p, clusters).size(),
                        [&](u32 i) { return PlacedCluster(p, p.clusters[i]); });
}

// A cluster whose vertices transform_clusters has left in global memory.
struct TransformedCluster : PlacedCluster {
    const float3* stored;
    DEVICE float3 clip(int vertex) const { return stored[vertex]; }
};

KERNEL void __launch_bounds__(128, 4) raster_clusters(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    raster_each_cluster(p, clusters_in_chunk(p), [&](u32 i) {
        PlacedCluster cluster(p, p.clusters[p.first_chunk_cluster + i]);
        return TransformedCluster{cluster, p.chunk_clip + i * p.vertex_stride};
    });
}
