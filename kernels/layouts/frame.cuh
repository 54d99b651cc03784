// One frame's camera, queues and buffers. Python reads this: see common/layouts.cuh.
#pragma once

#include "layouts/scene.cuh"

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

// All that differs from one replay of the frame's graph to the next. See gpupipe/drawing/view.py.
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

struct LooseLayer {  // A layer of one sample, shaded, and out of its list: see parts/merge.cu.
    u64 id;
    u32 depth_bits;
    u32 sample;
    LayerColor color;
};

struct alignas(8) LensPlace {  // In subpixels: see common/lens.cuh.
    int x;
    int y;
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
    u64 loose_layers;
};

// The argument of every kernel in a frame. A graph freezes it. See also common/views.cuh.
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
    u64 sample_xs;  // Four bits for each: from the centre, in sixteenths of a pixel.
    u64 sample_ys;
    int sample_reach;  // The furthest, in subpixels.
    u32 supersample;
    float texture_step;      // From one shaded point to the next, in subpixels.
    LensPlace* lens_places;  // Laid out as keys are, and always with the centres.
    u32* lens_cells;         // Where each cell's samples start, in the next two.
    u32* sorted_places;      // x in subpixels, above y within the cell.
    u32* sorted_samples;
    const double* lens_grid;  // See gpupipe/drawing/lens.py. Here it is in subpixels.
    int lens_columns;
    int lens_step;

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
    u32 placed_count;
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
    u32 links_per_layer;  // One for each plane, or 1 if each sample has layers of its own.
    u32 spans_capacity;
    u32 groups_capacity;
    u32 clusters_capacity;
    u32 unclipped_capacity;
    u32 medium_capacity;
    u32 large_capacity;
    u32 layers_capacity;
    LooseLayer* loose_layers;
    u32 loose_layers_capacity;
    u32 is_part;       // Of a scene that is drawn in parts: see parts/merge.cu.
    u32 given_layers;  // By gp.stages, and not by the rasterizer.
    u64* keys;
    Patch* patches;
    u32 patch_count;
    u64* winners;  // Whole ids, in scenes with too many for a key. Else null.
    u32* first_link;
    LayerColor* fronts;  // What each sample's layers add up to.
    u32* pyramid;
    u32 pyramid_area;    // The image's, rounded up to whole squares of the pyramid's top level.
    float3* chunk_clip;  // Between Vertex and Raster, when they are not fused.
    float4* surface;     // Between Fragment and Blend, likewise.
    Totals* totals;
    u64* tally;  // Totals, all Counters and all start times, as one array.
    u64* host_tally;
    u32 tally_size;
};
