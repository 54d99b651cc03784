// The light that falls on the points that rays have hit. Shadow rays take the place of shadow maps.
#pragma once

#include "raytrace/point.cuh"
#include "shading/lights.cuh"

// On a coarse mesh, flat triangles shade their neighbours where the smooth surface that they stand
// for would not. So when the light's cosine is under this, shadow rays start on that surface.
constexpr float GRAZING = 0.5f;

struct Points {
    SurfacePoint at[RAYS];
    RayMask lit;  // Those that are shaded by lights.
};

// Multiplies `share` by what each ray's way lets through: tinted by glass, and thinned by alpha.
DEVICE void cast_shadows(const Framebuffer& frame, const TracePass& pass, const Points& points,
                         Rays& rays, const RayFloats& end, float3* share) {
    Passed passed;
    FOR_VECTORS(v) passed.vector[v] = all(NOTHING);
    for (bool goes_on = true; goes_on;) {
        Hits hits;
        hits.t = end;
        trace<true>(pass, rays, passed, hits);
        goes_on = false;
        for (int i = 0; i < RAYS; i++) {
            rays.start.ray[i] = infinity();
            if (hits.instance.ray[i] == NOTHING) continue;
            if (hits.t.ray[i] == BLOCKED) {
                share[i] = splat(0);
                continue;
            }
            const float3 direction = rays.direction[i];
            const SurfacePoint blocker = point_at(
                frame, pass, hits, i, direction,
                Neighbours::of_bounced_ray(*frame.view, direction, length(points.at[i].position)),
                points.at[i].f.pixel * float(1 << SUBPIXEL_BITS));
            share[i] *= blocker.through(xyz(blocker.f.color));
            if (!(largest(share[i]) > pass.min_energy)) continue;
            rays.start.ray[i] = max(hits.t.ray[i], 1e-30f), passed.ray[i] = hits.instance.ray[i];
            goes_on = true;
        }
    }
}

// Adds what one light gives each point to `total`.
DEVICE void add_light(const Framebuffer& frame, const TracePass& pass, const Light& light,
                      const Points& points, float3* total, RayCounts& counts) {
    float3 given[RAYS], share[RAYS];
    Rays rays = {};
    RayFloats end = {};
    FOR_VECTORS(v) rays.start.vector[v] = all(infinity());
    const bool casts = pass.all_lights_cast || (pass.marked_lights_cast && light.shadow);
    int count = 0;
    for_each_ray(points.lit, [&](int i) {
        const SurfacePoint& point = points.at[i];
        const Beam beam = beam_from(light, point.position);
        with_shader(*point.material, point.varyings,
                    [&](auto shader) { given[i] = shader.light(point.f, beam); });
        share[i] = splat(1);
        if (!casts || !(largest(given[i]) > 0)) return;  // Then a shadow would change nothing.
        const float grazing = saturate(2 - 2 / GRAZING * dot(point.face_normal, beam.direction));
        const float3 from = point.position + point.face_normal * point.clearance +
                            point.smooth_normal * (point.bulge * grazing);
        // A lamp that is set into a wall or ceiling should not be hidden by it.
        const float3 to_lamp = xyz(light.place) - from;
        const bool is_lamp = light.place.w != 0;
        rays.origin.set(i, from),
            rays.direction.set(i, is_lamp ? normalize(to_lamp) : beam.direction);
        rays.start.ray[i] = 0, end.ray[i] = is_lamp ? length(to_lamp) * 0.9999f : FLOAT_MAX;
        count++;
    });
    if (count) cast_shadows(frame, pass, points, rays, end, share);
    counts.shadow_rays += count;
    for_each_ray(points.lit, [&](int i) { total[i] += given[i] * share[i]; });
}

// Gives the light from all around each point, and what the lamps and suns add.
DEVICE void light_points(const Framebuffer& frame, const TracePass& pass, const Points& points,
                         Surroundings* around, float3* direct, RayCounts& counts) {
    const Lighting& lighting = pass.shading.lighting;
    for_each_ray(points.lit, [&](int i) {
        around[i] = surroundings_of(lighting, points.at[i].material->is_pbr, points.at[i].f);
        direct[i] = splat(0);
    });
    NO_UNROLL for (u32 index = 0; index < lighting.light_count; index++) {
        const Light& light = lighting.lights[index];
        if (!light.bounded) add_light(frame, pass, light, points, direct, counts);
    }
}
