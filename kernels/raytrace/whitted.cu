// Whitted's ray tracer (1980). Where a ray lands, the lights shade it, and two more rays may leave:
// one reflected, and one onward through the surface. Each carries the share of its light that will
// reach the pixel, and the tree of rays ends where that share is too small to see.
#include "blend/blend.cuh"
#include "raytrace/lighting.cuh"

// One ray can only give a sharp reflection. Between these roughnesses it fades into the blurred
// surroundings that the rasterizer shows.
constexpr float POLISHED = 0.1f, MATT = 0.45f;

// A branch of the tree of rays, for each pixel.
struct Branch {
    Rays rays;
    Passed passed;
    float3 weight[RAYS];
    float3 sky[RAYS];       // What a reflected ray sees if it hits nothing.
    float travelled[RAYS];  // Before its origin.
    u8 bounces[RAYS];
    bool is_reflected;  // If not, a ray that hits nothing shows the background.

    DEVICE bool has_ray(int i) const { return rays.start.ray[i] < infinity(); }
    // Makes ray i a ray that leaves the point that `parent` has hit, from the side `side`.
    DEVICE void bounce(int i, const Branch& parent, const SurfacePoint& point, float side,
                       float3 direction) {
        travelled[i] = parent.travelled[i] + length(point.position - parent.rays.origin[i]);
        bounces[i] = parent.bounces[i] + 1;
        // A smooth normal can send a ray to the wrong side of the flat triangle: bend it back.
        const float3 out = point.face_normal * side;
        rays.direction.set(i, normalize(direction + out * max(0.01f - dot(direction, out), 0.0f)));
        rays.origin.set(i, point.position + out * point.clearance);
        rays.start.ray[i] = 0, passed.ray[i] = NOTHING;
    }
};

// Snell's law. Gives false if the light cannot leave, and is all reflected.
DEVICE bool refract(float3 direction, float3 normal, float ratio, float3& bent) {
    const float cosine = -dot(direction, normal),
                squared = 1 - ratio * ratio * (1 - cosine * cosine);
    bent = squared < 0 ? reflect(direction, normal)
                       : direction * ratio + normal * (ratio * cosine - sqrtf(squared));
    return squared >= 0;
}

// What the rays of a run of pixels have gathered.
struct Tracer {
    const Framebuffer& frame;
    const TracePass& pass;
    RayCounts& counts;
    Run run;
    float3 light[RAYS], through[RAYS];  // A pixel is light + through × the background.

    DEVICE bool is_worth_a_ray(float3 weight) const { return largest(weight) > pass.min_energy; }

    DEVICE void find_points(const Branch& branch, Hits& hits, Points& points) {
        const View& view = *frame.view;
        for (int i = 0; i < RAYS; i++) hits.t.ray[i] = branch.bounces[i] ? FLOAT_MAX : view.far;
        trace<false>(pass, branch.rays, branch.passed, hits);
        points.lit = 0;
        for (int i = 0; i < RAYS; i++) {
            const int instance = hits.instance.ray[i];
            if (instance == NOTHING) continue;
            const float3 direction = branch.rays.direction[i];
            const float t = hits.t.ray[i];
            // Samples lie closer than pixels, but a mask must cut the same holes for all.
            const float step =
                pass.targets[instance].is_layered ? 1 << SUBPIXEL_BITS : pass.shading.texture_step;
            const Neighbours neighbours =
                branch.bounces[i]
                    ? Neighbours::of_bounced_ray(view, direction, branch.travelled[i] + t)
                    : Neighbours::of_camera_ray(view, direction, t, step);
            points.at[i] =
                point_at(frame, pass, hits, i, direction, neighbours, pixel_center(run, i));
            points.lit |= RayMask(points.at[i].is_lit() && points.at[i].coverage() > 0) << i;
        }
    }

    // The light that leaves a lit point, less the part that a ray in `mirror` will now fetch.
    DEVICE float3 shade_and_reflect(int i, const Branch& branch, const SurfacePoint& point,
                                    Surroundings around, float3 direct, Branch& mirror) {
        const Fragment& f = point.f;
        if (point.material->is_pbr && point.material->blend != BLEND_MULTIPLY &&
            branch.bounces[i] < pass.bounces) {
            const float polish = 1 - smoothstep(POLISHED, MATT, f.roughness);
            const float3 weight =
                branch.weight[i] * PBR{}.ambient(f, {splat(0), splat(polish)}) * point.coverage();
            if (is_worth_a_ray(weight)) {
                mirror.bounce(i, branch, point, 1, reflect(-f.to_eye, f.normal));
                mirror.weight[i] = weight,
                mirror.sky[i] = around.reflected * pass.shading.lighting.exposure;
                around.reflected *= 1 - polish;
                counts.reflected_rays++;
            }
        }
        with_shader(*point.material, point.varyings,
                    [&](auto shader) { direct += shader.ambient(f, around); });
        return (direct + f.emissive) * pass.shading.lighting.exposure;
    }

    // Sends ray i on through the point: bent by solid glass, and else straight, which is no bounce.
    DEVICE void pass_through(int i, Branch& branch, const SurfacePoint& point, const Hits& hits) {
        const Fragment& f = point.f;
        const float ior = point.material->ior;
        if (ior > 1 && branch.bounces[i] < pass.bounces &&
            largest(point.transmitted()) > 1 - point.coverage()) {
            float3 bent;
            const bool crosses = refract(-f.to_eye, f.normal, f.facing > 0 ? 1 / ior : ior, bent);
            branch.bounce(i, branch, point, crosses ? -1 : 1, bent);
            counts.refracted_rays++;
        } else {
            branch.rays.start.ray[i] = max(hits.t.ray[i], 1e-30f);
            branch.passed.ray[i] = hits.instance.ray[i];
        }
    }

    // Follows a branch to its next hits. It becomes the rays that go on, and `mirror` the
    // reflected.
    DEVICE void follow(Branch& branch, Branch& mirror) {
        Hits hits;
        Points points;
        Surroundings around[RAYS];
        float3 direct[RAYS];
        find_points(branch, hits, points);
        if (points.lit) light_points(frame, pass, points, around, direct, counts);
        mirror = {}, mirror.is_reflected = true;
        for (int i = 0; i < RAYS; i++) {
            mirror.rays.start.ray[i] = infinity();
            if (!branch.has_ray(i)) continue;
            branch.rays.start.ray[i] = infinity();
            if (hits.instance.ray[i] == NOTHING) {
                if (branch.is_reflected) light[i] += branch.weight[i] * branch.sky[i];
                if (!branch.is_reflected) through[i] += branch.weight[i];
                continue;
            }
            const SurfacePoint& point = points.at[i];
            const float3 own = points.lit >> i & 1 ? shade_and_reflect(i, branch, point, around[i],
                                                                       direct[i], mirror)
                                                   : xyz(point.f.color);
            if (point.material->blend != BLEND_MULTIPLY)
                light[i] += branch.weight[i] * own * point.coverage();
            branch.weight[i] *= point.through(own);
            if (is_worth_a_ray(branch.weight[i])) {
                pass_through(i, branch, point, hits);
            } else if (branch.is_reflected) {  // The sky is a better guess than black.
                light[i] += branch.weight[i] * branch.sky[i];
            }
        }
    }

    // A stack stands in for recursion. Only a reflection makes it grow, so `bounces` bounds it.
    DEVICE void trace_sample(float2 offset) {
        Branch stack[MAX_BOUNCES + 2];
        stack[0] = {};
        camera_rays(frame, run, offset, stack[0].rays);
        for (int i = 0; i < RAYS; i++) {
            stack[0].weight[i] = splat(1), stack[0].passed.ray[i] = NOTHING;
            counts.camera_rays += stack[0].has_ray(i);
            if (LENS && !stack[0].has_ray(i)) through[i] += splat(1);
        }
        for (int top = 0; top >= 0;) {
            if (rays_where([&](int i) { return stack[top].has_ray(i); })) {
                follow(stack[top], stack[top + 1]);
                top++;
            } else {
                top--;
            }
        }
    }
};

KERNEL void __launch_bounds__(128, 3)
    trace_pixels(CONSTANT Framebuffer frame, CONSTANT TracePass pass, CONSTANT BlendPass blend,
                 u64* start_time) {
    note_start(start_time);
    RayCounts counts = {};
    u32 covered = 0;
    for_each_run(frame, [&](Run run) {
        Tracer tracer = {frame, pass, counts, run};
        NO_UNROLL for (int s = 0; s < pass.sample_count; s++) tracer.trace_sample(pass.samples[s]);
        float4 linear[RAYS];
        u32 bytes[RAYS];
        const float weight = 1.0f / pass.sample_count;
        FOR_RAYS(i) {
            const bool shows = is_in_image(run, i);
            const u32 output = (run.y + row_of(i)) * run.width + run.x + column_of(i);
            const Veil mean = {tracer.light[i] * weight, tracer.through[i] * weight};
            const Finished finished = finish_pixel(blend, mean, shows ? output : 0);
            linear[i] = finished.linear;
            bytes[i] = finished.bytes;
            covered += shows & finished.is_covered;
        }
        store_rays(run, frame.view->linear, linear);
        store_rays(run, frame.view->color, bytes);
    });
    count_covered(frame, covered);
    auto report = [](u64& total, u64 mine) {
        mine = warp_sum(mine);
        if (lane_index() == 0 && mine) atomicAdd(&total, mine);
    };
    report(pass.counts->camera_rays, counts.camera_rays);
    report(pass.counts->shadow_rays, counts.shadow_rays);
    report(pass.counts->reflected_rays, counts.reflected_rays);
    report(pass.counts->refracted_rays, counts.refracted_rays);
}
