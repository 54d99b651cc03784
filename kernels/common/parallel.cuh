// Sharing work among threads, warps and blocks.
#pragma once

#include "common/scalar.cuh"
#include "common/views.cuh"

DEVICE u32 blocks_of(u32 count, u32 size) { return (count + size - 1) / size; }

DEVICE Share each_thread(u32 count) {
    return share(count, blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x);
}
// Neighbouring items go to different blocks, so that a short list still spreads over the chip.
DEVICE Share each_warp(u32 count) {
    return share(count, warp_index() * gridDim.x + blockIdx.x, gridDim.x * warps_per_block());
}
DEVICE Share each_block(u32 count) { return share(count, blockIdx.x, gridDim.x); }

// The lanes of one warp, or the threads of one block, take turns.
DEVICE Share across_warp(u32 count) { return {u32(lane_index()), count, WARP_SIZE}; }
DEVICE Share across_block(u32 count) { return {threadIdx.x, count, blockDim.x}; }

template <class T>
DEVICE T warp_min(T value) {
    return warp_reduce(value, [](T a, T b) { return min(a, b); });
}
template <class T>
DEVICE T warp_sum(T value) {
    return warp_reduce(value, [](T a, T b) { return a + b; });
}

// How many set bits lie below bit i: the place of item i among the chosen ones.
DEVICE int rank_in(u32 mask, int i) { return __popc(mask & ((1u << i) - 1)); }

// Asks test(i) for i < count ≤ 32, and gives every lane all the answers as a mask.
template <class Test>
DEVICE u32 warp_choose(u32 count, Test test) {
    u32 mask = 0;
    for (u32 first = 0; first < count; first += WARP_SIZE) {
        u32 i = first + lane_index();
        mask |= warp_ballot(i < count && test(i)) << first;
    }
    return mask;
}

// The first line of a frame's kernels. This times the passes inside a CUDA graph, for free.
DEVICE void note_start(u64* start_time) {
    if (blockIdx.x == 0 && view_index() == 0 && threadIdx.x == 0) *start_time = nanoseconds();
}
