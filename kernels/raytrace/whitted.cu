// Whitted's ray tracer (1980). Where a ray lands, the lights shade it, and two more rays may leave:
// one reflected, and one onward through the surface. Each carries the share of its light that will
// reach the pixel, and the tree of rays ends where that share is too small to see.
#include "blend/blend.cuh"
#include "raytrace/lighting.cuh"

// One ray can only give a sharp reflection. Between these roughnesses it fades into the blurred
// surroundings that the rasterizer shows.
constexpr float POLISHED = 0.1f, MATT = 0.45f;

// A branch of the tree of rays, for each lane.
struct Branch {
    Rays rays;
    Passed passed;
    float3 weight[LANES];
    float3 sky[LANES];       // What a reflected ray sees if it hits nothing.
    float travelled[LANES];  // Before its origin.
    u8 bounces[LANES];
    bool is_reflected;  // If not, a ray that hits nothing shows the background.

    DEVICE bool has_ray(int i) const { return rays.start.lane[i] < infinity(); }
    // Makes lane i a ray that leaves the point that `parent` has hit, from the side `side`.
    DEVICE void bounce(int i, const Branch& parent, const SurfacePoint& point, float side,
                       float3 direction) {
        travelled[i] = parent.travelled[i] + length(point.position - parent.rays.origin[i]);
        bounces[i] = parent.bounces[i] + 1;
        // A smooth normal can send a ray to the wrong side of the flat triangle: bend it back.
        const float3 out = point.face_normal * side;
        rays.direction.set(i, normalize(direction + out * max(0.01f - dot(direction, out), 0.0f)));
        rays.origin.set(i, point.position + out * point.clearance);
        rays.start.lane[i] = 0, passed.lane[i] = NOTHING;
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
    const Pipeline& p;
    const Tracing& scene;
    RayCounts& counts;
    Run run;
    float3 light[LANES], through[LANES];  // A pixel is light + through × the background.

    DEVICE bool is_worth_a_ray(float3 weight) const { return largest(weight) > scene.min_energy; }

    DEVICE void find_points(const Branch& branch, Hits& hits, Points& points) {
        const View& view = *p.view;
        for (int i = 0; i < LANES; i++) hits.t.lane[i] = branch.bounces[i] ? FLOAT_MAX : view.far;
        trace<false>(scene, branch.rays, branch.passed, hits);
        points.lit = 0;
        for (int i = 0; i < LANES; i++) {
            const int instance = hits.instance.lane[i];
            if (instance == NOTHING) continue;
            const float3 direction = branch.rays.direction[i];
            const float t = hits.t.lane[i];
            // Samples lie closer than pixels, but a mask must cut the same holes for all.
            const float step =
                scene.targets[instance].is_layered ? 1 << SUBPIXEL_BITS : p.texture_step;
            const Neighbours neighbours =
                branch.bounces[i]
                    ? Neighbours::of_bounced_ray(view, direction, branch.travelled[i] + t)
                    : Neighbours::of_camera_ray(view, direction, t, step);
            points.at[i] = point_at(p, scene, hits, i, direction, neighbours, pixel_center(run, i));
            points.lit |= LaneMask(points.at[i].is_lit() && points.at[i].coverage() > 0) << i;
        }
    }

    // The light that leaves a lit point, less the part that a ray in `mirror` will now fetch.
    DEVICE float3 shade_and_reflect(int i, const Branch& branch, const SurfacePoint& point,
                                    Surroundings around, float3 direct, Branch& mirror) {
        const Fragment& f = point.f;
        if (point.material->is_pbr && point.material->blend != BLEND_MULTIPLY &&
            branch.bounces[i] < scene.bounces) {
            const float polish = 1 - smoothstep(POLISHED, MATT, f.roughness);
            const float3 weight =
                branch.weight[i] * PBR{}.ambient(f, {splat(0), splat(polish)}) * point.coverage();
            if (is_worth_a_ray(weight)) {
                mirror.bounce(i, branch, point, 1, reflect(-f.to_eye, f.normal));
                mirror.weight[i] = weight, mirror.sky[i] = around.reflected * p.exposure;
                around.reflected *= 1 - polish;
                counts.reflected_rays++;
            }
        }
        point.with_shader(
            [&](auto shader, const auto& own) { direct += shader.ambient(own, around); });
        return (direct + f.emissive) * p.exposure;
    }

    // Sends ray i on through the point: bent by solid glass, and else straight, which is no bounce.
    DEVICE void pass_through(int i, Branch& branch, const SurfacePoint& point, const Hits& hits) {
        const Fragment& f = point.f;
        const float ior = point.material->ior;
        if (ior > 1 && branch.bounces[i] < scene.bounces &&
            largest(point.transmitted()) > 1 - point.coverage()) {
            float3 bent;
            const bool crosses = refract(-f.to_eye, f.normal, f.facing > 0 ? 1 / ior : ior, bent);
            branch.bounce(i, branch, point, crosses ? -1 : 1, bent);
            counts.refracted_rays++;
        } else {
            branch.rays.start.lane[i] = max(hits.t.lane[i], 1e-30f);
            branch.passed.lane[i] = hits.instance.lane[i];
        }
    }

    // Follows a branch to its next hits. It becomes the rays that go on, and `mirror` the
    // reflected.
    DEVICE void follow(Branch& branch, Branch& mirror) {
        Hits hits;
        Points points;
        Surroundings around[LANES];
        float3 direct[LANES];
        find_points(branch, hits, points);
        if (points.lit) light_points(p, scene, points, around, direct, counts);
        mirror = {}, mirror.is_reflected = true;
        for (int i = 0; i < LANES; i++) {
            mirror.rays.start.lane[i] = infinity();
            if (!branch.has_ray(i)) continue;
            branch.rays.start.lane[i] = infinity();
            if (hits.instance.lane[i] == NOTHING) {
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
        camera_rays(p, run, offset, stack[0].rays);
        for (int i = 0; i < LANES; i++) {
            stack[0].weight[i] = splat(1), stack[0].passed.lane[i] = NOTHING;
            counts.camera_rays += stack[0].has_ray(i);
            if (LENS && !stack[0].has_ray(i)) through[i] += splat(1);
        }
        for (int top = 0; top >= 0;) {
            if (lanes_where([&](int i) { return stack[top].has_ray(i); })) {
                follow(stack[top], stack[top + 1]);
                top++;
            } else {
                top--;
            }
        }
    }
};

KERNEL void __launch_bounds__(128, 3)
    trace_pixels(const __grid_constant__ Pipeline p, const __grid_constant__ Tracing scene) {
    start_kernel(p);
    RayCounts counts = {};
    u32 covered = 0;
    for_each_run(p, [&](Run run) {
        Tracer tracer = {p, scene, counts, run};
        NO_UNROLL for (int s = 0; s < scene.sample_count; s++)
            tracer.trace_sample(scene.samples[s]);
        Sums sums;
        for (int i = 0; i < LANES; i++) {
            const int pixel = row_of(i) * RUN_WIDTH + column_of(i);
            const bool is_in_image = run.x + column_of(i) < p.width && run.y + row_of(i) < p.height;
            sums.light.set(pixel, tracer.light[i] / scene.sample_count);
            sums.through.set(pixel,
                             is_in_image ? tracer.through[i] / scene.sample_count : splat(1));
        }
        covered += finish_run(p, run, sums);
    });
    count_covered(p, covered);
    auto report = [](u64& total, u64 mine) {
        mine = warp_sum(mine);
        if (lane_index() == 0 && mine) atomicAdd(&total, mine);
    };
    report(scene.counts->camera_rays, counts.camera_rays);
    report(scene.counts->shadow_rays, counts.shadow_rays);
    report(scene.counts->reflected_rays, counts.reflected_rays);
    report(scene.counts->refracted_rays, counts.refracted_rays);
}
