// What a frame's passes hand to one another. Python reads this: see common/layouts.cuh.
#pragma once

#include "common/queue.cuh"
#include "layouts/scene.cuh"

constexpr int SUBPIXEL_BITS = 8;
constexpr int ID_BITS = 34;
constexpr int KEY_ALIGNMENT = 16;     // The keys' rows and columns are padded to this.
constexpr int MAX_PLANES = 17;        // Sixteen samples, and the centres.
constexpr int COUNTER_CLOCKWISE = 1;  // Which windings of a triangle may draw, as a mask.
constexpr int CLOCKWISE = 2;
constexpr int BOTH_SIDES = 3;

constexpr int PIXEL = 1 << SUBPIXEL_BITS;
constexpr int GUARD_BAND = 1 << 23;  // In subpixels. Keeps edge functions under 2^50.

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
    float3 normal_to_world[3];  // By columns.
    float3 from_clip[3];        // The columns of the inverse of to_clip. NaN if there is none.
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
    u32 bounded;           // See WorldLight.
};

struct alignas(8) GroupRef {
    u32 instance;
    u32 group;
};

struct alignas(16) MeshletRef {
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

struct alignas(16) Layer {  // A see-through fragment.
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

struct LensMap {    // See common/lens.cuh.
    uint2* places;  // Each sample's, in subpixels. Laid out as keys are, with the centres last.
    u32* cells;     // Where each cell's samples start, in the next two.
    u32* sorted_places;  // x in subpixels, above y within the cell.
    u32* sorted_samples;
    const double* grid;  // In subpixels.
    int columns;
    int step;
};

// Each sample's linked list of see-through fragments.
struct LayerLists {
    Queue<Layer> layers;
    PerView<LayerColor> colors;  // By layer.
    PerView<Link> links;
    u32 links_per_layer;         // One for each plane, or 1 if each sample has layers of its own.
    PerView<u32> first_link;     // By sample ...
    PerView<LayerColor> fronts;  // ... as is what its layers add up to.
    PerView<u64> unused_layers;  // Of those taken from the queue. Their ids are NO_ID.
    PerView<u64> has_clipped;    // Whether any layer is of a triangle that was cut into pieces.
};

// The image that is being drawn: the first argument of a pass.
struct Framebuffer {
    PerView<View> view;
    int width;  // Behind a lens, Cull and Raster count cells here.
    int height;
    int pitch;  // Keys in a row.

    // Each sample of a pixel has its own plane of keys. A last plane may hold the centres.
    u32 plane_size;
    int plane_count;
    int sample_count;
    int sample_x[32];  // From the centre, in sixteenths of a pixel.
    int sample_y[32];
    int sample_reach;  // The furthest, in subpixels.
    u32 supersample;
    LensMap lens;

    PerView<u64> keys;              // The visibility buffer: see common/keys.cuh.
    PerView<u64> winners;           // Whole ids, in scenes with too many for a key.
    const float* background_depth;  // Laid out as keys are. Or null.
    LayerLists lists;
    PerView<float4> surface;  // Opaque colours, between a Fragment and a Blend that are not fused.
    PerView<u64> covered_pixels;
};
