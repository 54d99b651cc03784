// One launch can draw many views of a scene: blockIdx.y says which. Each view has its own stretch
// of every working buffer, so a kernel moves its pointers there first, and then sees just one view.
#pragma once

#include "common/features.cuh"
#include "common/layouts.cuh"

template <class T>
DEVICE void advance(T*& pointer, u64 count) {
    if (pointer) pointer += count;
}

DEVICE Pipeline moved_to_view(Pipeline p, u64 view) {
    auto move = [&](auto*& pointer, u64 count) { advance(pointer, view * count); };
    const u64 samples = u64(p.plane_count) * p.plane_size;
    move(p.view, 1), move(p.host_view, 1);
    move(p.placed, p.placed_count), move(p.lights, p.light_count);
    move(p.spans, p.spans_capacity), move(p.groups, p.groups_capacity);
    move(p.clusters, p.clusters_capacity), move(p.unclipped, p.unclipped_capacity);
    move(p.medium, p.medium_capacity);
    move(p.large, p.large_capacity), move(p.large_rects, p.large_capacity);
    move(p.layers, p.layers_capacity), move(p.layer_colors, p.layers_capacity);
    move(p.links, u64(p.layers_capacity) * p.links_per_layer);
    move(p.keys, samples), move(p.winners, samples);
    move(p.first_link, samples), move(p.fronts, samples);
    move(p.patches, p.patch_count), move(p.pyramid, p.pyramid_area / 3);
    move(p.chunk_clip, u64(p.chunk_capacity) * p.vertex_stride);
    move(p.surface, u64(p.sample_count) * p.plane_size);
    move(p.tally, p.tally_size), move(p.host_tally, p.tally_size), move(p.start_time, p.tally_size);
    p.totals = reinterpret_cast<Totals*>(p.tally);
    p.counters =
        reinterpret_cast<Counters*>(reinterpret_cast<u64*>(p.counters) + view * p.tally_size);
    return p;
}

// With one view, a GPU reads its argument where it lies, in constant memory, and saves registers.
// The copy for many views stays in registers as long as Pipeline holds no arrays. On a CPU
// the copy costs nothing, so there one build serves for both.
#if MANY_VIEWS || !defined(__CUDACC__)
DEVICE Pipeline own_view(const Pipeline& given) { return moved_to_view(given, blockIdx.y); }
#else
DEVICE const Pipeline& own_view(const Pipeline& given) { return given; }
#endif

// The first line of a frame's kernels. Each notes when it starts, which times the stages inside a
// graph for free.
DEVICE decltype(auto) start_kernel(const Pipeline& given) {
    if (blockIdx.x == 0 && blockIdx.y == 0 && threadIdx.x == 0) *given.start_time = nanoseconds();
    return own_view(given);
}
