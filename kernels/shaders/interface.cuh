// What shaders are written against: users' own, and the built-in ones below alike.
// A shader is a struct with four functions. Its uniforms are its members. See docs/shaders.md.
#pragma once

#include "shaders/library.cuh"

// A vertex in its mesh's own space.
template <class Normal>
struct VertexWith {
    typedef VertexWith Plain;
    float3 position;
    Normal normal;
    const float2 uv;
    const u32 index;
    DEVICE void store(float4*, u32) const {}  // A user's shader has varyings to store.
};

// The point that a pixel sees, with the material's textures already applied. Vectors are in world
// space, directions are of length 1, and colours are linear.
struct Fragment {
    float3 position, normal, to_eye;
    float4 color;
    float3 emissive;
    float metallic, roughness, occlusion, transmission;
    float3 specular;
    float shininess;
    float2 uv, uv_across, uv_down;
    float2 pixel, resolution;
    float facing;  // 1 on the front, and −1 on the back.
    template <class Slots>
    DEVICE void load(Slots) {}  // A user's shader has varyings to load.
};

// One light, as it arrives: after distance, cone and shadow.
struct Beam {
    float3 direction;  // To the light.
    float3 color;      // Its illuminance over π: 1 makes a white, matt surface that faces it 1.
};

// The light from all around: ambient light plus any panorama.
struct Surroundings {
    float3 diffuse;    // What a white, matt surface would give back.
    float3 reflected;  // What a mirror of this roughness would.
};

// The built-in materials. gpupipe/reference/materials.py is their twin.

struct Unlit {
    typedef VertexWith<float3> Vertex;
    typedef ::Fragment Fragment;
    DEVICE void vertex(Vertex&) {}
    DEVICE void fragment(Fragment&) {}
    // A lit material's colour is emissive + ambient() + the sum of light() over all lights.
    DEVICE float3 light(const Fragment&, Beam) { return splat(0); }
    DEVICE float3 ambient(const Fragment& f, Surroundings) { return xyz(f.color); }
};

struct Lambert : Unlit {
    DEVICE float3 light(const Fragment& f, Beam beam) {
        return xyz(f.color) * beam.color * max(fast_dot(f.normal, beam.direction), 0.0f);
    }
    DEVICE float3 ambient(const Fragment& f, Surroundings s) {
        return xyz(f.color) * s.diffuse * f.occlusion;
    }
};

struct BlinnPhong : Lambert {
    DEVICE float3 light(const Fragment& f, Beam beam) {
        float3 half = beam.direction + f.to_eye;
        float cosine = fast_dot(f.normal, half) * fast_rsqrt(fast_dot(half, half, 1e-37f));
        float highlight = fast_pow(saturate(cosine), f.shininess) * mad(f.shininess, 0.125f, 1);
        return mad(f.specular, highlight, xyz(f.color)) * beam.color *
               max(fast_dot(f.normal, beam.direction), 0.0f);
    }
};

// glTF 2.0, appendix B.
struct PBR : Unlit {
    static DEVICE float schlick(float cosine) {
        float x = 1 - saturate(cosine);
        return x * x * (x * x) * x;
    }
    static DEVICE float3 head_on(const Fragment& f) {
        return mix(splat(0.04f), xyz(f.color), f.metallic);
    }
    static DEVICE float diffuse_share(const Fragment& f) {
        return (1 - f.metallic) * (1 - f.transmission);
    }

    DEVICE float3 light(const Fragment& f, Beam beam) {
        float3 half = fast_normalize(beam.direction + f.to_eye), off = cross(f.normal, half);
        float n_l = max(fast_dot(f.normal, beam.direction), 0.0f),
              n_v = fabsf(fast_dot(f.normal, f.to_eye));
        float n_h = fast_dot(f.normal, half), grazing = schlick(fast_dot(f.to_eye, half));
        float alpha = max(f.roughness * f.roughness, 0.002f), a2 = alpha * alpha;
        // The specification has 1 − (n·h)² here, which cancels badly on smooth surfaces.
        float spread = fast_dot(off, off, mad(a2 * n_h, n_h, 1e-12f));
        float masking =
            (n_l + sqrtf(mad(n_l * n_l, 1 - a2, a2))) * (n_v + sqrtf(mad(n_v * n_v, 1 - a2, a2)));
        float3 specular =
            mix(head_on(f), splat(1), grazing) * (a2 * fast_inverse(spread * spread * masking));
        return mad(xyz(f.color), diffuse_share(f) * 0.96f * (1 - grazing), specular) * beam.color *
               n_l;
    }

    DEVICE float3 ambient(const Fragment& f, Surroundings s) {
        // How much is reflected over all directions, as head_on · scale + bias: Karis's fit (2014).
        float r = f.roughness, n_v = saturate(fast_dot(f.normal, f.to_eye));
        float a = mad(min((1 - r) * (1 - r), fast_pow(0.5f, 9.28f * n_v)), 1 - r,
                      mad(r, -0.0275f, 0.0425f));
        float scale = mad(a, -1.04f, mad(r, -0.572f, 1.04f)),
              bias = max(mad(a, 1.04f, mad(r, 0.022f, -0.04f)), 0.0f);
        float3 diffuse = xyz(f.color) * (diffuse_share(f) * (1 - mad(0.04f, scale, bias)));
        return mad(diffuse, s.diffuse, mad(head_on(f), scale, splat(bias)) * s.reflected) *
               f.occlusion;
    }

    // What thin glass lets through from behind.
    static DEVICE float3 transmitted(const Fragment& f) {
        float unreflected = 0.96f * (1 - schlick(fabsf(fast_dot(f.normal, f.to_eye))));
        return xyz(f.color) * (f.transmission * (1 - f.metallic) * unreflected);
    }
};

// For varyings, each of which takes a float4.
DEVICE float4 to_slot(float v) { return {v, 0, 0, 0}; }
DEVICE float4 to_slot(float2 v) { return {v.x, v.y, 0, 0}; }
DEVICE float4 to_slot(float3 v) { return extend(v, 0); }
DEVICE float4 to_slot(float4 v) { return v; }
DEVICE void from_slot(float4 slot, float& v) { v = slot.x; }
DEVICE void from_slot(float4 slot, float2& v) { v = {slot.x, slot.y}; }
DEVICE void from_slot(float4 slot, float3& v) { v = xyz(slot); }
DEVICE void from_slot(float4 slot, float4& v) { v = slot; }
