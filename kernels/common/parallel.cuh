// Sharing work among threads, warps and blocks, and appending to queues.
#pragma once

#include "common/layouts.cuh"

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

// The chosen lanes append their values to a list that belongs to this warp alone.
DEVICE void warp_append(u8* list, int& length, bool chosen, int value) {
    u32 mask = warp_ballot(chosen);
    // A lone lane writes whether it is chosen or not: a CPU would often mispredict the branch.
    if (chosen || WARP_SIZE == 1) list[length + rank_in(mask, lane_index())] = value;
    length += __popc(mask);
}

// A list that any thread may append to. Its count goes on past its capacity: the host then sees
// how much room was needed, makes it, and draws the frame again.
template <class T>
struct Queue {
    T* items;
    u32 capacity;
    u64* count;

    DEVICE u32 size() const { return u32(min(*count, u64(capacity))); }
    DEVICE u64 reserve(u32 n) const { return atomicAdd(count, u64(n)); }
    DEVICE void put(u64 place, const T& item) const {
        if (place < capacity) items[place] = item;
    }
    // One atomic for the whole warp.
    DEVICE u64 warp_reserve(u32 n) const {
        return warp_broadcast(lane_index() == 0 && n > 0 ? reserve(n) : 0, 0);
    }
    // Appends make(i) for each bit i that is set in `mask`.
    template <class Make>
    DEVICE void warp_push(u32 mask, Make make) const {
        if (mask == 0) return;
        u64 first = warp_reserve(__popc(mask));
        for (u32 i : across_warp(32 - __clz(mask))) {
            if (mask >> i & 1) put(first + rank_in(mask, i), make(i));
        }
    }
};

#define QUEUE(p, name) make_queue((p).name, (p).name##_capacity, &(p).counters->name)
template <class T>
DEVICE Queue<T> make_queue(T* items, u32 capacity, u64* count) {
    return {items, capacity, count};
}

DEVICE u32 layer_count(const Pipeline& p) {
    return u32(min(p.totals->layers + p.given_layers, u64(p.layers_capacity)));
}

// Unfused, Vertex and Raster take the queue of clusters a chunk at a time, to bound their memory.
DEVICE u32 clusters_in_chunk(const Pipeline& p) {
    u32 count = QUEUE(p, clusters).size();
    return min(count - min(count, p.first_chunk_cluster), p.chunk_capacity);
}
