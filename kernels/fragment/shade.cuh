// From ids to colours: the whole of the Fragment stage. gpupipe/reference/fragment.py is the twin.
#pragma once

#include "fragment/lights.cuh"
#include "fragment/maps.cuh"

// What a fragment does to its pixel: light + through × whatever lies behind.
struct Colors {
    Lanes3 light, through;
};

constexpr float DISCARDED = -1;  // The `through` of a fragment that is cut away.

// The shading frequencies differ only in where the light is worked out: at the pixel's own point
// (Phong), at the triangle's centre (flat), or at its three corners and then mixed (Gouraud).
DEVICE void apply_lights(const Pipeline& p, const Placed& placed, const Shaders& shaders,
                         Lanes3& color) {
    const Surface& surface = shaders.surface;
    const int shading = RICH ? shaders.material.shading : PHONG;
    const bool is_gouraud = RARE && shading == GOURAUD;
    Lanes3 mixed;
    if (is_gouraud)
        FOR_SOME_LANES(i, surface.count) mixed.set(i, splat(0));
    NO_UNROLL for (int k = 0; k < (is_gouraud ? 3 : 1); k++) {
        const float3 at =
            select(shading == FLAT, splat(1.0f / 3), {float(k == 0), float(k == 1), float(k == 2)});
        if (shading != PHONG) {
            Lanes3 weights;
            FOR_SOME_LANES(i, surface.count) weights.set(i, at);
            shaders.inputs.locate(*p.view, placed, surface, weights, shading == FLAT);
        }
        gather_light(p, shaders, color);
        if (!is_gouraud) break;
        FOR_SOME_LANES(i, surface.count) {
            mixed.set(i, mad(color[i], dot(at, surface.weights[i]), mixed[i])),
                color.set(i, mixed[i]);
        }
    }
    if (!RICH) return;
    const float exposure = p.exposure;
    FOR_SOME_LANES(i, surface.count)
        color.set(i, (color[i] + shaders.inputs.emissive[i]) * exposure);
}

// Each corner's weight is linear across the screen, and zero on the opposite edge. So the weight
// over its slope is the distance to that edge, in pixels.
DEVICE void draw_wireframe(const Material& material, DepthRule rule, const Surface& surface,
                           Lanes3& color, float* alpha, float* cover) {
    constexpr float PIXEL = 1 << SUBPIXEL_BITS;
    const float4 wire = material.wireframe;
    const float width = material.wire_width;
    FOR_SOME_LANES(i, surface.count) {
        float3 areas = surface.areas_at(rule, i, {0, 0});
        float3 x = surface.areas_at(rule, i, {PIXEL, 0}) - areas,
               y = surface.areas_at(rule, i, {0, PIXEL}) - areas;
        float3 slopes = mad(x, x, mad(y, y, splat(1e-30f)));
        areas = areas * (sum_of(areas) < 0 ? -1.0f : 1.0f);
        float distance = min(areas.x * fast_rsqrt(slopes.x),
                             min(areas.y * fast_rsqrt(slopes.y), areas.z * fast_rsqrt(slopes.z)));
        cover[i] = min(saturate(mad(width, 0.5f, 0.5f) - distance), width) * wire.w;
        color.set(i, mix(color[i], xyz(wire), cover[i])), alpha[i] = mix(alpha[i], 1.0f, cover[i]);
    }
}

// Bayer's 8×8 matrix: any share of its thresholds is spread evenly.
DEVICE float dither_threshold(float2 subpixel) {
    u32 y = int(subpixel.y) >> SUBPIXEL_BITS, z = (int(subpixel.x) >> SUBPIXEL_BITS) ^ y;
    u32 rank =
        (z & 1) << 5 | (y & 1) << 4 | (z & 2) << 2 | (y & 2) << 1 | (z & 4) >> 1 | (y & 4) >> 2;
    return (int(rank) + 0.5f) / 64;
}

// Shades fragments of one instance. `through` is set only if they are LAYERED.
template <bool LAYERED>
DEVICE void shade_instance(const Pipeline& p, const Fragments& fragments, Colors& result) {
    DepthRule rule(*p.view);
    const Placed& placed = p.placed[fragments.instance];
    const Material& material = p.materials[placed.material];
    const bool is_lit = material.shading != UNLIT && (!RICH || placed.geometry.takes_light);
    const bool is_programmed = HAS_USER_SHADERS && material.uniforms;
    Surface surface(placed, rule, fragments, is_lit || is_programmed);
    const int count = surface.count;
    Inputs inputs;
    inputs.start(placed, material, surface);
    if (is_lit || is_programmed) inputs.locate(*p.view, placed, surface, surface.weights, false);
    if (PAINTED) apply_maps(p, placed, material, rule, surface, is_lit, inputs);
    Shaders shaders = {p, material, inputs, surface};
    if (is_programmed) shaders([&](auto call) { call.fragment(); });

    Lanes3& light = result.light;
    if (is_lit) {
        apply_lights(p, placed, shaders, light);
    } else {
        FOR_SOME_LANES(i, count) light.set(i, xyz(inputs.color[i]));
    }
    float alpha[LANES], wire[LANES];
    const bool is_blended = LAYERED && material.alpha_mode == ALPHA_BLEND;
    FOR_SOME_LANES(i, count) {
        alpha[i] = select(is_blended, saturate(inputs.color.w[i]), 1), wire[i] = 0;
        if (LAYERED) light.set(i, light[i] * alpha[i]);
    }
    if (RARE && material.wireframe.w > 0 && placed.geometry.corner_count == 3)
        draw_wireframe(material, rule, surface, light, alpha, wire);
    if (!LAYERED) return;

    const bool is_glass = RICH && is_lit && material.transmission > 0,
               is_dithered = material.alpha_mode == ALPHA_DITHER;
    const bool adds = material.blend == BLEND_ADD, multiplies = material.blend == BLEND_MULTIPLY;
    const float cutoff = material.alpha_mode == ALPHA_MASK ? material.alpha_cutoff : -FLOAT_MAX;
    FOR_SOME_LANES(i, count) result.through.set(i, splat(1 - alpha[i]));
    if (is_glass) {
        ShaderCall<PBR> call = shaders.with(PBR{});
        FOR_SOME_LANES(i, count)
            result.through.set(
                i, mad(PBR::transmitted(call.get(i)), alpha[i] - wire[i], result.through[i]));
    }
    FOR_SOME_LANES(i, count) {
        float3 through =
            select(adds, splat(1),
                   result.through[i] + select(multiplies, upper(light[i], splat(0)), splat(0)));
        bool is_cut =
            inputs.color.w[i] < select(is_dithered, dither_threshold(surface.subpixel[i]), cutoff);
        result.through.set(i, select(is_cut, splat(DISCARDED), through));
        light.set(i, select(multiplies, splat(0), light[i]));
    }
}

// Lanes with no triangle get no light.
template <bool LAYERED>
DEVICE void shade(const Pipeline& p, const Samples& samples, Colors& result) {
    FOR_LANES(i) result.light.set(i, splat(0));
    for_each_instance(p, samples, [&](const Fragments& fragments) {
        Colors shaded;
        shade_instance<LAYERED>(p, fragments, shaded);
        fragments.put_back([&](int lane, int i) {
            result.light.set(lane, shaded.light[i]);
            if (LAYERED) result.through.set(lane, shaded.through[i]);
        });
    });
}
