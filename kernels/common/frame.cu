// The first and last kernels of a frame. They reach straight into pinned host memory, which is
// quicker than copy nodes in the graph.
#define MANY_VIEWS 1  // So that one build serves. Each view has one block.
#include "common/depth.cuh"

DEVICE Light light_from_eye(const FramePass& pass, const View& view, const WorldLight& light) {
    const double3* axes = view.rotation;
    const double3 at = light.place;
    const double3 place = pass.lights_in_view_space
                              ? axes[0] * at.x + axes[1] * at.y + axes[2] * at.z
                              : at - view.eye * light.is_point;
    return {extend(to_float(place), light.is_point),
            light.power * (1 / PI),
            light.per_range,
            light.cone,
            light.shadow,
            light.shadow ? to_float(view.eye - light.shadow->eye) : splat(0),
            light.bounded};
}

DEVICE void complete(View& view) {
    const double3* rows = view.projection;
    const double3 x = cross(rows[1], rows[2]);
    const double3 y = cross(rows[2], rows[0]);
    const double3 z = cross(rows[0], rows[1]);
    const double per_volume = 1 / dot(rows[0], x);
    auto row = [&](double3 r) {
        return extend(to_float(r * per_volume), float(-dot(r, view.shift) * per_volume));
    };
    view.to_world[0] = row({x.x, y.x, z.x});
    view.to_world[1] = row({x.y, y.y, z.y});
    view.to_world[2] = row({x.z, y.z, z.z});
    view.back = to_float(view.rotation[2] * -1);
    view.far_bits = min(DepthRule(view).bits_of_depth(view.far), DEPTH_MASK - 1);
}

// The views of a launch write their outputs and their marks one after another.
DEVICE void move_outputs(View& view, u64 pixels, u64 marks) {
    auto move = [](auto*& pointer, u64 count) {
        if (pointer) pointer += view_index() * count;
    };
    move(view.old_marks, marks);
    move(view.new_marks, marks);
    move(view.color, pixels);
    move(view.linear, pixels);
    move(view.depth, pixels);
    move(view.object_id, pixels);
    move(view.triangle_id, pixels);
    move(view.barycentric, pixels);
    move(view.normal, pixels);
}

KERNEL void begin_frame(CONSTANT Framebuffer frame, CONSTANT FramePass pass, u64* start_time) {
    const u64 now = nanoseconds();
    View& view = *frame.view;
    for (u32 i : across_block(sizeof(View) / sizeof(u64))) {
        reinterpret_cast<u64*>(&view)[i] = reinterpret_cast<const u64*>(&*pass.host_view)[i];
    }
    for (u32 i : across_block(pass.counter_count)) {
        pass.counters[i] = pass.counters + i == start_time ? now : 0;
    }
    for (u32 i : across_block(pass.tile_count)) pass.tile_lists[i] = {0, 0};
    __syncthreads();
    for (u32 i : across_block(pass.lighting.light_count)) {
        pass.lighting.lights[i] = light_from_eye(pass, view, pass.world_lights[i]);
    }
    if (threadIdx.x == blockDim.x - 1) {
        complete(view);
        move_outputs(view, u64(frame.width) * frame.height, pass.mark_count);
    }
}

KERNEL void end_frame(CONSTANT FramePass pass, u64* start_time) {
    const u64 now = nanoseconds();
    for (u32 i : across_block(pass.counter_count)) {
        pass.host_counters[i] = pass.counters + i == start_time ? now : pass.counters[i];
    }
}

// For measuring the memory's bandwidth.
KERNEL void copy_memory(float4* target, const float4* source, u32 count) {
    for (u32 i : each_thread(count)) target[i] = source[i];
}
