// What each pass takes beside the Framebuffer. Python reads this: see common/layouts.cuh.
#pragma once

#include "layouts/frame.cuh"

constexpr int CULL_ALL = 0;   // Keep whatever is in view.
constexpr int CULL_SEEN = 1;  // Keep what was not hidden in the last frame.
constexpr int CULL_REST = 2;  // Keep what CULL_SEEN left out and does not hide.
constexpr int OPAQUE = 0;     // How an instance's fragments are drawn: by the depth test alone,
constexpr int CUTOUT = 1;     // by an alpha test as well,
constexpr int LAYERED = 2;    // or into lists.
constexpr int HI_Z_LEVELS = 6;
constexpr int CPU_TILE_SIDE = 64;
constexpr int CPU_SMALL_PIXELS = 24;  // A triangle whose box has more is always binned.

struct SceneTables {
    const Mesh* meshes;
    const Instance* instances;
    const Material* materials;
    const u32* instance_of_page;  // Instances start on whole pages of ids.
    u32 page_bits;
    PerView<Placed> placed;
};

struct Lighting {
    PerView<Light> lights;
    u32 light_count;
    float3 ambient;
    const Panorama* panorama;  // Or null.
    u32 has_shadows;
    u32 has_lamps;  // Lights with a place, and not only a direction.
    u32 has_ranges;
    float exposure;
};

// A matt surface under suns looks the same wherever it is.
DEVICE bool needs_position(const Lighting& lighting, const Material& material) {
    return FULL_SHADING || material.program != PROGRAM_LAMBERT || lighting.has_lamps;
}

// For the first and the last kernel of a frame.
struct FramePass {
    PerView<View> host_view;
    const WorldLight* world_lights;
    u32 lights_in_view_space;
    Lighting lighting;
    u32 mark_count;
    PerView<u64> counters;  // Every queue's count, and every pass's start time.
    PerView<u64> host_counters;
    u32 counter_count;
    PerView<uint2> tile_lists;
    u32 tile_count;
};

struct CullPass {
    SceneTables scene;
    u32 first_instance;
    u32 instance_count;
    int opacity;  // A pass takes the instances of one opacity that are sprites, or that are not.
    u32 takes_sprites;
    u32 is_shadow;
    u32 is_enabled;
    int phase;
    PerView<u32> hi_z;  // Or null.
    u32 hi_z_area;      // The image's, rounded up to whole squares of the top level.
    u32 mark_mask;
    int ray_samples;
    Queue<GroupRef> spans;
    Queue<GroupRef> groups;
    Queue<MeshletRef> meshlets;
    PerView<u64> triangles;
};

struct VertexPass {
    PerView<Placed> placed;
    Queue<MeshletRef> meshlets;
    u32 first_meshlet;  // Unfused, Vertex and Raster take a chunk at a time, to bound their memory.
    u32 chunk_size;
    u32 vertex_stride;  // At least the vertices of any meshlet.
    PerView<float3> clip;
};

struct RasterPass {
    SceneTables scene;  // For cutouts.
    u64 id_base;        // The id that a key's id field of 0 stands for.
    int small_pixels;
    int medium_pixels;
    Queue<Unclipped> unclipped;
    Queue<Setup> medium;
    Queue<Setup> large;
    PerView<Rect> large_rects;  // Tiles look through these, so they lie close together.
};

struct FragmentPass {
    SceneTables scene;
    Lighting lighting;
    float texture_step;  // From one shaded point to the next, in subpixels.
};

struct BlendPass {
    float4 background;
    u32 background_bytes;
    const float4* background_image;  // Null if the background is one colour.
    const u32* background_byte_image;
    u32 tone_mapping;
    u32 has_glints;  // Glass or additive blending.
};

// The rest are the CPU's: see cpu/bins.h.

struct alignas(64) TileState {  // A cache line each, or cores would fight over their neighbours'.
    u32 is_locked;
    u32 has_keys;  // Whether any of its keys in the Framebuffer may not be empty.
};

struct alignas(16) Binned {  // A Triangle, with more in its corners' spare words.
    float3 a;
    u32 id_high;
    float3 b;
    u32 id_low;
    float3 c;
    u32 is_large;
};

struct TileBin {  // Some of the binned triangles. Bins are numbered from 1, and 0 ends a list.
    u32 first;
    u32 count;
    u32 next;
};

struct Tiles {
    PerView<TileState> states;
    PerView<uint2> lists;  // Each tile's newest bin, and the newest that it has drawn.
    Queue<TileBin> bins;
    Queue<Binned> triangles;
    PerView<Rect> rects;       // Theirs.
    PerView<u64> large_count;  // Those that are there for their size.
};

struct TileSteps {  // Those that one launch takes each tile through.
    u32 describes;
    u32 shades;
    u32 blends;
    u32 is_last;
};
