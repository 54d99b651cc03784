// The constants and structs that Python and the kernels share.
// gpupipe/devices/layouts.py reads this file, and the compiler checks the offsets that it finds.
#pragma once

#include "common/vector.cuh"

// --- Geometry, prepared once per mesh ---

constexpr int CLUSTER_TRIANGLES = 128;  // Four for each lane of a warp.
constexpr int GROUP_CLUSTERS = 32;      // One for each lane, and for each bit of a mask.
constexpr int GROUP_TRIANGLES = 4096;
constexpr int CORNER_BITS = 10;  // A cluster of loose triangles has 384 vertices.

DEVICE u32 corner_of(u32 corners, int k) {
    return corners >> k * CORNER_BITS & ((1 << CORNER_BITS) - 1);
}

struct alignas(16) Box {
    float3 center;
    float3 extent;  // Half the size. Negative if the box is empty.
};

struct alignas(16) Cluster {
    float3 center;
    u32 first_vertex;
    float3 extent;
    u32 vertex_count;
    float3 cone_axis;   // Every triangle's normal lies within an angle of this axis ...
    float cone_sine;    // ... whose sine this is. Over 1 if there is no such cone.
    float slab_center;  // Along that axis, every vertex lies this far from the centre ...
    float slab_extent;  // ... give or take this much.
};

// A triangle's slot is its place in cluster order: cluster c holds slots 128·c and up.
struct alignas(16) Geometry {
    const float3* positions;  // Each cluster has its own copy of the vertices that it uses.
    const u32* corners;       // By slot: three indices into the cluster's vertices.
    const u32* triangle_of_slot;
    const u32* slot_of_triangle;
    const Cluster* clusters;
    const float3* normals;
    const float2* uvs;     // Or null.
    const float4* colors;  // Or null.
    const Box* groups;
    u32 triangle_count;
};

struct Mesh {
    Geometry geometry;
    Box box;
    double3 origin;  // Was subtracted from the positions.
};

// One mesh's part of a Batch.
struct SourceMesh {
    double3 origin;
    float3 low;  // The corner of its box, less the origin.
    float size;  // The longest side of its box.
    u32 first_vertex;
    u32 first_triangle;
    u32 triangle_count;
    u32 first_cluster;
    u32 first_group;
};

// Meshes that are prepared together, laid end to end.
struct Batch {
    const SourceMesh* meshes;
    const u32* mesh_of_group;
    u32 group_count;
    u32 has_doubles;
    // As the user gave them.
    const u8* source_positions;
    const u32* source_triangles;
    const float3* source_normals;
    const float2* source_uvs;
    const float4* source_colors;
    // Scratch.
    u64* bounds;  // Six for each mesh: see measure_meshes.
    u64* sort_keys;
    u32 index_bits;
    u32 axis_bits;
    u64* totals;  // The vertices of all clusters, and ~(those of the largest).
    u32* source_vertex;
    double3* normal_sums;
    u32 fit_cones;
    // The result: see Geometry.
    float3* positions;
    u32* corners;
    u32* triangle_of_slot;
    u32* slot_of_triangle;
    Cluster* clusters;
    float3* normals;
    float2* uvs;
    float4* colors;
    Box* groups;
};

// --- The scene ---

constexpr int UNLIT = 0;
constexpr int FLAT = 1;
constexpr int GOURAUD = 2;
constexpr int PHONG = 3;
constexpr int ALPHA_OPAQUE = 0;
constexpr int ALPHA_MASK = 1;
constexpr int ALPHA_BLEND = 2;
constexpr int WRAP_REPEAT = 0;
constexpr int WRAP_CLAMP = 1;
constexpr int WRAP_MIRROR = 2;
constexpr int FILTER_NEAREST = 0;
constexpr int FILTER_BILINEAR = 1;
constexpr int FILTER_TRILINEAR = 2;

struct Texture {
    const u64* texels;  // Linear RGBA, 16 bits each.
    u32 level_start[15];
    int level_count;
    int width;
    int height;
    int wrap_u;
    int wrap_v;
    int filter;
};

struct alignas(16) Material {
    float4 color;
    float3 specular;  // Times (shininess + 8) / 8.
    float shininess;
    const Texture* texture;  // Or null.
    int shading;
    int alpha_mode;
    float alpha_cutoff;
    int double_sided;
};

struct Instance {
    double transform[12];  // 3×4 by rows.
    u64 first_id;          // Its triangle t has the id first_id + t.
    u32 mesh;
    u32 material;
    u32 first_mark;  // Where its groups' marks start: see vertex/cull.cu.
};

struct WorldLight {
    double3 place;
    float3 power;
    float is_point;  // 1 if `place` is a position, and 0 if it is the direction to the light.
};

// --- One frame ---

constexpr int SUBPIXEL_BITS = 8;
constexpr int ID_BITS = 34;
constexpr int KEY_ALIGNMENT = 16;  // The keys' rows and columns are padded to this.
constexpr int PYRAMID_LEVELS = 6;
constexpr int PATCH_SIDE = 64;        // See common/claim.cuh.
constexpr int COUNTER_CLOCKWISE = 1;  // Which windings of a triangle may draw, as a mask.
constexpr int CLOCKWISE = 2;
constexpr int BOTH_SIDES = 3;
constexpr int PASS_ALL = 0;     // Opaque instances, with no test for occlusion.
constexpr int PASS_SEEN = 1;    // What was not hidden in the last frame.
constexpr int PASS_REST = 2;    // What PASS_SEEN left out and does not hide.
constexpr int PASS_LAYERS = 3;  // Masked and blended instances.

// All that differs from one replay of the frame's graph to the next. See gpupipe/scene/view.py.
struct View {
    double3 eye;
    double3 rotation[3];
    double3 projection[3];
    double3 shift;
    float lens[5];
    float near;
    float far;
    float depth_scale;
    u32 is_perspective;
    u32 far_bits;  // begin_frame fills this in.
    const u32* old_marks;
    u32* new_marks;
    // The outputs. Those that nobody asked for are null.
    u32* color;
    float4* linear;
    float* depth;
    int* object_id;
    int* triangle_id;
    float3* barycentric;
    float3* normal;
};

// An instance as this frame's camera sees it.
struct alignas(16) Placed {
    float4 to_clip[3];
    float4 eye;  // In the mesh's own space, homogeneous: w is 0 for an orthographic camera.
    u64 first_id;
    u32 sides;
    u32 material;
    Geometry geometry;
    float3 normal_to_view[3];
    float3 from_clip[3];  // The columns of the inverse of to_clip. NaN if there is none.
    u32 is_mirrored;
    u32 first_mark;
};

struct alignas(16) Light {
    float4 place;  // In view space. w is WorldLight's is_point.
    float3 power;  // Over π.
};

struct alignas(8) GroupRef {
    u32 instance;
    u32 group;
};

struct alignas(16) ClusterRef {
    u32 instance;
    u32 first_slot;
    u32 first_vertex;
    u16 vertex_count;
    u8 triangle_count;
    u8 is_all_front;  // No triangle needs testing for which way it faces.
};

struct alignas(16) Unclipped {
    float3 clip[3];
    u32 sides;
    u64 id;
};

struct alignas(8) Rect {  // Pixels, up to but not including x1 and y1.
    u16 x0;
    u16 y0;
    u16 x1;
    u16 y1;
};

struct alignas(16) Edge {  // An edge function: see Sampler in raster/rules.cuh.
    i64 origin;            // At pixel (0, 0).
    int right;             // Its change over one subpixel.
    int down;
};

struct alignas(16) Setup {  // A triangle that is ready to be drawn by many threads.
    Edge edges[3];
    u64 id;
    Rect rect;
    float3 slope;
    float base;
};

struct alignas(64) Patch {  // A cache line each, or cores would fight over their neighbours'.
    u32 is_claimed;
};

struct alignas(8) Layer {  // A masked or blended fragment, in its pixel's linked list.
    u64 id;
    u32 depth_bits;
    u32 next;
    u32 pixel;
};

// Queue lengths and statistics. Each pass has its own.
struct Counters {
    u64 spans;
    u64 groups;
    u64 clusters;
    u64 unclipped;
    u64 medium;
    u64 large;
    u64 triangles;
};

struct Totals {
    u64 layers;
    u64 covered_pixels;
};

// The argument of every kernel in a frame. A graph freezes it.
struct Pipeline {
    View* view;
    const View* host_view;
    int width;
    int height;
    int pitch;  // Keys in a row.
    float4 background;
    u32 background_bytes;

    const Mesh* meshes;
    const Instance* instances;
    const Material* materials;
    const u32* instance_of_page;  // Instances start on whole pages of ids.
    u32 page_bits;
    const WorldLight* world_lights;
    u32 light_count;
    u32 lights_in_view_space;
    float3 ambient;

    // This launch.
    int pass;
    u32 first_instance;
    u32 instance_count;
    u64 id_base;  // The id that a key's id field of 0 stands for.
    Counters* counters;
    u64* start_time;
    u32 first_chunk_cluster;
    u32 chunk_capacity;

    // Tuning.
    u32 culling;
    u32 has_pyramid;
    int small_pixels;
    int medium_pixels;
    u32 split_factor;
    int ray_samples;
    u32 vertex_stride;  // At least the vertices of any cluster.

    // Working memory.
    Placed* placed;
    Light* lights;
    u32 mark_mask;
    GroupRef* spans;
    GroupRef* groups;
    ClusterRef* clusters;
    Unclipped* unclipped;
    Setup* medium;
    Setup* large;
    Rect* large_rects;
    Layer* layers;
    float4* layer_colors;
    u32 spans_capacity;
    u32 groups_capacity;
    u32 clusters_capacity;
    u32 unclipped_capacity;
    u32 medium_capacity;
    u32 large_capacity;
    u32 layers_capacity;
    u32 given_layers;  // By gp.stages, and not by the rasterizer.
    u64* keys;
    Patch* patches;
    u64* winners;  // Whole ids, in scenes with too many for a key. Else null.
    u32* first_layer;
    u32* pyramid;
    u32 pyramid_start[7];
    float3* chunk_clip;  // Between Vertex and Raster, when they are not fused.
    float4* surface;     // Between Fragment and Blend, likewise.
    Totals* totals;
    u64* tally;  // Totals, all Counters and all start times, as one array.
    u64* host_tally;
    u32 tally_size;
};
