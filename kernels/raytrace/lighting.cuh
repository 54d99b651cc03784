// The light that falls on the points that rays have hit. Shadow rays take the place of shadow maps.
#pragma once

#include "raytrace/point.cuh"

// On a coarse mesh, flat triangles shade their neighbours where the smooth surface that they stand
// for would not. So when the light's cosine is under this, shadow rays start on that surface.
constexpr float GRAZING = 0.5f;

struct Points {
    SurfacePoint at[LANES];
    LaneMask lit;  // Those that are shaded by lights.
};

// Multiplies `share` by what each ray's way lets through: tinted by glass, and thinned by alpha.
DEVICE void cast_shadows(const Pipeline& p, const Tracing& scene, const Points& points, Rays& rays,
                         const RayFloats& end, float3* share) {
    Passed passed;
    FOR_VECTORS(v) passed.vector[v] = all(NOTHING);
    for (bool goes_on = true; goes_on;) {
        Hits hits;
        hits.t = end;
        trace<true>(scene, rays, passed, hits);
        goes_on = false;
        for (int i = 0; i < LANES; i++) {
            rays.start.lane[i] = infinity();
            if (hits.instance.lane[i] == NOTHING) continue;
            if (hits.t.lane[i] == BLOCKED) {
                share[i] = splat(0);
                continue;
            }
            const float3 direction = rays.direction[i];
            const SurfacePoint blocker = point_at(
                p, scene, hits, i, direction,
                Neighbours::of_bounced_ray(*p.view, direction, length(points.at[i].position)),
                points.at[i].f.pixel * float(1 << SUBPIXEL_BITS));
            share[i] *= blocker.through(xyz(blocker.f.color));
            if (!(largest(share[i]) > scene.min_energy)) continue;
            rays.start.lane[i] = max(hits.t.lane[i], 1e-30f),
            passed.lane[i] = hits.instance.lane[i];
            goes_on = true;
        }
    }
}

// Adds what one light gives each point to `total`.
DEVICE void add_light(const Pipeline& p, const Tracing& scene, const Light& light,
                      const Points& points, const Inputs& inputs, float3* total,
                      RayCounts& counts) {
    Lanes3 direction;
    float arriving[LANES];
    trace_light(light, inputs, LANES, direction, arriving);
    float3 given[LANES], share[LANES];
    Rays rays = {};
    RayFloats end = {};
    FOR_VECTORS(v) rays.start.vector[v] = all(infinity());
    const bool casts = scene.all_lights_cast || (scene.marked_lights_cast && light.shadow);
    int count = 0;
    for_each_lane(points.lit, [&](int i) {
        const SurfacePoint& point = points.at[i];
        const Beam beam = {direction[i], light.power * arriving[i]};
        point.with_shader([&](auto shader, const auto& f) { given[i] = shader.light(f, beam); });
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
        rays.start.lane[i] = 0, end.lane[i] = is_lamp ? length(to_lamp) * 0.9999f : FLOAT_MAX;
        count++;
    });
    if (count) cast_shadows(p, scene, points, rays, end, share);
    counts.shadow_rays += count;
    for_each_lane(points.lit, [&](int i) { total[i] += given[i] * share[i]; });
}

// Gives the light from all around each point, and what the lamps and suns add.
DEVICE void light_points(const Pipeline& p, const Tracing& scene, const Points& points,
                         Surroundings* around, float3* direct, RayCounts& counts) {
    Inputs inputs;
    Lanes3 diffuse, reflected;
    bool has_pbr = false;
    for (int i = 0; i < LANES; i++) {  // Idle lanes copy a busy one, so that all hold sane numbers.
        const SurfacePoint& point = points.at[points.lit >> i & 1 ? i : first_lane(points.lit)];
        inputs.position.set(i, point.position), inputs.normal.set(i, point.f.normal);
        inputs.to_eye.set(i, point.f.to_eye);
        inputs.roughness[i] = point.f.roughness, inputs.metallic[i] = point.f.metallic;
        diffuse.set(i, p.ambient), reflected.set(i, p.ambient), direct[i] = splat(0);
        has_pbr |= point.material->is_pbr;
    }
    if (p.panorama) add_panorama(*p.panorama, has_pbr, inputs, LANES, diffuse, reflected);
    for_each_lane(points.lit, [&](int i) {
        const bool is_pbr = points.at[i].material->is_pbr;
        const bool is_reached = is_pbr || (p.panorama && p.panorama->reach == REACH_ALL);
        around[i] = {is_reached ? diffuse[i] : p.ambient, is_pbr ? reflected[i] : p.ambient};
    });
    NO_UNROLL for (u32 index = 0; index < p.light_count; index++) {
        add_light(p, scene, p.lights[index], points, inputs, direct, counts);
    }
}
