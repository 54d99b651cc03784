// Sampling a texture. An alpha mask decides what is drawn, so this is exact arithmetic throughout.
// gpupipe/reference/texture.py is the twin.
#pragma once

#include "common/layouts.cuh"

// Brings a coordinate into 0 to 1.
DEVICE float wrap_coordinate(float u, int wrap) {
    float repeated = u - floorf(u), twice = u - 2 * floorf(u * 0.5f);
    float mirrored = twice > 1 ? 2 - twice : twice;
    return clamp(wrap == WRAP_REPEAT ? repeated : wrap == WRAP_MIRROR ? mirrored : u, 0.0f, 1.0f);
}

// Filtering reaches at most one texel past each side.
DEVICE int wrap_texel(int i, int size, int wrap) {
    int repeated = i < 0 ? size - 1 : i >= size ? 0 : i;
    return wrap == WRAP_REPEAT ? repeated : min(max(i, 0), size - 1);
}

DEVICE float4 mix(float4 a, float4 b, float t) { return a + (b - a) * t; }

DEVICE float4 sample_level(const Texture& texture, int level, float2 uv) {
    int width = max(texture.width >> level, 1), height = max(texture.height >> level, 1);
    const u64* texels = texture.texels + texture.level_start[level];
    auto texel = [&](int x, int y) {
        u64 t = texels[wrap_texel(y, height, texture.wrap_v) * width +
                       wrap_texel(x, width, texture.wrap_u)];
        u32 low = u32(t), high = u32(t >> 32);
        return float4{float(int(low & 0xFFFF)), float(int(low >> 16)), float(int(high & 0xFFFF)),
                      float(int(high >> 16))};
    };
    float x = uv.x * width, y = uv.y * height;
    if (texture.filter == FILTER_NEAREST)
        return texel(min(int(x), width - 1), min(int(y), height - 1));
    x -= 0.5f, y -= 0.5f;
    int left = int(floorf(x)), top = int(floorf(y));
    return mix(mix(texel(left, top), texel(left + 1, top), x - left),
               mix(texel(left, top + 1), texel(left + 1, top + 1), x - left), y - top);
}

// `across` and `down` are how far uv moves from this pixel to its neighbours.
DEVICE float4 sample(const Texture& texture, float2 uv, float2 across, float2 down) {
    uv = {wrap_coordinate(uv.x, texture.wrap_u), wrap_coordinate(uv.y, texture.wrap_v)};
    float2 size = {float(texture.width), float(texture.height)};
    across = across * size, down = down * size;
    // A float's bits, read as an integer, are its log2 to within 0.09, and need no library.
    float squared =
        max(clamp(dot(across, across), 1.0f, 1e12f), clamp(dot(down, down), 1.0f, 1e12f));
    float level = float(int(__float_as_uint(squared) - 0x3F800000)) * (0.5f / (1 << 23));
    level = min(level, texture.level_count - 1.0f);
    float4 color = sample_level(texture, int(level), uv);
    if (level > floorf(level)) {
        color = mix(color, sample_level(texture, int(level) + 1, uv), level - floorf(level));
    }
    return color * (1.0f / 65535);
}
