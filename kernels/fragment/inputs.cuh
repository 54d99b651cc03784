// A Fragment (shaders/interface.cuh) for each lane, and the calling of a material's shader on them.
#pragma once

#include "fragment/surface.cuh"
#include "shaders/interface.cuh"

#ifndef USER_SHADERS  // X(number, type) for each.
#define USER_SHADERS(X)
constexpr bool HAS_USER_SHADERS = false;
#else
constexpr bool HAS_USER_SHADERS = true;
#endif

struct Inputs {
    Lanes3 position;  // Relative to the eye, which keeps it precise.
    Lanes3 normal, to_eye;
    Lanes4 color;
    // Only RICH shading uses the rest.
    Lanes3 emissive;
    float metallic[LANES], roughness[LANES], occlusion[LANES], transmission[LANES];
    Lanes3 specular;
    float shininess[LANES];
    Lanes2 uv, uv_across, uv_down;
    Lanes4 varyings[MAX_VARYINGS];

    DEVICE void start(const Placed& placed, const Material& stored, const Surface& surface) {
        const Material material = stored;
        FOR_SOME_LANES(i, surface.count) {
            color.set(i, material.color);
            if (!RICH) continue;
            emissive.set(i, material.emissive), occlusion[i] = 1,
                                                transmission[i] = material.transmission;
            metallic[i] = material.metallic, roughness[i] = material.roughness;
            if (!HAS_USER_SHADERS) continue;
            specular.set(i, material.specular), shininess[i] = material.shininess;
            uv.set(i, {0, 0}), uv_across.set(i, {0, 0}), uv_down.set(i, {0, 0});
        }
        const Geometry& geometry = placed.geometry;
        UNROLL for (int k = 0; HAS_USER_SHADERS && k < MAX_VARYINGS; k++) {
            if (k >= geometry.varying_count) continue;
            Lanes4 corners[3];
            surface.gather(geometry.varyings + k * u64(geometry.varying_stride), corners);
            FOR_SOME_LANES(i, surface.count) {
                varyings[k].set(i, interpolate(surface.weights[i], corners[0][i], corners[1][i],
                                               corners[2][i]));
            }
        }
    }

    // Moves each lane to the point of its triangle that has the weights `at`.
    DEVICE void locate(const View& view, const Placed& placed, const Surface& surface,
                       const Lanes3& at, bool is_flat) {
        surface.normals_at(placed, at, is_flat, normal);
        const ToWorld to_world(view);
        const bool is_perspective = view.is_perspective;
        const float3 back = view.back;
        FOR_SOME_LANES(i, surface.count) {
            // Near the eye, a huge triangle's corners all but cancel, so the rounding must match.
            float3 point = to_world(
                interpolate(at[i], surface.clip[0][i], surface.clip[1][i], surface.clip[2][i]));
            position.set(i, point),
                to_eye.set(i, select(is_perspective, fast_normalize(point * -1), back));
        }
    }
};

// Runs a shader's functions over the lanes.
template <class Shader>
struct ShaderCall {
    Shader shader;
    Inputs& inputs;
    const Surface& surface;
    float3 eye, specular;
    float shininess;
    float2 resolution;

    DEVICE typename Shader::Fragment get(int i) const {
        typename Shader::Fragment f = {};
        f.normal = inputs.normal[i], f.to_eye = inputs.to_eye[i], f.color = inputs.color[i];
        f.occlusion = 1, f.specular = specular, f.shininess = shininess;
        if (RICH) {
            f.emissive = inputs.emissive[i], f.occlusion = inputs.occlusion[i],
            f.transmission = inputs.transmission[i];
            f.metallic = inputs.metallic[i], f.roughness = inputs.roughness[i];
        }
        if (HAS_USER_SHADERS) {
            f.position = inputs.position[i] + eye, f.specular = inputs.specular[i],
            f.shininess = inputs.shininess[i];
            f.uv = inputs.uv[i], f.uv_across = inputs.uv_across[i], f.uv_down = inputs.uv_down[i];
            f.pixel = surface.subpixel[i] * (1.0f / (1 << SUBPIXEL_BITS)),
            f.resolution = resolution, f.facing = surface.facing[i];
            f.load([&](int k) { return inputs.varyings[k][i]; });
        }
        return f;
    }

    DEVICE void fragment() {
        FOR_SOME_LANES(i, surface.count) {
            typename Shader::Fragment f = get(i);
            shader.fragment(f);
            inputs.normal.set(i, fast_normalize(f.normal)), inputs.color.set(i, f.color),
                inputs.emissive.set(i, f.emissive);
            inputs.metallic[i] = saturate(f.metallic), inputs.roughness[i] = saturate(f.roughness);
            inputs.occlusion[i] = f.occlusion, inputs.transmission[i] = saturate(f.transmission);
            inputs.specular.set(i, f.specular), inputs.shininess[i] = f.shininess;
        }
    }
    DEVICE void ambient(const Lanes3& diffuse, const Lanes3& reflected, Lanes3& total) {
        FOR_SOME_LANES(i, surface.count)
            total.set(i, shader.ambient(get(i), Surroundings{diffuse[i], reflected[i]}));
    }
    DEVICE void light(const Lanes3& direction, const float* share, float3 color, Lanes3& total) {
        FOR_SOME_LANES(i, surface.count)
            total.set(i, total[i] + shader.light(get(i), Beam{direction[i], color * share[i]}));
    }
};

// Picks the material's shader. It is the same in every lane, so the choice costs almost nothing.
struct Shaders {
    const Pipeline& p;
    const Material& material;
    Inputs& inputs;
    const Surface& surface;

    template <class Shader>
    DEVICE ShaderCall<Shader> with(Shader shader) const {
        return {shader,
                inputs,
                surface,
                to_float(p.view->eye),
                material.specular,
                material.shininess,
                {float(p.width), float(p.height)}};
    }
    template <class Visit>
    DEVICE void operator()(Visit visit) const {
#define CALL_USERS(number, Shader)                       \
    if (material.program == FIRST_USER_PROGRAM + number) \
        return visit(with(*reinterpret_cast<const Shader*>(material.uniforms)));
        USER_SHADERS(CALL_USERS)
#undef CALL_USERS
        if (RICH && material.program == PROGRAM_PBR) return visit(with(PBR{}));
        // Lambert is Blinn-Phong with no highlight, and a GPU would spend more on choosing.
        if (LANES == 1 || material.program == PROGRAM_BLINNPHONG) return visit(with(BlinnPhong{}));
        visit(with(Lambert{}));
    }
};
