// What reaches a fragment from each light, and from all around. gpupipe/reference/lights.py is the
// twin.
#ifndef SHADING_LIGHTS
#define SHADING_LIGHTS

#include "shading/materials.cuh"

// A light as it arrives if nothing is in the way. `position` is relative to the eye.
DEVICE Beam beam_from(const Light& light, Float3 position) {
    const float4 place = light.place;
    if (place.w == 0) return {xyz(place), light.power};
    const Float3 offset = xyz(place) - position;
    const Float squared = fast_dot(offset, offset, 1e-30f);
    const Float nearness = fast_rsqrt(squared);
    const Float3 direction = offset * nearness;
    Float share = nearness * nearness;
    if (FULL_SHADING) {
        const Float in_cone = saturate(fast_dot(xyz(light.cone), direction, light.cone.w));
        const Float reach = squared * light.per_range * light.per_range;
        share = share * (in_cone * in_cone * saturate(1 - reach * reach));
    }
    return {direction, light.power * share};
}

DEVICE Mask is_in_range(const Light& light, Float3 position) {
    const Float3 offset = xyz(light.place) - position;
    return fast_dot(offset, offset) * light.per_range * light.per_range < 1;
}

// Where a direction of the world lies in the panorama's octahedral map, in texels.
DEVICE Float2 unfolded(const Panorama& panorama, Float3 v) {
    Float3 d = {fast_dot(panorama.turn[0], v), fast_dot(panorama.turn[1], v),
                fast_dot(panorama.turn[2], v)};
    d = d * fast_inverse(fabsf(d.x) + fabsf(d.y) + fabsf(d.z) + 1e-30f);
    auto unfold = [&](Float a) {
        const Float out = a + max(-d.y, 0.0f) * select(a < 0, -1.0f, 1.0f);
        return clamp(mad(out, PANORAMA_SIDE / 2, PANORAMA_SIDE / 2), 0, PANORAMA_SIDE - 1.001f);
    };
    return {unfold(d.x), unfold(d.z)};
}

// Between the four texels around a place, in one level of blur.
DEVICE Float4 panorama_at(const Panorama& panorama, Int level, Float2 at) {
    const UInt first = UInt((level * PANORAMA_SIDE + Int(at.y)) * PANORAMA_SIDE + Int(at.x));
    auto along_row = [&](const float4* row) {
        return fast_mix(gather(row, first), gather(row + 1, first), fract(at.x));
    };
    const float4* texels = panorama.reflections;
    return fast_mix(along_row(texels), along_row(texels + PANORAMA_SIDE), fract(at.y));
}

// Ambient light, and the panorama's: see gpupipe/scene/environment.py for how that is stored.
DEVICE Surroundings surroundings_of(const Lighting& lighting, bool is_pbr, const Fragment& f) {
    Surroundings around = {lighting.ambient, lighting.ambient};
    if (!FULL_SHADING || !lighting.panorama) return around;
    const Panorama& panorama = *in_global(lighting.panorama);
    if (panorama.reach == REACH_ALL || (is_pbr && panorama.reach == REACH_PBR)) {
        const Float4 light =
            panorama_at(panorama, PANORAMA_LEVELS - 1, unfolded(panorama, f.normal));
        around.diffuse = mad(xyz(light), panorama.power, around.diffuse);
    }
    if (!is_pbr) return around;
    const Float3 mirrored = mad(f.normal, 2 * fast_dot(f.normal, f.to_eye), f.to_eye * -1);
    const Float2 at = unfolded(panorama, mirrored);
    const Float level = clamp(f.roughness * (PANORAMA_LEVELS - 1), 0, PANORAMA_LEVELS - 1.001f);
    const Float4 light = fast_mix(panorama_at(panorama, Int(level), at),
                                  panorama_at(panorama, Int(level) + 1, at), fract(level));
    const Float share = select(panorama.reach == REACH_METALS, f.metallic, 1.0f);
    around.reflected = mad(xyz(light), panorama.power * share, around.reflected);
    return around;
}

#endif
