// The outputs that describe the nearest surface at each pixel's centre: depth, ids, barycentrics
// and normals.
#include "fragment/surface.cuh"

DEVICE void describe_triangles(const Pipeline& p, Run run, const Samples& samples) {
    const View& view = *p.view;
    int object_id[LANES], triangle_id[LANES];
    Lanes3 weights, normal;
    FOR_LANES(i) {
        object_id[i] = triangle_id[i] = -1;
        weights.set(i, splat(0)), normal.set(i, splat(0));
    }
    for_each_instance(p, samples, [&](const Fragments& fragments) {
        fragments.put_back([&](int lane, int i) {
            object_id[lane] = fragments.instance, triangle_id[lane] = fragments.triangle[i];
        });
        if (!view.barycentric && !view.normal) return;
        const Placed& placed = p.placed[fragments.instance];
        Surface surface(placed, DepthRule(view), fragments, true);
        Lanes3 normals;
        surface.normals_at(placed, surface.weights, p.materials[placed.material].shading == FLAT,
                           normals);
        fragments.put_back([&](int lane, int i) {
            weights.set(lane, surface.weights[i]),
                normal.set(lane, normals[i] * placed.geometry.takes_light);
        });
    });
    run.store(view.object_id, object_id);
    run.store(view.triangle_id, triangle_id);
    run.store(view.barycentric, weights);
    run.store(view.normal, normal);
}

KERNEL void __launch_bounds__(128) describe_pixels(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    const View& view = *p.view;
    DepthRule rule(view);
    const int centers = plane_count(p) - 1;
    const bool is_last = !view.color && !view.linear && !p.is_part;
    u32 covered = 0;
    for_each_run(p, [&](Run run) {
        Samples samples;
        find_winners(p, run, centers, samples);
        float depth[LANES];
        run.for_each_pixel([&](Pixel at) {
            const u64 sample = centers * u64(p.plane_size) + at.index;
            u32 depth_bits = depth_bits_of(p.keys[sample]);
            if (LAYERS && p.first_link[sample] != NO_LINK) {  // sort_layers put the nearest first.
                samples.id[at.lane] = p.layers[layer_of(p, p.first_link[sample])].id;
                depth_bits = p.links[p.first_link[sample]].depth_bits;
            }
            depth[at.lane] = select(samples.id[at.lane] == NO_ID, 0.0f, rule.depth(depth_bits));
        });
        if (RICH && p.background_depth) {
            run.for_each_pixel([&](Pixel at) {
                if (samples.id[at.lane] == NO_ID) depth[at.lane] = p.background_depth[at.index];
            });
        }
        run.store(view.depth, depth);
        if (view.object_id || view.triangle_id || view.barycentric || view.normal)
            describe_triangles(p, run, samples);
        if (!is_last) return;
        empty_run(p, run);
        FOR_LANES(i) covered += samples.id[i] != NO_ID;
    });
    count_covered(p, covered);
}
