// What is kept of a frame between the parts of a scene. Python reads this: see common/layouts.cuh.
#pragma once

#include "layouts/passes.cuh"

// Ids here are the whole scene's: an object_id, above this many bits of triangle_id.
constexpr int TRIANGLE_BITS = 30;

struct Winner {  // A sample's nearest opaque fragment so far. All bits are set if there is none.
    u64 id;
    u32 depth_bits;
    float3 light;
};

struct Nearest {  // Likewise for a pixel's centre, opaque or not.
    u64 id;
    u32 depth_bits;
    float3 barycentric;
    float3 normal;
};

struct LooseLayer {  // A layer of one sample, shaded, and out of its list.
    u64 id;
    u32 depth_bits;
    u32 sample;
    LayerColor color;
};

struct Merged {
    Winner* winners;   // Null if no output is shaded.
    Nearest* nearest;  // Null if all are.
};

struct MergePass {
    Merged merged;
    SceneTables scene;
    const u64* first_ids;  // For each of the part's instances: its first triangle's in the scene.
    Queue<LooseLayer> loose_layers;
};
