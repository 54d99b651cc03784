// Materials and lights. gpupipe/reference/fragment.py is the twin.
#pragma once

#include "fragment/surface.cuh"
#include "fragment/texture.cuh"

// The material's colour × the texture × the vertex colours.
DEVICE void base_colors(const Placed& placed, const Material& material, DepthRule rule,
                        const Surface& surface, Lanes4& base) {
    const float4 color = material.color;
    FOR_SOME_LANES(i, surface.count) base.set(i, color);
    if (PAINTED && material.texture) {
        const Texture& texture = *material.texture;
        Lanes2 uvs[3];
        surface.gather(placed.geometry.uvs, uvs);
        FOR_SOME_LANES(i, surface.count) {
            auto uv_at = [&](float3 weights) {
                return interpolate(weights, uvs[0][i], uvs[1][i], uvs[2][i]);
            };
            auto uv_beside = [&](float2 step) {  // The triangle's plane goes on past its edges.
                float3 areas =
                    spanned_areas(rule, surface.subpixel[i] + step * float(1 << SUBPIXEL_BITS),
                                  surface.clip[0][i], surface.clip[1][i], surface.clip[2][i]);
                return uv_at(areas * (1 / sum_of(areas)));
            };
            float2 uv = uv_at(surface.weights[i]);
            base.set(i,
                     base[i] * sample(texture, uv, uv_beside({1, 0}) - uv, uv_beside({0, 1}) - uv));
        }
    }
    if (PAINTED && placed.geometry.colors) {
        Lanes4 colors[3];
        surface.gather(placed.geometry.colors, colors);
        FOR_SOME_LANES(i, surface.count) {
            base.set(i, base[i] * interpolate(surface.weights[i], colors[0][i], colors[1][i],
                                              colors[2][i]));
        }
    }
}

// Light that reaches the eye, as a factor for the base colour and a highlight to add.
struct Lighting {
    Lanes3 diffuse, highlight;
};

// Works out the light at the point of each triangle that has the weights `at`.
DEVICE void light_at(const Pipeline& p, const Placed& placed, const Material& material,
                     DepthRule rule, const Surface& surface, const Lanes3& at, Lighting& result) {
    Lanes3 normal, position, to_eye;
    surface.normals_at(placed, at, COARSE_SHADING && material.shading == FLAT, normal);
    const float* lens = p.view->lens;
    const float per_fx = lens[0], per_fy = lens[1], cx = lens[2], cy = lens[3], skew = lens[4];
    const float3 ambient = p.ambient;
    FOR_SOME_LANES(i, surface.count) {
        float3 clip =
            fast_interpolate(at[i], surface.clip[0][i], surface.clip[1][i], surface.clip[2][i]);
        float w = rule.w(clip.z), y = mad(-cy, w, clip.y) * per_fy;
        float3 point = {mad(-skew, y, mad(-cx, w, clip.x)) * per_fx, y, clip.z};
        position.set(i, point);
        to_eye.set(i, select(rule.is_perspective, fast_normalize(point * -1), {0, 0, -1}));
        result.diffuse.set(i, ambient);
        result.highlight.set(i, splat(0));
    }

    const float shininess = material.shininess;
    NO_UNROLL for (u32 index = 0; index < p.light_count; index++) {
        const Light light = p.lights[index];
        Lanes3 to_light;
        float received[LANES];  // n·l, and for a point light 1/r² too.
        if (light.place.w != 0) {
            FOR_SOME_LANES(i, surface.count) {
                float3 offset = xyz(light.place) - position[i];
                float inverse_distance = fast_rsqrt(fast_dot(offset, offset, 1e-30f));
                to_light.set(i, offset * inverse_distance);
                received[i] = inverse_distance * inverse_distance;
            }
        } else {
            FOR_SOME_LANES(i, surface.count) to_light.set(i, xyz(light.place)), received[i] = 1;
        }

        FOR_SOME_LANES(i, surface.count) {
            received[i] *= max(fast_dot(normal[i], to_light[i]), 0.0f);
            result.diffuse.set(i, mad(light.power, received[i], result.diffuse[i]));
        }
        if (shininess == 0) continue;
        FOR_SOME_LANES(i, surface.count) {
            float3 half = to_light[i] + to_eye[i];
            float cosine = fast_dot(normal[i], half) * fast_rsqrt(fast_dot(half, half, 1e-37f));
            float strength = fast_pow(saturate(cosine), shininess) * received[i];
            result.highlight.set(i, mad(light.power, strength, result.highlight[i]));
        }
    }
}

// The shading frequencies differ only in where the light is worked out: at the pixel's own point
// (Phong), at the triangle's centre (flat), or at its three corners and then mixed (Gouraud).
DEVICE void apply_lights(const Pipeline& p, const Placed& placed, const Material& material,
                         DepthRule rule, const Surface& surface, Lanes4& color) {
    bool is_flat = COARSE_SHADING && material.shading == FLAT;
    bool is_gouraud = COARSE_SHADING && material.shading == GOURAUD;
    const float3 specular = material.specular;
    Lanes3 total;
    FOR_SOME_LANES(i, surface.count) total.set(i, splat(0));
    for (int k = 0; k < (is_gouraud ? 3 : 1); k++) {
        float3 corner = {float(k == 0), float(k == 1), float(k == 2)};
        float3 fixed = select(is_flat, splat(1.0f / 3), corner);
        Lanes3 at;
        FOR_SOME_LANES(i, surface.count)
            at.set(i, select(is_flat | is_gouraud, fixed, surface.weights[i]));
        Lighting light;
        light_at(p, placed, material, rule, surface, at, light);
        FOR_SOME_LANES(i, surface.count) {
            float3 lit = mad(xyz(color[i]), light.diffuse[i], specular * light.highlight[i]);
            total.set(i,
                      select(is_gouraud, mad(lit, dot(corner, surface.weights[i]), total[i]), lit));
        }
    }
    FOR_SOME_LANES(i, surface.count) color.set(i, extend(total[i], color.w[i]));
}

constexpr float DISCARDED = -1;  // The alpha of a fragment that its mask has cut away.

// Premultiplied linear colours. Lanes with no triangle get zeros.
DEVICE void shade(const Pipeline& p, const Samples& samples, Lanes4& result) {
    FOR_LANES(i) result.set(i, {0, 0, 0, 0});
    DepthRule rule(*p.view);
    for_each_instance(p, samples, [&](const Fragments& fragments) {
        const Placed& placed = p.placed[fragments.instance];
        const Material& material = p.materials[placed.material];
        Surface surface(placed, rule, fragments);
        Lanes4 color;
        base_colors(placed, material, rule, surface, color);
        if (material.shading != UNLIT) apply_lights(p, placed, material, rule, surface, color);
        const bool is_blended = LAYERS && material.alpha_mode == ALPHA_BLEND;
        const float cutoff =
            LAYERS && material.alpha_mode == ALPHA_MASK ? material.alpha_cutoff : 0;
        fragments.put_back([&](int lane, int i) {
            float alpha = select(is_blended, min(color.w[i], 1.0f), 1.0f);
            result.set(lane, extend(xyz(color[i]) * alpha,
                                    LAYERS && color.w[i] < cutoff ? DISCARDED : alpha));
        });
    });
}

DEVICE void shade_run(const Pipeline& p, Run run, Lanes4& result) {
    Samples samples;
    find_winners(p, run, samples);
    shade(p, samples, result);
}
