// A thread shades LANES pixels at once: one on a GPU, and a vector's worth on a CPU.
// These hold a value for each, with every component in an array of its own, as vectors need.
#pragma once

#include "common/keys.cuh"
#include "common/parallel.cuh"

struct Lanes2 {
    float x[LANES], y[LANES];
    DEVICE float2 operator[](int i) const { return {x[i], y[i]}; }
    DEVICE void set(int i, float2 v) { x[i] = v.x, y[i] = v.y; }
};

struct Lanes3 {
    float x[LANES], y[LANES], z[LANES];
    DEVICE float3 operator[](int i) const { return {x[i], y[i], z[i]}; }
    DEVICE void set(int i, float3 v) { x[i] = v.x, y[i] = v.y, z[i] = v.z; }
};

struct Lanes4 {
    float x[LANES], y[LANES], z[LANES], w[LANES];
    DEVICE float4 operator[](int i) const { return {x[i], y[i], z[i], w[i]}; }
    DEVICE void set(int i, float4 v) { x[i] = v.x, y[i] = v.y, z[i] = v.z, w[i] = v.w; }
};

// Calls visit(x, y) for each run of LANES pixels that falls to this thread. A run may stick out
// past the right edge, into the keys' padding.
template <class Visit>
DEVICE void for_each_run(const Pipeline& p, Visit visit) {
    u32 columns = blocks_of(p.width, STAMP_WIDTH * LANES);
    // A block's warps take neighbouring stamps, which share triangles and so cache lines.
    for (u32 stamp :
         share(columns * blocks_of(p.height, STAMP_HEIGHT),
               blockIdx.x * warps_per_block() + warp_index(), gridDim.x * warps_per_block())) {
        int x = (stamp % columns * STAMP_WIDTH + lane_index() % STAMP_WIDTH) * LANES;
        int y = stamp / columns * STAMP_HEIGHT + lane_index() / STAMP_WIDTH;
        if (x < p.width && y < p.height) visit(x, y);
    }
}

// Fragments of one instance, so that its matrices and material are the same in every lane.
struct Fragments {
    u32 instance;
    u32 triangle[LANES];
    u32 is_wanted[LANES];  // The other lanes repeat a wanted triangle, and are thrown away.
};

// Calls visit(fragments) once for each instance among the ids. Usually there is just one.
template <class Visit>
DEVICE void for_each_instance(const Pipeline& p, const u64* ids, Visit visit) {
    u32 waiting = 0;
    FOR_LANES (i) waiting |= u32(ids[i] != NO_ID) << i;
    while (waiting) {
        u64 id = ids[LANES == 1 ? 0 : __ffs(waiting) - 1];
        Fragments fragments;
        fragments.instance = p.instance_of_page[id >> p.page_bits];
        const Placed& placed = p.placed[fragments.instance];
        u64 first_id = placed.first_id, count = placed.geometry.triangle_count;
        u32 taken = 0;
        FOR_LANES (i) {
            u32 is_wanted = LANES == 1 || ids[i] - first_id < count;
            fragments.is_wanted[i] = is_wanted;
            fragments.triangle[i] = u32((is_wanted ? ids[i] : id) - first_id);
            taken |= is_wanted << i;
        }
        waiting &= ~taken;
        visit(fragments);
        if (LANES == 1) return;
    }
}
