// Splits a group of triangles into compact meshlets, as a k-d tree does: sort along the longest
// axis, cut in half, and repeat. Compact meshlets have tight boxes and share most of their
// vertices.
#pragma once

#include "prepare/source.cuh"

constexpr int SPLIT_BINS = 128;
constexpr int MAX_WARPS = 32;

struct SplitMemory {
    u16 centroid[3][GROUP_TRIANGLES];  // Scaled so that the group fills 16 bits.
    u16 order[GROUP_TRIANGLES], sorted[GROUP_TRIANGLES];
    u32 bins[SPLIT_BINS];
    float3 warp_low[MAX_WARPS], warp_high[MAX_WARPS];
};

DEVICE Bounds merge_across_block(SplitMemory& memory, Bounds mine) {
    mine.merge_across_warp();
    if (lane_index() == 0) {
        memory.warp_low[warp_index()] = mine.low;
        memory.warp_high[warp_index()] = mine.high;
    }
    __syncthreads();
    for (int warp = 0; warp < warps_per_block(); warp++) {
        mine = {lower(mine.low, memory.warp_low[warp]), upper(mine.high, memory.warp_high[warp])};
    }
    return mine;
}

// A counting sort of order[0 .. count) along its longest axis. Order within a bin does not matter.
DEVICE void sort_along_longest_axis(SplitMemory& memory, u16* order, u32 count) {
    int low[3] = {65535, 65535, 65535}, high[3] = {0, 0, 0};
    for (u32 i : across_block(count)) {
        UNROLL for (int axis = 0; axis < 3; axis++) {
            int value = memory.centroid[axis][order[i]];
            low[axis] = min(low[axis], value), high[axis] = max(high[axis], value);
        }
    }
    for (u32 bin : across_block(SPLIT_BINS)) memory.bins[bin] = 0;
    Bounds bounds = merge_across_block(memory, {{float(low[0]), float(low[1]), float(low[2])},
                                                {float(high[0]), float(high[1]), float(high[2])}});
    float3 size = bounds.high - bounds.low;
    int axis = size.x == largest(size) ? 0 : size.y == largest(size) ? 1 : 2;
    u32 start = u32(axis == 0 ? bounds.low.x : axis == 1 ? bounds.low.y : bounds.low.z);
    u32 scale = (SPLIT_BINS << 16) / (u32(largest(size)) + 1);
    auto bin_of = [&](u32 i) { return (memory.centroid[axis][order[i]] - start) * scale >> 16; };

    for (u32 i : across_block(count)) atomicAdd_block(&memory.bins[bin_of(i)], 1u);
    __syncthreads();
    if (threadIdx.x == 0) {
        for (u32 bin = 0, total = 0; bin < SPLIT_BINS; bin++) {
            u32 in_bin = memory.bins[bin];
            memory.bins[bin] = total;
            total += in_bin;
        }
    }
    __syncthreads();
    for (u32 i : across_block(count)) {
        memory.sorted[atomicAdd_block(&memory.bins[bin_of(i)], 1u)] = order[i];
    }
    __syncthreads();
    for (u32 i : across_block(count)) order[i] = memory.sorted[i];
    __syncthreads();
}

// Fills memory.order, in which each run of 128 is a meshlet. triangle(i) is the group's i-th.
template <class Triangle>
DEVICE void split_group(SplitMemory& memory, const SourceGroup& group, Triangle triangle) {
    Bounds bounds;
    for (u32 i : across_block(group.count)) bounds.add(group.centroid(triangle(i)));
    bounds = merge_across_block(memory, bounds);
    float scale = 65535 / largest(bounds.high - bounds.low);
    for (u32 i : across_block(group.count)) {
        float3 scaled = (group.centroid(triangle(i)) - bounds.low) * scale;
        memory.centroid[0][i] = u16(clamp(scaled.x, 0.0f, 65535.0f));
        memory.centroid[1][i] = u16(clamp(scaled.y, 0.0f, 65535.0f));
        memory.centroid[2][i] = u16(clamp(scaled.z, 0.0f, 65535.0f));
        memory.order[i] = i;
    }
    __syncthreads();
    for (u32 size = GROUP_TRIANGLES; size > MESHLET_TRIANGLES; size /= 2) {
        for (u32 first = 0; first + size / 2 < group.count; first += size) {
            sort_along_longest_axis(memory, memory.order + first, min(size, group.count - first));
        }
    }
}
