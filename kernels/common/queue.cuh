// A list that any thread may append to. Its count goes on past its capacity: the host then sees
// how much room was needed, makes it, and draws the frame again.
#pragma once

#include "common/parallel.cuh"
#include "common/views.cuh"

template <class T>
struct Queue {
    PerView<T> items;
    PerView<u64> count;
    u32 capacity;

    DEVICE u32 size() const { return u32(min(*count, u64(capacity))); }
    DEVICE T& operator[](u32 place) const { return items[place]; }
    DEVICE u64 reserve(u32 n) const { return atomicAdd(&*count, u64(n)); }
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
        const u64 first = warp_reserve(__popc(mask));
        for (u32 i : across_warp(32 - __clz(mask))) {
            if (mask >> i & 1) put(first + rank_in(mask, i), make(i));
        }
    }
};
