// The built-in materials. A shader is a struct of functions, and users' own derive from these: see
// docs/shaders.md. gpupipe/reference/materials.py is the twin.
#ifndef SHADING_MATERIALS
#define SHADING_MATERIALS

#include "common/layouts.cuh"

// The point that a pixel sees, with the material's textures already applied. Vectors are in world
// space, directions are of length 1, and colours are linear.
struct Fragment {
    Float4 color;
    Float2 uv, uv_across, uv_down;
    Float2 pixel, resolution;
    Float3 position, normal, to_eye;
    Float3 emissive;
    Float metallic, roughness, occlusion, transmission;
    Float3 specular;
    Float shininess;
    Float facing;  // 1 on the front, and −1 on the back.
};

struct Varyings {
    Float4 slots[MAX_VARYINGS];
};

// One light, as it arrives: after distance, cone and shadow.
struct Beam {
    Float3 direction;  // To the light.
    Float3 color;      // Its illuminance over π: 1 makes a white, matt surface that faces it 1.
};

// The light from all around: ambient light plus any panorama.
struct Surroundings {
    Float3 diffuse;    // What a white, matt surface would give back.
    Float3 reflected;  // What a mirror of this roughness would.
};

struct Unlit {
    DEVICE void fragment(Fragment&) {}
    // A lit material's colour is emissive + ambient() + the sum of light() over all lights.
    DEVICE Float3 light(const Fragment&, Beam) { return splat(0); }
    DEVICE Float3 ambient(const Fragment& f, Surroundings) { return xyz(f.color); }
};

struct Lambert : Unlit {
    DEVICE Float3 light(const Fragment& f, Beam beam) {
        return xyz(f.color) * beam.color * max(fast_dot(f.normal, beam.direction), 0.0f);
    }
    DEVICE Float3 ambient(const Fragment& f, Surroundings s) {
        return xyz(f.color) * s.diffuse * f.occlusion;
    }
};

struct BlinnPhong : Lambert {
    DEVICE Float3 light(const Fragment& f, Beam beam) {
        const Float n_l = max(fast_dot(f.normal, beam.direction), 0.0f);
        if (!any(n_l > 0)) return splat(0);
        const Float3 half = beam.direction + f.to_eye;
        const Float n_h = fast_dot(f.normal, half) * fast_rsqrt(fast_dot(half, half, 1e-37f));
        const Float highlight = fast_pow(saturate(n_h), f.shininess);
        return mad(f.specular * mad(f.shininess, 0.125f, 1), highlight, xyz(f.color)) *
               (beam.color * n_l);
    }
};

// glTF 2.0, appendix B.
struct PBR : Unlit {
    static DEVICE Float schlick(Float cosine) {
        Float x = 1 - saturate(cosine);
        return x * x * (x * x) * x;
    }
    static DEVICE Float3 head_on(const Fragment& f) {
        return mix(splat(0.04f), xyz(f.color), f.metallic);
    }
    static DEVICE Float diffuse_share(const Fragment& f) {
        return (1 - f.metallic) * (1 - f.transmission);
    }

    DEVICE Float3 light(const Fragment& f, Beam beam) {
        const Float3 half = fast_normalize(beam.direction + f.to_eye);
        const Float n_l = max(fast_dot(f.normal, beam.direction), 0.0f);
        const Float n_v = fabsf(fast_dot(f.normal, f.to_eye));
        const Float n_h = fast_dot(f.normal, half);
        const Float grazing = schlick(fast_dot(f.to_eye, half));
        const Float alpha = max(f.roughness * f.roughness, 0.002f);
        const Float a2 = alpha * alpha;
        // The specification has 1 − (n·h)² here, which cancels badly on smooth surfaces.
        const Float3 off = cross(f.normal, half);
        Float spread = fast_dot(off, off, mad(a2 * n_h, n_h, 1e-12f));
        Float masking =
            (n_l + sqrtf(mad(n_l * n_l, 1 - a2, a2))) * (n_v + sqrtf(mad(n_v * n_v, 1 - a2, a2)));
        Float3 specular =
            mix(head_on(f), splat(1), grazing) * (a2 * fast_inverse(spread * spread * masking));
        return mad(xyz(f.color), diffuse_share(f) * 0.96f * (1 - grazing), specular) * beam.color *
               n_l;
    }

    DEVICE Float3 ambient(const Fragment& f, Surroundings s) {
        // How much is reflected over all directions, as head_on · scale + bias: Karis's fit (2014).
        Float r = f.roughness;
        Float n_v = saturate(fast_dot(f.normal, f.to_eye));
        Float a = mad(min((1 - r) * (1 - r), fast_pow(0.5f, 9.28f * n_v)), 1 - r,
                      mad(r, -0.0275f, 0.0425f));
        Float scale = mad(a, -1.04f, mad(r, -0.572f, 1.04f));
        Float bias = max(mad(a, 1.04f, mad(r, 0.022f, -0.04f)), 0.0f);
        Float3 diffuse = xyz(f.color) * (diffuse_share(f) * (1 - mad(0.04f, scale, bias)));
        return mad(diffuse, s.diffuse, mad(head_on(f), scale, splat(bias)) * s.reflected) *
               f.occlusion;
    }

    // What thin glass lets through from behind.
    static DEVICE Float3 transmitted(const Fragment& f) {
        Float unreflected = 0.96f * (1 - schlick(fabsf(fast_dot(f.normal, f.to_eye))));
        return xyz(f.color) * (f.transmission * (1 - f.metallic) * unreflected);
    }
};

#endif
