// The first and last kernels of a frame. They reach straight into pinned host memory, which is
// quicker than copy nodes in the graph.
#include "common/keys.cuh"
#include "common/parallel.cuh"

DEVICE Light light_in_view(const Pipeline& p, const View& view, const WorldLight& light) {
    double3 place = light.place;
    if (!p.lights_in_view_space) {
        double3 d = place - view.eye * light.is_point;
        place = {dot(view.rotation[0], d), dot(view.rotation[1], d), dot(view.rotation[2], d)};
    }
    return {extend(to_float(place), light.is_point), light.power * (1 / PI)};
}

// One block.
KERNEL void begin_frame(const __grid_constant__ Pipeline p) {
    u64 now = nanoseconds();
    for (u32 i : across_block(sizeof(View) / sizeof(u64))) {
        reinterpret_cast<u64*>(p.view)[i] = reinterpret_cast<const u64*>(p.host_view)[i];
    }
    for (u32 i : across_block(p.tally_size)) p.tally[i] = p.tally + i == p.start_time ? now : 0;
    __syncthreads();
    for (u32 i : across_block(p.light_count)) {
        p.lights[i] = light_in_view(p, *p.view, p.world_lights[i]);
    }
    if (threadIdx.x == 0) {
        p.view->far_bits = min(DepthRule(*p.view).bits_of_depth(p.view->far), DEPTH_MASK - 1);
    }
}

// One block.
KERNEL void end_frame(const __grid_constant__ Pipeline p) {
    u64 now = nanoseconds();
    for (u32 i : across_block(p.tally_size)) {
        p.host_tally[i] = p.tally + i == p.start_time ? now : p.tally[i];
    }
}

// For measuring the memory's bandwidth.
KERNEL void copy_memory(float4* target, const float4* source, u32 count) {
    for (u32 i : each_thread(count)) target[i] = source[i];
}
