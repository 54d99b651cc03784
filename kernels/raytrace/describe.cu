// The outputs that describe the nearest surface at each pixel's centre. With LAYERS, rays go on
// through the holes of masks; with RICH, normals or barycentrics are wanted too.
#include "raytrace/point.cuh"

KERNEL void __launch_bounds__(128)
    describe_hits(const __grid_constant__ Pipeline p, const __grid_constant__ Tracing scene) {
    start_kernel(p);
    const View& view = *p.view;
    u32 covered = 0;
    for_each_run(p, [&](Run run) {
        Rays rays;
        Passed passed;
        Hits hits, seen;
        float3 weights[LANES], normal[LANES];
        camera_rays(p, run, {0, 0}, rays);
        FOR_VECTORS(v)
        passed.vector[v] = seen.instance.vector[v] = seen.triangle.vector[v] = all(NOTHING);
        for (int i = 0; RICH && i < LANES; i++) weights[i] = normal[i] = splat(0);
        for (bool goes_on = true; goes_on;) {
            FOR_VECTORS(v) hits.t.vector[v] = all(view.far);
            trace<false>(scene, rays, passed, hits);
            goes_on = false;
            for (int i = 0; (LAYERS || RICH) && i < LANES; i++) {
                const int instance = hits.instance.lane[i];
                const float t = hits.t.lane[i];
                rays.start.lane[i] = infinity();
                if (instance == NOTHING) continue;
                if (RICH || scene.targets[instance].is_layered) {
                    const float3 direction = rays.direction[i];
                    const SurfacePoint point =
                        point_at(p, scene, hits, i, direction,
                                 Neighbours::of_camera_ray(view, direction, t, 1 << SUBPIXEL_BITS),
                                 pixel_center(run, i));
                    if (point.is_cut_away()) {
                        rays.start.lane[i] = max(t, 1e-30f), passed.lane[i] = instance,
                        goes_on = true;
                        continue;
                    }
                    weights[i] = point.weights, normal[i] = point.smooth_normal;
                }
                seen.t.lane[i] = t, seen.instance.lane[i] = instance;
                seen.triangle.lane[i] = hits.triangle.lane[i];
            }
        }
        Hits& result = LAYERS || RICH ? seen : hits;
        FOR_LANES(i) {
            const bool is_hit = result.instance.lane[i] != NOTHING;
            result.t.lane[i] = is_hit ? result.t.lane[i] : 0, covered += is_hit;
        }
        store_rays(run, view.depth, result.t.lane);
        store_rays(run, view.object_id, result.instance.lane);
        store_rays(run, view.triangle_id, result.triangle.lane);
        if (RICH) store_rays(run, view.barycentric, weights), store_rays(run, view.normal, normal);
    });
    count_covered(p, view.color || view.linear ? 0 : covered);
}
