// From a material and its textures to a Fragment. gpupipe/reference/maps.py is the twin.
//
// A `Point` is a point on a triangle: the rasterizer's Surface, or the ray tracer's Hit. It gives
// its vertices(), weights, edge(1) and edge(2), world_direction(v) and coordinates(uvs).
#ifndef SHADING_MAPS
#define SHADING_MAPS

#include "shaders/users.cuh"
#include "shading/bumps.cuh"

struct Coordinates {
    AtCorners<Float2> corners;
    Float2 uv, across, down;  // Here, and how far it moves to the next pixel and to the one below.
};

DEVICE void apply_material(const Material& material, Fragment& f) {
    f.color = material.color;
    f.specular = material.specular;
    f.shininess = material.shininess;
    f.occlusion = 1;
    if (!FULL_SHADING) return;
    f.emissive = material.emissive;
    f.metallic = material.metallic;
    f.roughness = material.roughness;
    f.transmission = material.transmission;
}

template <class Point>
DEVICE Tangents find_tangents(const Point& point, const Geometry& geometry, int slot,
                              const Texture& texture, const Coordinates& at, Float3 normal) {
    if (slot != NORMAL_MAP || !geometry.tangents)
        return tangents_of(texture, at.corners, point.edge(1), point.edge(2));
    const Float4 given = fetch(geometry.tangents, point.vertices()).at(point.weights);
    const Float3 along_u = point.world_direction(xyz(given));
    const float mirror = point.is_mirrored() ? -1 : 1;
    return {along_u, cross(along_u, normal) * (given.w * mirror * point.outside)};
}

template <class Point>
DEVICE void apply_maps(const Point& point, const Geometry& geometry, const Material& material,
                       bool is_lit, Fragment& f) {
    Coordinates at;
    int uv_set = -1;
    if (HAS_USER_SHADERS && material.uniforms && geometry.uvs) {
        uv_set = 0;
        at = point.coordinates(geometry.uvs);
        f.uv = at.uv;
        f.uv_across = at.across;
        f.uv_down = at.down;
    }
    NO_UNROLL for (int slot = 0; slot < (FULL_SHADING && is_lit ? TEXTURE_SLOTS : 1); slot++) {
        if (!material.textures[slot]) continue;
        const Texture* texture = in_global(material.textures[slot]);
        if (uv_set != texture->uv_set) {
            uv_set = texture->uv_set;
            at = point.coordinates(uv_set ? geometry.uvs2 : geometry.uvs);
        }
        // A bump map is read three times: a texel further along u, along v, and where it is.
        const bool is_bump_map = SPECIAL_EFFECTS && slot == BUMP_MAP;
        const float2 size = {float(texture->width), float(texture->height)};
        Float2 beside = {0, 0};
        Float4 texel;
        NO_UNROLL for (int k = is_bump_map ? 2 : 0; k >= 0; k--) {
            const float2 shift = {k == 2 ? 1 / size.x : 0, k == 1 ? 1 / size.y : 0};
            texel = sample<SPECIAL_EFFECTS>(texture, at.uv, at.across, at.down, shift);
            if (k == 2) beside.x = texel.x;
            if (k == 1) beside.y = texel.x;
        }
        if (slot == BASE_MAP) {
            f.color = f.color * texel;
        } else if (slot == EMISSIVE_MAP) {
            f.emissive = f.emissive * xyz(texel);
        } else if (slot == TRANSMISSION_MAP) {
            f.transmission = f.transmission * texel.x;
        } else if (slot == OCCLUSION_MAP) {
            f.occlusion = mix(1.0f, texel.x, material.occlusion_strength);
        } else if (slot == METALLIC_ROUGHNESS_MAP) {
            f.roughness = f.roughness * texel.y;
            f.metallic = f.metallic * texel.z;
        } else {
            const Tangents tangents = find_tangents(point, geometry, slot, *texture, at, f.normal);
            const Float2 rise = (beside - Float2{texel.x, texel.x}) * size;
            if (is_bump_map)
                f.normal = tilt_by_bumps(f.normal, tangents,
                                         rise * (material.bump_height * point.outside));
            else
                f.normal = tilt_by_normal_map(f.normal, tangents, xyz(texel),
                                              material.normal_scale * point.outside);
        }
    }
    if (geometry.colors)
        f.color = f.color * fetch(geometry.colors, point.vertices()).at(point.weights);
}

DEVICE Varyings varyings_at(const Geometry& geometry, const AtCorners<UInt>& vertices,
                            Float3 weights) {
    Varyings varyings = {};
    UNROLL for (int k = 0; HAS_USER_SHADERS && k < MAX_VARYINGS; k++) {
        if (k >= geometry.varying_count) continue;
        const float4* values = geometry.varyings + k * u64(geometry.varying_stride);
        varyings.slots[k] = fetch(values, vertices).at(weights);
    }
    return varyings;
}

#endif
