// The steps of sampling a texture. An alpha mask decides what is drawn, so this is exact arithmetic
// throughout. gpupipe/reference/texture.py is the twin.
#pragma once

#include "common/layouts.cuh"

constexpr float MAX_TAPS = 16;

// Where to read for one pixel. A surface seen at a slant needs several taps along a line.
struct Lookup {
    float2 center, line;
    float level;
    int taps;
};

// `across` and `down` are how far uv moves from this pixel to its neighbours.
template <bool MAY_BE_ANISOTROPIC = true>
DEVICE Lookup plan_lookup(const Texture& texture, float2 uv, float2 across, float2 down) {
    const float* m = texture.transform;
    auto turn = [&](float2 v) { return float2{m[0] * v.x + m[1] * v.y, m[3] * v.x + m[4] * v.y}; };
    uv = turn(uv) + float2{m[2], m[5]}, across = turn(across), down = turn(down);
    float2 size = {float(texture.width), float(texture.height)};
    auto squared_texels = [&](float2 v) { return clamp(dot(v * size, v * size), 1.0f, 1e12f); };
    float a = squared_texels(across), b = squared_texels(down), longer = max(a, b);
    float most = texture.filter == FILTER_ANISOTROPIC ? MAX_TAPS : 1;
    float taps = MAY_BE_ANISOTROPIC ? min(floorf(sqrtf(longer / min(a, b)) + 0.5f), most) : 1;
    // A float's bits, read as an integer, are its log2 to within 0.09, and need no library.
    float level =
        float(int(__float_as_uint(longer / (taps * taps)) - 0x3F800000)) * (0.5f / (1 << 23));
    float2 line = {select(a > b, across.x, down.x), select(a > b, across.y, down.y)};
    return {uv,
            {select(taps > 1, line.x, 0), select(taps > 1, line.y, 0)},
            clamp(level, 0, texture.level_count - 1.0f),
            int(taps)};
}

// Brings a coordinate into 0 to 1.
DEVICE float wrap_coordinate(float u, int wrap) {
    float repeated = u - floorf(u), twice = u - 2 * floorf(u * 0.5f);
    return clamp(select(wrap == WRAP_REPEAT, repeated,
                        select(wrap == WRAP_MIRROR, min(twice, 2 - twice), u)),
                 0.0f, 1.0f);
}

DEVICE float2 tap_place(const Texture& texture, const Lookup& lookup, int tap) {
    float2 uv = lookup.center + lookup.line * ((tap + 0.5f) / lookup.taps - 0.5f);
    return {wrap_coordinate(uv.x, texture.wrap_u), wrap_coordinate(uv.y, texture.wrap_v)};
}

DEVICE float tap_weight(const Lookup& lookup) { return 1 / (65535.0f * lookup.taps); }

// The four texels around a place: two rows' starts, two columns, and where it lies between them.
struct Footprint {
    int upper, lower, left, right;
    float2 within;
};

DEVICE Footprint footprint(const Texture& texture, int level, float2 uv) {
    const float is_smooth = texture.filter != FILTER_NEAREST;
    auto along = [&](float u, int size, int wrap, int& first, int& second) {
        float x = u * size - 0.5f * is_smooth, whole = floorf(x);
        int last = size - 1, repeats = -int(wrap == WRAP_REPEAT);  // It reaches one past each side.
        first = whole < 0 ? last & repeats : min(int(whole), last);
        second = int(whole) >= last ? last & ~repeats : int(whole) + 1;
        return (x - whole) * is_smooth;
    };
    Footprint f;
    int width = max(texture.width >> level, 1), height = max(texture.height >> level, 1);
    f.within = {along(uv.x, width, texture.wrap_u, f.left, f.right),
                along(uv.y, height, texture.wrap_v, f.upper, f.lower)};
    f.upper *= width, f.lower *= width;
    return f;
}

DEVICE float4 unpack(u64 texel) {
    u32 low = u32(texel), high = u32(texel >> 32);
    return {float_of_u16(low & 0xFFFF), float_of_u16(low >> 16), float_of_u16(high & 0xFFFF),
            float_of_u16(high >> 16)};
}

DEVICE float4 mix_texels(u64 a, u64 b, u64 c, u64 d, float2 within) {
    return mix(mix(unpack(a), unpack(b), within.x), mix(unpack(c), unpack(d), within.x), within.y);
}
