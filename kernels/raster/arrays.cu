// The Raster stage on plain arrays, for gp.stages.
#include "raster/cluster.cuh"

// Up to 128 consecutive triangles, posing as a cluster that shares no vertices.
struct LooseTriangles {
    const float3* vertices;
    const u32* indices;
    const u8* allowed;
    u32 first;
    int triangle_count, vertex_count;

    DEVICE float3 clip(int v) const {
        return vertices[indices[3 * first + min(v, vertex_count - 1)]];
    }
    DEVICE u32 corners(int t) const {
        return 3 * t | (3 * t + 1) << CORNER_BITS | (3 * t + 2) << 2 * CORNER_BITS;
    }
    DEVICE u64 id(int t) const { return first + t; }
    DEVICE u32 likely_sides() const { return BOTH_SIDES; }
    DEVICE u32 sides(int t) const { return allowed[first + t]; }
};

KERNEL void __launch_bounds__(128, 4)
    raster_array(const __grid_constant__ Pipeline p, const float3* clip, const u32* triangles,
                 const u8* sides, u32 count) {
    raster_each_cluster(p, blocks_of(count, CLUSTER_TRIANGLES), [&](u32 i) {
        u32 first = i * CLUSTER_TRIANGLES;
        int size = min(count - first, u32(CLUSTER_TRIANGLES));
        return LooseTriangles{clip, triangles, sides, first, size, 3 * size};
    });
}
