// What Raster draws: up to 128 triangles at a time, with their vertices in clip space. Each of the
// three sources here gives clip(vertex), and for each triangle its corners, id and allowed sides.
#pragma once

#include "vertex/vertex.cuh"

// A meshlet of one instance. Its vertices are transformed as Raster asks for them.
struct PlacedMeshlet {
    const Placed& placed;
    const float3* positions;
    const u32* corner_words;
    u32 first_slot;
    int vertex_count, triangle_count;
    bool is_all_front;
    ToClip to_clip;

    DEVICE PlacedMeshlet(const VertexPass& pass, MeshletRef ref)
        : placed(pass.placed[ref.instance]),
          positions(in_global(placed.geometry.positions + ref.first_vertex)),
          corner_words(in_global(placed.geometry.corners + ref.first_slot)),
          first_slot(ref.first_slot),
          vertex_count(ref.vertex_count),
          triangle_count(ref.triangle_count),
          is_all_front(ref.is_all_front),
          to_clip(placed) {}

    DEVICE float3 clip(int vertex) const { return to_clip(positions[vertex]); }
    DEVICE u32 corners(int t) const { return corner_words[t]; }
    DEVICE u64 id(int t) const {
        return placed.first_id + gather(placed.geometry.triangle_of_slot, first_slot + t);
    }
    // Both, unless it is worth looking for triangles that wind the other way.
    DEVICE u32 likely_sides() const { return is_all_front ? BOTH_SIDES : placed.sides; }
    DEVICE u32 sides(int t) const {
        if (is_all_front) return placed.sides;
        const u32 word = corners(t);
        return allowed_sides(placed, positions[corner_of(word, 0)], positions[corner_of(word, 1)],
                             positions[corner_of(word, 2)]);
    }
};

// Meshlet i of a chunk whose vertices transform_meshlets leaves in global memory.
struct StoredMeshlet : PlacedMeshlet {
    float3* stored;

    DEVICE StoredMeshlet(const VertexPass& pass, u32 i)
        : PlacedMeshlet(pass, pass.meshlets[pass.first_meshlet + i]),
          stored(pass.clip + i * pass.vertex_stride) {}
    DEVICE float3 clip(int vertex) const { return stored[vertex]; }
};

DEVICE u32 meshlets_in_chunk(const VertexPass& pass) {
    const u32 count = pass.meshlets.size();
    return min(count - min(count, pass.first_meshlet), pass.chunk_size);
}

// For gp.stages: the i-th 128 triangles of plain arrays, as a meshlet that shares no vertices.
struct LooseTriangles {
    const float3* vertices;
    const u32* indices;
    const u8* allowed;
    u32 first;
    int triangle_count, vertex_count;

    DEVICE LooseTriangles(const float3* clip, const u32* triangles, const u8* sides, u32 count,
                          u32 i)
        : vertices(clip),
          indices(triangles),
          allowed(sides),
          first(i * MESHLET_TRIANGLES),
          triangle_count(min(count - first, u32(MESHLET_TRIANGLES))),
          vertex_count(3 * triangle_count) {}

    DEVICE float3 clip(int vertex) const { return vertices[indices[3 * first + vertex]]; }
    DEVICE u32 corners(int t) const {
        return 3 * t | (3 * t + 1) << CORNER_BITS | (3 * t + 2) << 2 * CORNER_BITS;
    }
    DEVICE u64 id(int t) const { return first + t; }
    DEVICE u32 likely_sides() const { return BOTH_SIDES; }
    DEVICE u32 sides(int t) const { return allowed[first + t]; }
};
