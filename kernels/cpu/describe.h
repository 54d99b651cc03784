// A tile's outputs other than colour. See fragment/describe.cu.
#pragma once

#include "cpu/tile.h"

namespace simd {

DEVICE void describe_triangles(const Framebuffer& frame, const SceneTables& scene, Stamp stamp,
                               const U64& id) {
    const View& view = *frame.view;
    Int instances = -1;
    Int triangles = -1;
    Float3 weights = splat(0);
    Float3 normals = splat(0);
    for_each_instance(scene, id, [&](u32 instance, Mask lanes, UInt triangle) {
        instances = select(lanes, Int(instance), instances);
        triangles = select(lanes, Int(triangle), triangles);
        if (!view.barycentric && !view.normal) return;
        const Placed& placed = scene.placed[instance];
        const Corners corners = corners_of(placed, triangle);
        const Float2 subpixel = sample_place(frame, lane_x() + stamp.x, lane_y() + stamp.y, CENTER);
        const Surface surface(view, placed, corners, subpixel);
        weights = select(lanes, surface.weights, weights);
        normals = select(lanes, surface.output_normal(scene), normals);
    });
    Image<int>{view.object_id, frame.width}.store(stamp, instances);
    Image<int>{view.triangle_id, frame.width}.store(stamp, triangles);
    Image<float3>{view.barycentric, frame.width}.store(stamp, weights);
    Image<float3>{view.normal, frame.width}.store(stamp, normals);
}

// Gives the number of pixels that show something.
OUT_OF_LINE u32 describe_tile(const Framebuffer& frame, const SceneTables& scene,
                              const Tile& tile) {
    const View& view = *frame.view;
    const DepthRule rule(view);
    const int centers = plane_count(frame) - 1;
    u32 covered = 0;
    tile.for_each_stamp([&](Stamp stamp) {
        U64 id = tile.winners(frame, stamp, centers);
        UInt depth_bits = depth_bits_of(tile.keys[centers][stamp.number]);
        const UInt pixels = stamp.pixels(frame.pitch);
        for_each_lane(tile.has_layers(frame, stamp, centers), [&](int i) {
            const NearestFragment layer =
                nearest_at(frame, DEPTH_MASK, sample_at(frame, pixels[i], centers));
            id = select(lane_numbers() == i, U64(layer.id), id);
            depth_bits = select(lane_numbers() == i, layer.depth_bits, depth_bits);
        });
        const Float behind =
            FULL_SHADING && frame.background_depth ? gather(frame.background_depth, pixels) : 0;
        Image<float>{view.depth, frame.width}.store(
            stamp, select(is_triangle(id), rule.depth(depth_bits), behind));
        if (view.object_id || view.triangle_id || view.barycentric || view.normal)
            describe_triangles(frame, scene, stamp, id);
        covered += __popc(is_triangle(id).bits());
    });
    return covered;
}

}  // namespace simd
