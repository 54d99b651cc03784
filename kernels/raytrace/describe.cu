// The outputs that describe the nearest surface at each pixel's centre. With LAYERS, rays go on
// through the holes of masks; with FULL_SHADING, normals or barycentrics are wanted too.
#include "raytrace/point.cuh"

KERNEL void __launch_bounds__(128)
    describe_hits(CONSTANT Framebuffer frame, CONSTANT TracePass pass, u64* start_time) {
    note_start(start_time);
    const View& view = *frame.view;
    u32 covered = 0;
    for_each_run(frame, [&](Run run) {
        Rays rays;
        Passed passed;
        Hits hits, seen;
        float3 weights[RAYS], normal[RAYS];
        camera_rays(frame, run, {0, 0}, rays);
        FOR_VECTORS(v)
        passed.vector[v] = seen.instance.vector[v] = seen.triangle.vector[v] = all(NOTHING);
        for (int i = 0; FULL_SHADING && i < RAYS; i++) weights[i] = normal[i] = splat(0);
        for (bool goes_on = true; goes_on;) {
            FOR_VECTORS(v) hits.t.vector[v] = all(view.far);
            trace<false>(pass, rays, passed, hits);
            goes_on = false;
            for (int i = 0; (LAYERS || FULL_SHADING) && i < RAYS; i++) {
                const int instance = hits.instance.ray[i];
                const float t = hits.t.ray[i];
                rays.start.ray[i] = infinity();
                if (instance == NOTHING) continue;
                if (FULL_SHADING || pass.targets[instance].is_layered) {
                    const float3 direction = rays.direction[i];
                    const SurfacePoint point =
                        point_at(frame, pass, hits, i, direction,
                                 Neighbours::of_camera_ray(view, direction, t, 1 << SUBPIXEL_BITS),
                                 pixel_center(run, i));
                    if (is_cut_away(*point.material, point.f)) {
                        rays.start.ray[i] = max(t, 1e-30f), passed.ray[i] = instance,
                        goes_on = true;
                        continue;
                    }
                    weights[i] = point.weights, normal[i] = point.smooth_normal;
                }
                seen.t.ray[i] = t, seen.instance.ray[i] = instance;
                seen.triangle.ray[i] = hits.triangle.ray[i];
            }
        }
        Hits& result = LAYERS || FULL_SHADING ? seen : hits;
        FOR_RAYS(i) {
            const bool is_hit = result.instance.ray[i] != NOTHING;
            result.t.ray[i] = is_hit ? result.t.ray[i] : 0, covered += is_hit;
        }
        store_rays(run, view.depth, result.t.ray);
        store_rays(run, view.object_id, result.instance.ray);
        store_rays(run, view.triangle_id, result.triangle.ray);
        if (FULL_SHADING)
            store_rays(run, view.barycentric, weights), store_rays(run, view.normal, normal);
    });
    count_covered(frame, view.color || view.linear ? 0 : covered);
}
