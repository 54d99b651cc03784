// A user's shader, with the functions of a built-in one. gpupipe/pipeline/resources/shaders.py
// lists a scene's own in USER_SHADERS, as X(number, type) for each.
#pragma once

#include "shading/materials.cuh"

#ifndef USER_SHADERS
#define USER_SHADERS(X)
constexpr bool HAS_USER_SHADERS = false;
#else
constexpr bool HAS_USER_SHADERS = true;
#endif

template <class Shader>
struct UserShader {
    Shader shader;
    const Varyings& varyings;

    DEVICE typename Shader::Fragment with_varyings(const Fragment& f) const {
        typename Shader::Fragment own = {f};
        own.load(varyings.slots);
        return own;
    }
    DEVICE void fragment(Fragment& f) {
        typename Shader::Fragment own = with_varyings(f);
        shader.fragment(own);
        const Fragment& changed = own;  // In `own`, a varying may hide a field.
        f.color = changed.color;
        f.normal = fast_normalize(changed.normal);
        f.emissive = changed.emissive;
        f.metallic = saturate(changed.metallic);
        f.roughness = saturate(changed.roughness);
        f.occlusion = changed.occlusion;
        f.transmission = saturate(changed.transmission);
        f.specular = changed.specular;
        f.shininess = changed.shininess;
    }
    DEVICE float3 light(const Fragment& f, Beam beam) {
        return shader.light(with_varyings(f), beam);
    }
    DEVICE float3 ambient(const Fragment& f, Surroundings s) {
        return shader.ambient(with_varyings(f), s);
    }
};
