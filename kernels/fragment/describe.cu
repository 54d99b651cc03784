// The outputs that describe the nearest surface: depth, ids, barycentrics and normals.
#include "fragment/surface.cuh"

KERNEL void __launch_bounds__(256) describe_pixels(const __grid_constant__ Pipeline p) {
    note_start(p);
    const View& view = *p.view;
    DepthRule rule(view);
    for_each_run(p, [&](int x, int y) {
        const u32 far_bits = view.far_bits;
        const u64 pixel = y * p.pitch + x, output = y * p.width + x;
        const int count = min(p.width - x, LANES);
        u64 ids[LANES];
        float depth[LANES];
        FOR_LANES (i) {
            u64 id = winner_at(p, far_bits, pixel + i);
            u32 depth_bits = depth_bits_of(p.keys[pixel + i]);
            if (LAYERS && p.first_layer[pixel + i] != NO_LAYER) {  // sort_layers put it first.
                const Layer& nearest = p.layers[p.first_layer[pixel + i]];
                id = nearest.id, depth_bits = nearest.depth_bits;
            }
            ids[i] = i < count ? id : NO_ID;
            float distance = rule.depth(depth_bits);
            depth[i] = id == NO_ID ? 0 : distance;
        }
        auto store = [&](auto* image, const auto& values) {
            if (!image) return;
            FOR_LANES (i) {
                if (i < count) image[output + i] = values[i];
            }
        };
        store(view.depth, depth);
        if (!view.object_id && !view.triangle_id && !view.barycentric && !view.normal) return;

        int object_id[LANES], triangle_id[LANES];
        Lanes3 weights, normal;
        Surface surface;
        FOR_LANES (i) {
            object_id[i] = triangle_id[i] = -1;
            weights.set(i, splat(0)), normal.set(i, splat(0));
            surface.subpixel.set(i, center_of(x + i, y));
        }
        for_each_instance(p, ids, [&](const Fragments& fragments) {
            FOR_LANES (i) {
                object_id[i] = fragments.is_wanted[i] ? fragments.instance : object_id[i];
                triangle_id[i] = fragments.is_wanted[i] ? fragments.triangle[i] : triangle_id[i];
            }
            if (!view.barycentric && !view.normal) return;
            const Placed& placed = p.placed[fragments.instance];
            surface.find(placed, rule, fragments.triangle);
            Lanes3 n;
            surface.normals_at(placed, surface.weights,
                               p.materials[placed.material].shading == FLAT, n);
            float3 right = to_float(view.rotation[0]), down = to_float(view.rotation[1]),
                   ahead = to_float(view.rotation[2]);
            FOR_LANES (i) {
                weights.set(i, select(fragments.is_wanted[i], surface.weights[i], weights[i]));
                float3 in_world = fast_interpolate(n[i], right, down, ahead);
                normal.set(i, select(fragments.is_wanted[i], in_world, normal[i]));
            }
        });
        store(view.object_id, object_id);
        store(view.triangle_id, triangle_id);
        store(view.barycentric, weights);
        store(view.normal, normal);
    });
}
