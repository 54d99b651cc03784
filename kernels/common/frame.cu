// The first and last kernels of a frame. They reach straight into pinned host memory, which is
// quicker than copy nodes in the graph.
#include "common/keys.cuh"
#include "common/parallel.cuh"
#include "common/views.cuh"

DEVICE Light light_from_eye(const Pipeline& p, const View& view, const WorldLight& light) {
    const double3* axes = view.rotation;
    double3 place = p.lights_in_view_space ? axes[0] * light.place.x + axes[1] * light.place.y +
                                                 axes[2] * light.place.z
                                           : light.place - view.eye * light.is_point;
    return {extend(to_float(place), light.is_point),
            light.power * (1 / PI),
            light.per_range,
            light.cone,
            light.shadow,
            light.shadow ? to_float(view.eye - light.shadow->eye) : splat(0)};
}

DEVICE void complete(View& view) {
    const double3* rows = view.projection;
    double3 x = cross(rows[1], rows[2]), y = cross(rows[2], rows[0]), z = cross(rows[0], rows[1]);
    double per_volume = 1 / dot(rows[0], x);
    auto row = [&](double3 r) {
        return extend(to_float(r * per_volume), float(-dot(r, view.shift) * per_volume));
    };
    view.to_world[0] = row({x.x, y.x, z.x}), view.to_world[1] = row({x.y, y.y, z.y}),
    view.to_world[2] = row({x.z, y.z, z.z});
    view.back = to_float(view.rotation[2] * -1);
    view.far_bits = min(DepthRule(view).bits_of_depth(view.far), DEPTH_MASK - 1);
}

// The views of a launch write their outputs and their marks one after another.
DEVICE void move_outputs(const Pipeline& p, View& view) {
    auto move = [](auto*& pointer, u64 count) { advance(pointer, blockIdx.y * count); };
    const u64 pixels = u64(p.width) * p.height;
    move(view.old_marks, p.mark_mask + 1), move(view.new_marks, p.mark_mask + 1);
    move(view.color, pixels), move(view.linear, pixels), move(view.depth, pixels);
    move(view.object_id, pixels), move(view.triangle_id, pixels);
    move(view.barycentric, pixels), move(view.normal, pixels);
}

// One block for each view.
KERNEL void begin_frame(const __grid_constant__ Pipeline given) {
    const Pipeline p = moved_to_view(given, blockIdx.y);
    u64 now = nanoseconds();
    for (u32 i : across_block(sizeof(View) / sizeof(u64))) {
        reinterpret_cast<u64*>(p.view)[i] = reinterpret_cast<const u64*>(p.host_view)[i];
    }
    for (u32 i : across_block(p.tally_size)) p.tally[i] = p.tally + i == p.start_time ? now : 0;
    __syncthreads();
    for (u32 i : across_block(p.light_count)) {
        p.lights[i] = light_from_eye(p, *p.view, p.world_lights[i]);
    }
    if (threadIdx.x == blockDim.x - 1) complete(*p.view), move_outputs(p, *p.view);
}

// Likewise.
KERNEL void end_frame(const __grid_constant__ Pipeline given) {
    const Pipeline p = moved_to_view(given, blockIdx.y);
    u64 now = nanoseconds();
    for (u32 i : across_block(p.tally_size)) {
        p.host_tally[i] = p.tally + i == p.start_time ? now : p.tally[i];
    }
}

// For measuring the memory's bandwidth.
KERNEL void copy_memory(float4* target, const float4* source, u32 count) {
    for (u32 i : each_thread(count)) target[i] = source[i];
}
