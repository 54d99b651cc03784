// Materials, textures, instances and lights. Python reads this: see common/layouts.cuh.
#pragma once

#include "layouts/geometry.cuh"

constexpr int UNLIT = 0;
constexpr int FLAT = 1;
constexpr int GOURAUD = 2;
constexpr int PHONG = 3;
constexpr int PROGRAM_LAMBERT = 0;
constexpr int PROGRAM_BLINNPHONG = 1;
constexpr int PROGRAM_PBR = 2;
constexpr int FIRST_USER_PROGRAM = 3;
constexpr int MAX_VARYINGS = 4;
constexpr int ALPHA_OPAQUE = 0;
constexpr int ALPHA_MASK = 1;
constexpr int ALPHA_DITHER = 2;
constexpr int ALPHA_BLEND = 3;
constexpr int BLEND_OVER = 0;
constexpr int BLEND_ADD = 1;
constexpr int BLEND_MULTIPLY = 2;
constexpr int BASE_MAP = 0;
constexpr int EMISSIVE_MAP = 1;
constexpr int NORMAL_MAP = 2;
constexpr int BUMP_MAP = 3;
constexpr int OCCLUSION_MAP = 4;
constexpr int METALLIC_ROUGHNESS_MAP = 5;
constexpr int TRANSMISSION_MAP = 6;
constexpr int TEXTURE_SLOTS = 7;
constexpr int REACH_ALL = 0;
constexpr int REACH_PBR = 1;
constexpr int REACH_METALS = 2;
constexpr int PANORAMA_SIDE = 129;
constexpr int PANORAMA_LEVELS = 6;
constexpr int WRAP_REPEAT = 0;
constexpr int WRAP_CLAMP = 1;
constexpr int WRAP_MIRROR = 2;
constexpr int FILTER_NEAREST = 0;
constexpr int FILTER_BILINEAR = 1;
constexpr int FILTER_TRILINEAR = 2;
constexpr int FILTER_ANISOTROPIC = 3;

struct Texture {
    const uint2* texels;  // Linear RGBA, 16 bits each.
    u32 level_start[32];
    int level_count;
    int width;
    int height;
    int wrap_u;
    int wrap_v;
    int filter;
    int uv_set;
    float transform[6];
};

struct alignas(16) Material {  // See gpupipe/scene/materials.py.
    float4 color;
    float3 specular;
    float shininess;
    int shading;
    int program;
    int alpha_mode;
    int blend;
    float3 emissive;
    float transmission;
    float4 wireframe;
    float metallic;
    float roughness;
    float wire_width;
    float alpha_cutoff;
    float normal_scale;
    float bump_height;
    float occlusion_strength;
    float ior;
    u8 is_pbr;
    u8 double_sided;
    u8 is_layered;
    u8 is_cutout;
    u8 blocks_light;
    const Texture* textures[7];  // Any may be null.
    const u8* uniforms;          // A user's shader, as its struct. Or null.
};

struct Instance {
    double transform[12];  // 3×4 by rows.
    u64 first_id;          // Its triangle t has the id first_id + t.
    u32 mesh;
    u32 material;
    u32 first_mark;  // Where its groups' marks start: see cull/cull.cu.
};

struct ShadowMap {
    const float* depths;  // One image for each face; 0 where nothing is.
    double3 eye;
    float3 axes[18];  // Right, down and ahead for each face.
    float focal;      // In texels.
    int size;
    int faces;
    u32 is_perspective;
};

struct alignas(16) WorldLight {  // See gpupipe/drawing/lighting.py.
    float4 cone;
    double3 place;
    const ShadowMap* shadow;  // Or null.
    float3 power;
    float is_point;  // 1 if `place` is a position, and 0 if it is the direction to the light.
    float per_range;
    u32 bounded;  // If not 0, this is no light: its range holds those of so many entries after it.
};

struct Panorama {
    const float4* reflections;
    float3 turn[3];
    float3 power;
    int reach;
};
