// Geometry, as it is prepared once per mesh. Python reads this: see common/layouts.cuh.
#pragma once

#include "common/doubles.cuh"

constexpr int MESHLET_TRIANGLES = 128;  // Four for each lane of a warp.
constexpr int GROUP_MESHLETS = 32;      // One for each lane, and for each bit of a mask.
constexpr int GROUP_TRIANGLES = 4096;
constexpr int CORNER_BITS = 10;  // A meshlet of loose triangles has 384 vertices.

template <class Word>
DEVICE Word corner_of(Word corners, int k) {
    return corners >> k * CORNER_BITS & ((1 << CORNER_BITS) - 1);
}

struct alignas(16) Box {
    float3 center;
    float3 extent;  // Half the size. Negative if the box is empty.
};

struct alignas(16) Meshlet {
    float3 center;
    u32 first_vertex;
    float3 extent;
    u32 vertex_count;
    float3 cone_axis;   // Every triangle's normal lies within an angle of this axis ...
    float cone_sine;    // ... whose sine this is. Over 1 if there is no such cone.
    float slab_center;  // Along that axis, every vertex lies this far from the centre ...
    float slab_extent;  // ... give or take this much.
};

// A triangle's slot is its place in meshlet order: meshlet c holds slots 128·c and up.
struct alignas(16) Geometry {
    const float3* positions;  // Each meshlet has its own copy of the vertices that it uses.
    const u32* corners;       // By slot: three indices into the meshlet's vertices.
    const u32* triangle_of_slot;
    const u32* slot_of_triangle;
    const u32* first_vertices;  // Each meshlet's again: all that shading needs of it.
    const Meshlet* meshlets;
    const float3* normals;
    const Box* groups;
    const float2* uvs;  // This and the next four may be null.
    const float2* uvs2;
    const float4* colors;
    const float4* tangents;
    const float4* varyings;  // One array after another.
    u32 varying_stride;
    int varying_count;
    u32 triangle_count;
    u32 corner_count;  // Points and lines are stored as triangles, of which 1 or 2 corners count.
    int half_width;    // Theirs, in subpixels.
    float lift;
    u32 takes_light;
    u32 has_own_normals;  // And not derived ones, which may point out of either side.
};

struct Mesh {
    Geometry geometry;
    Box box;
    Box bulk;        // Around nearly all of its vertices.
    double3 origin;  // Was subtracted from the positions.
};

// One mesh's part of a Batch.
struct SourceMesh {
    double3 origin;
    float3 low;  // The corner of its bulk, less the origin.
    float size;  // The longest side of that.
    u32 first_vertex;
    u32 first_triangle;
    u32 triangle_count;
    u32 first_meshlet;
    u32 first_group;
};

// Over the triangles at a vertex: their area_normals, and the lengths of those.
struct NormalSum {
    double3 normal;
    double area;
};

// A symmetric 3×3 matrix.
struct NormalTensor {
    double3 squares;   // xx, yy and zz.
    double3 products;  // yz, zx and xy.
};

// Meshes that are prepared together, laid end to end.
struct Batch {
    const SourceMesh* meshes;
    const u32* mesh_of_group;
    u32 mesh_count;
    u32 group_count;
    u32 has_doubles;
    u32 has_surfaces;  // And not points or lines.
    u32 source_vertex_count;
    u32 vertex_count;
    u32 largest_meshlet;  // In vertices.
    u32 varying_count;
    // As the user gave them.
    const u8* source_positions;
    const u32* source_triangles;
    const float3* source_normals;
    const float2* source_uvs;
    const float2* source_uvs2;
    const float4* source_colors;
    const float4* source_tangents;
    const float4* source_varyings;
    // Scratch.
    u64* bounds;  // Six for each mesh (see measure_meshes), then 0 if a normal is doubtful.
    u64* sort_keys;
    u32 index_bits;
    u32 axis_bits;
    u64* totals;  // The vertices of all meshlets, and ~(those of the largest).
    u32* source_vertex;
    NormalSum* normal_sums;
    NormalTensor* normal_tensors;
    u32 fit_cones;
    // The result: see Geometry.
    float3* positions;
    u32* corners;
    u32* triangle_of_slot;
    u32* slot_of_triangle;
    u32* first_vertices;
    Meshlet* meshlets;
    float3* normals;
    float2* uvs;
    float2* uvs2;
    float4* colors;
    float4* tangents;
    float4* varyings;
    Box* groups;
};

// The argument of vertex/deform.cu. See gpupipe/scene/posed.py.
struct Deformation {
    u32 vertex_count;
    u32 morph_count;
    u32 joints_per_vertex;
    const float3* rest_positions;
    const float3* rest_normals;
    const float2* uvs;
    const float3* morph_positions;
    const float3* morph_normals;
    const float* morph_weights;
    const u32* joints;
    const float* weights;
    const float4* joint_matrices;
    const u8* uniforms;
    float3* positions;
    float3* normals;
    float4* varyings;
};
