// The Vertex stage as launches of its own. vertex.cuh has the overview.
#include "vertex/instance.cuh"
#include "vertex/meshlet.cuh"

// A warp per meshlet, and a lane per vertex.
KERNEL void transform_meshlets(CONSTANT VertexPass pass, u64* start_time) {
    note_start(start_time);
    for (u32 i : each_warp(meshlets_in_chunk(pass))) {
        const StoredMeshlet meshlet(pass, i);
        for (u32 v : across_warp(meshlet.vertex_count)) {
            meshlet.stored[v] = meshlet.to_clip(meshlet.positions[v]);
        }
    }
}

// The rest serve gp.stages, which works on whole arrays with no meshlets and no culling.
KERNEL void place_instances(CONSTANT Framebuffer frame, CONSTANT SceneTables scene, u32 count,
                            u64* start_time) {
    note_start(start_time);
    for (u32 i : each_thread(count)) {
        scene.placed[i] = place_instance(scene, *frame.view, scene.instances[i], false);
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
