// The outputs that describe the nearest surface at each pixel's centre: depth, ids, barycentrics
// and normals.
#include "common/stamps.cuh"
#include "fragment/by_id.cuh"

DEVICE void describe_triangle(const Framebuffer& frame, const SceneTables& scene, Pixel pixel,
                              u64 id) {
    const View& view = *frame.view;
    int instance = -1;
    int triangle = -1;
    float3 weights = splat(0);
    float3 normal = splat(0);
    if (id != NO_ID) {
        instance = instance_of(scene, id);
        const Placed& placed = scene.placed[instance];
        triangle = id - placed.first_id;
        if (view.barycentric || view.normal) {
            const Corners corners = corners_of(placed, id);
            const Surface surface(view, placed, corners,
                                  sample_place(frame, pixel.x, pixel.y, CENTER));
            weights = surface.weights;
            normal = surface.output_normal(scene);
        }
    }
    if (view.object_id) view.object_id[pixel.output] = instance;
    if (view.triangle_id) view.triangle_id[pixel.output] = triangle;
    if (view.barycentric) view.barycentric[pixel.output] = weights;
    if (view.normal) view.normal[pixel.output] = normal;
}

// A thread per pixel.
KERNEL void __launch_bounds__(128)
    describe_pixels(CONSTANT Framebuffer frame, CONSTANT SceneTables scene, u32 is_last,
                    u64* start_time) {
    note_start(start_time);
    const View& view = *frame.view;
    const DepthRule rule(view);
    const bool needs_triangle =
        view.object_id || view.triangle_id || view.barycentric || view.normal;
    u32 covered = 0;
    for_each_pixel(frame, [&](Pixel pixel) {
        const u64 center = sample_at(frame, pixel.index, plane_count(frame) - 1);
        const NearestFragment nearest = nearest_at(frame, limit_at(frame, pixel), center);
        float depth = 0;
        if (nearest.id != NO_ID)
            depth = rule.depth(nearest.depth_bits);
        else if (FULL_SHADING && frame.background_depth)
            depth = frame.background_depth[pixel.index];
        if (view.depth) view.depth[pixel.output] = depth;
        if (needs_triangle) describe_triangle(frame, scene, pixel, nearest.id);
        if (!is_last) return;
        empty_pixel(frame, pixel);
        covered += nearest.id != NO_ID;
    });
    count_covered(frame, covered);
}
