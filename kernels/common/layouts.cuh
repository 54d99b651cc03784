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
    const u32* first_vertices;  // Each cluster's again: all that shading needs of it.
    const Cluster* clusters;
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
    u32 has_surfaces;  // And not points or lines.
    u32 source_vertex_count;
    u32 vertex_count;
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
    u32* first_vertices;
    Cluster* clusters;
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

// --- The scene ---

constexpr int UNLIT = 0;
constexpr int FLAT = 1;
constexpr int GOURAUD = 2;
constexpr int PHONG = 3;
constexpr int PROGRAM_LAMBERT = 0;
constexpr int PROGRAM_BLINNPHONG = 1;
constexpr int PROGRAM_PBR = 2;
constexpr int FIRST_USER_PROGRAM = 3;
constexpr int MAX_VARYINGS = 4;
constexpr int ALPHA_OPAQUE = 0;
constexpr int ALPHA_MASK = 1;
constexpr int ALPHA_DITHER = 2;
constexpr int ALPHA_BLEND = 3;
constexpr int BLEND_OVER = 0;
constexpr int BLEND_ADD = 1;
constexpr int BLEND_MULTIPLY = 2;
constexpr int BASE_MAP = 0;
constexpr int EMISSIVE_MAP = 1;
constexpr int NORMAL_MAP = 2;
constexpr int BUMP_MAP = 3;
constexpr int OCCLUSION_MAP = 4;
constexpr int METALLIC_ROUGHNESS_MAP = 5;
constexpr int TEXTURE_SLOTS = 6;
constexpr int REACH_ALL = 0;
constexpr int REACH_PBR = 1;
constexpr int REACH_METALS = 2;
constexpr int PANORAMA_SIDE = 129;
constexpr int PANORAMA_LEVELS = 6;
constexpr int WRAP_REPEAT = 0;
constexpr int WRAP_CLAMP = 1;
constexpr int WRAP_MIRROR = 2;
constexpr int FILTER_NEAREST = 0;
constexpr int FILTER_BILINEAR = 1;
constexpr int FILTER_TRILINEAR = 2;
constexpr int FILTER_ANISOTROPIC = 3;

struct Texture {
    const u64* texels;  // Linear RGBA, 16 bits each.
    u32 level_start[15];
    int level_count;
    int width;
    int height;
    int wrap_u;
    int wrap_v;
    int filter;
    int uv_set;
    float transform[6];
};

struct alignas(16) Material {  // See gpupipe/scene/materials.py.
    float4 color;
    float3 specular;
    float shininess;
    int shading;
    int program;
    int alpha_mode;
    int blend;
    float3 emissive;
    float transmission;
    float4 wireframe;
    float wire_width;
    float metallic;
    float roughness;
    float alpha_cutoff;
    float normal_scale;
    float bump_height;
    float occlusion_strength;
    float ior;
    u8 is_pbr;
    u8 double_sided;
    u8 is_layered;
    u8 blocks_light;
    const Texture* textures[6];  // Any may be null.
    const u8* uniforms;          // A user's shader, as its struct. Or null.
};

struct Instance {
    double transform[12];  // 3×4 by rows.
    u64 first_id;          // Its triangle t has the id first_id + t.
    u32 mesh;
    u32 material;
    u32 first_mark;  // Where its groups' marks start: see vertex/cull.cu.
};

struct ShadowMap {
    const float* depths;  // One image for each face; 0 where nothing is.
    double3 eye;
    float3 axes[18];  // Right, down and ahead for each face.
    float focal;      // In texels.
    int size;
    int faces;
    u32 is_perspective;
};

struct alignas(16) WorldLight {  // See gpupipe/scene/lighting.py.
    float4 cone;
    double3 place;
    const ShadowMap* shadow;  // Or null.
    float3 power;
    float is_point;  // 1 if `place` is a position, and 0 if it is the direction to the light.
    float per_range;
};

struct Panorama {
    const float4* reflections;
    float3 harmonics[9];
    float3 turn[3];
    float3 power;
    int reach;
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
constexpr int PASS_ALL = 0;   // Whatever is in view.
constexpr int PASS_SEEN = 1;  // What was not hidden in the last frame.
constexpr int PASS_REST = 2;  // What PASS_SEEN left out and does not hide.

// All that differs from one replay of the frame's graph to the next. See gpupipe/scene/view.py.
struct alignas(16) View {
    double3 eye;
    double3 rotation[3];
    double3 projection[3];
    double3 shift;
    float pixel_size;
    float near;
    float far;
    float depth_scale;
    u32 is_perspective;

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
    // begin_frame fills in the rest.
    float4 to_world[3];  // From clip space, relative to the eye.
    float3 back;
    u32 far_bits;
};

// An instance as this frame's camera sees it.
struct alignas(16) Placed {
    float4 to_clip[3];
    float4 eye;  // In the mesh's own space, homogeneous: w is 0 for an orthographic camera.
    u64 first_id;
    u32 sides;
    u32 material;
    Geometry geometry;
    float3 normal_to_world[3];
    float3 from_clip[3];  // The columns of the inverse of to_clip. NaN if there is none.
    u32 is_mirrored;
    u32 first_mark;
};

struct alignas(16) Light {
    float4 place;  // Relative to the eye. w is WorldLight's is_point.
    float3 power;  // Over π.
    float per_range;
    float4 cone;
    const ShadowMap* shadow;
    float3 eye_to_shadow;  // What to add for a position relative to the shadow map's eye.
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

struct alignas(16) Layer {  // A masked or see-through fragment.
    u64 id;
    u16 x;
    u16 y;
    int sample;  // Where it is shaded, or −1 for the pixel's centre.
};

struct alignas(8) LayerColor {  // Its pixel becomes light + through × whatever lies behind.
    float3 light;
    float3 through;
};

struct alignas(8) Link {  // A layer's place in the linked list of one sample.
    u32 depth_bits;
    u32 next;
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
    u64 unused_layers;
    u64 clipped_layers;  // Whether there are any.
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
    const float4* background_image;  // Null if the background is one colour.
    const u32* background_byte_image;
    const float* background_depth;  // Laid out as keys are. Or null.
    float exposure;
    u32 tone_mapping;
    u32 is_shadow;

    // Each sample of a pixel has its own plane of keys. A last plane may hold the centres.
    u32 plane_size;
    int plane_count;
    int sample_count;
    int sample_x[17];  // From the centre, in sixteenths of a pixel.
    int sample_y[17];
    int sample_reach;  // The furthest, in subpixels.
    u32 supersample;
    float texture_step;  // From one shaded point to the next, in subpixels.

    const Mesh* meshes;
    const Instance* instances;
    const Material* materials;
    const u32* instance_of_page;  // Instances start on whole pages of ids.
    u32 page_bits;
    u32 has_many_meshes;  // More than a CPU's caches hold.
    const WorldLight* world_lights;
    u32 light_count;
    u32 lights_in_view_space;
    float3 ambient;
    const Panorama* panorama;  // Or null.
    u32 has_shadows;

    u32 has_cutouts;  // Masks or dithering.
    u32 has_glints;   // Glass or additive blending.

    // This launch.
    int pass;
    u32 draws_layers;  // A pass takes the instances that are layered or not, and sprites or not.
    u32 draws_sprites;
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
    LayerColor* layer_colors;
    Link* links;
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
    u32* first_link;
    LayerColor* fronts;  // What each sample's layers add up to.
    u32* pyramid;
    u32 pyramid_start[7];
    float3* chunk_clip;  // Between Vertex and Raster, when they are not fused.
    float4* surface;     // Between Fragment and Blend, likewise.
    Totals* totals;
    u64* tally;  // Totals, all Counters and all start times, as one array.
    u64* host_tally;
    u32 tally_size;
};

// --- The ray tracer ---

constexpr int BRANCHES = 8;
constexpr int LEAF_TRIANGLES = 4;
constexpr int MAX_TREE_DEPTH = 24;
constexpr int MAX_BOUNCES = 16;

// The children of a node. One with a count is a leaf, of that many items from `first`. For any
// other, `first` is its node, or 0 if there is no such child.
struct Children {
    u32 first[8];
    u32 count[8];
};

struct alignas(64) TreeNode {
    float planes[48];  // The children's boxes, as [low, high][x, y, z][child].
    Children children;
};

struct LeafTriangle {
    float corners[9];
    int id;
};

struct ItemRange {
    u32 first;
    u32 count;
};

// The space of the hierarchy over the instances: rows · (a point of the world − center).
struct TreeSpace {
    double3 center;
    double3 rows[3];
};

// Hierarchies that are built together: one over each mesh's triangles, or one over all instances.
// Node i is the root of tree i.
struct Forest {
    const Mesh* meshes;
    const Instance* instances;  // Null if the items are triangles.
    TreeSpace space;
    Box box;  // Around all instances, in that space.
    const u32* mesh_of_tree;
    u32 tree_count;
    u32 item_count;
    u32 leaf_size;
    u32 index_bits;
    u32 axis_bits;
    // Scratch.
    u64* keys;
    ItemRange* ranges;  // By node.
    Children* children;
    u32* node_count;
    // The result.
    TreeNode* nodes;
    LeafTriangle* triangles;
};

struct MeshTree {
    const TreeNode* nodes;
    const LeafTriangle* triangles;
    u32 root;
};

// An instance as this frame's rays meet it. World space is relative to the eye.
struct alignas(16) Target {
    float4 to_mesh[3];  // By rows.
    MeshTree tree;
    float3 reach;  // How far the mesh extends from its origin.
    u8 is_single_sided;
    u8 casts_shadow;
    u8 is_layered;
    u8 is_mirrored;
    u8 is_in_tree_space;  // Then rays need not be moved for it.
    float3 to_world[4];   // By columns.
};

struct RayCounts {
    u64 camera_rays;
    u64 shadow_rays;
    u64 reflected_rays;
    u64 refracted_rays;
};

// The ray tracer's kernels take this beside the Pipeline.
struct Tracing {
    const TreeNode* nodes;  // Over the instances.
    TreeSpace space;
    float3 reach;                // How far they extend from its origin.
    const MeshTree* trees;       // By mesh.
    const u8* is_in_tree_space;  // By instance.
    const u8* casts_shadow;      // By material.
    float4* to_tree;             // Three rows, from this frame's world space.
    Target* targets;
    u32 target_count;
    int bounces;
    float min_energy;
    u8 all_lights_cast;
    u8 marked_lights_cast;
    int sample_count;
    float2 samples[16];  // From the pixel's centre, in subpixels.
    RayCounts* counts;
};
