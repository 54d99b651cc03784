// The ray tracer's trees and settings. Python reads this: see common/layouts.cuh.
#pragma once

#include "layouts/passes.cuh"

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

struct TracePass {
    FragmentPass shading;
    const TreeNode* nodes;  // Over the instances.
    TreeSpace space;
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
