// The outputs that describe the nearest surface: depth, ids, barycentrics and normals.
#include "fragment/surface.cuh"

KERNEL void __launch_bounds__(256) describe_pixels(const __grid_constant__ Pipeline p) {
    note_start(p);
    const View& view = *p.view;
    DepthRule rule(view);
    for_each_run(p, [&](Run run) {
        Samples samples;
        find_winners(p, run, samples);
        float depth[LANES];
        run.for_each_pixel([&](Pixel at) {
            u32 depth_bits = depth_bits_of(p.keys[at.index]);
            if (LAYERS &&
                p.first_layer[at.index] != NO_LAYER) {  // sort_layers put the nearest first.
                const Layer& nearest = p.layers[p.first_layer[at.index]];
                samples.id[at.lane] = nearest.id, depth_bits = nearest.depth_bits;
            }
            depth[at.lane] = select(samples.id[at.lane] == NO_ID, 0.0f, rule.depth(depth_bits));
        });
        run.store(view.depth, depth);
        if (!view.object_id && !view.triangle_id && !view.barycentric && !view.normal) return;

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
            Surface surface(placed, rule, fragments);
            Lanes3 in_view;
            surface.normals_at(placed, surface.weights,
                               p.materials[placed.material].shading == FLAT, in_view);
            float3 right = to_float(view.rotation[0]), down = to_float(view.rotation[1]),
                   ahead = to_float(view.rotation[2]);
            fragments.put_back([&](int lane, int i) {
                weights.set(lane, surface.weights[i]);
                normal.set(lane, fast_interpolate(in_view[i], right, down, ahead));
            });
        });
        run.store(view.object_id, object_id);
        run.store(view.triangle_id, triangle_id);
        run.store(view.barycentric, weights);
        run.store(view.normal, normal);
    });
}
