// Sampling a texture. An alpha mask decides what is drawn, so this is exact arithmetic throughout.
// gpupipe/reference/texture.py is the twin.
#ifndef SHADING_TEXTURE
#define SHADING_TEXTURE

#include "common/layouts.cuh"

// The texture's own transform of a step in uv.
DEVICE Float2 turned(const Texture& texture, Float2 v) {
    const float* m = texture.transform;
    return {m[0] * v.x + m[1] * v.y, m[3] * v.x + m[4] * v.y};
}

// Where to read for one pixel. A surface seen at a slant needs several taps along a line.
struct Lookup {
    Float2 center, line;
    Float level, taps;
};

// `across` and `down` are how far uv moves from this pixel to its neighbours.
DEVICE Lookup plan_lookup(const Texture& texture, Float2 uv, Float2 across, Float2 down,
                          bool is_anisotropic) {
    constexpr float MAX_TAPS = 16;
    const Float2 center = turned(texture, uv) + float2{texture.transform[2], texture.transform[5]};
    across = turned(texture, across);
    down = turned(texture, down);
    const float2 size = {float(texture.width), float(texture.height)};
    auto squared_texels = [&](Float2 v) { return clamp(dot(v * size, v * size), 1.0f, 1e12f); };
    const Float a = squared_texels(across);
    const Float b = squared_texels(down);
    Float squared = max(a, b);
    Float taps = 1;
    if (is_anisotropic) {
        taps = min(floorf(sqrtf(squared / min(a, b)) + 0.5f), MAX_TAPS);
        squared = squared / (taps * taps);
    }
    // A float's bits, read as an integer, are its log2 to within 0.09, and need no library.
    const Float level = Float(Int(__float_as_uint(squared) - 0x3F800000)) * (0.5f / (1 << 23));
    const Float2 line = select(taps > 1, select(a > b, across, down), Float2{0, 0});
    return {center, line, clamp(level, 0, texture.level_count - 1.0f), taps};
}

// Brings a coordinate into 0 to 1.
DEVICE Float wrap_coordinate(Float u, int wrap) {
    if (wrap == WRAP_REPEAT) u = fract(u);
    if (wrap == WRAP_MIRROR) {
        const Float twice = u - 2 * floorf(u * 0.5f);
        u = min(twice, 2 - twice);
    }
    return clamp(u, 0.0f, 1.0f);
}

// The two rows or columns of texels around a coordinate, and where it lies between them.
struct Straddle {
    Int first, second;
    Float within;
};

DEVICE Straddle straddle(Float u, Int size, int wrap, float is_smooth) {
    const Float x = u * Float(size) - 0.5f * is_smooth;
    const Float whole = floorf(x);
    const Int last = size - 1;
    const int repeats = -int(wrap == WRAP_REPEAT);  // It reaches one past each side.
    return {select(whole < 0, last & repeats, min(Int(whole), last)),
            select(Int(whole) >= last, last & ~repeats, Int(whole) + 1), (x - whole) * is_smooth};
}

DEVICE Float4 unpacked(UInt2 bits) {
    return {float_of_u16(bits.x & 0xFFFF), float_of_u16(bits.x >> 16),
            float_of_u16(bits.y & 0xFFFF), float_of_u16(bits.y >> 16)};
}

DEVICE Float4 sample_level(const Texture& texture, Int level, Float2 uv) {
    const float is_smooth = texture.filter != FILTER_NEAREST;
    const Int width = max(Int(texture.width) >> level, 1);
    const Int height = max(Int(texture.height) >> level, 1);
    const Straddle x = straddle(uv.x, width, texture.wrap_u, is_smooth);
    const Straddle y = straddle(uv.y, height, texture.wrap_v, is_smooth);
    const UInt start = look_up(texture.level_start, level);
    auto along_row = [&](Int row) {
        const UInt first = start + UInt(row * width);
        UInt2 left, right;
        gather_two(texture.texels, first + UInt(x.first), first + UInt(x.second), left, right);
        return mix(unpacked(left), unpacked(right), x.within);
    };
    return mix(along_row(y.first), along_row(y.second), y.within);
}

// Trilinear filtering (Williams, 1983) at each tap. `shift` is added after the transform.
template <bool MAY_BE_ANISOTROPIC = true>
DEVICE Float4 sample(const Texture* image, Float2 uv, Float2 across = {0, 0}, Float2 down = {0, 0},
                     float2 shift = {0, 0}) {
    const Texture& texture = *in_global(image);
    const bool is_anisotropic = MAY_BE_ANISOTROPIC && texture.filter == FILTER_ANISOTROPIC;
    const Lookup lookup = plan_lookup(texture, uv, across, down, is_anisotropic);
    const Float between = fract(lookup.level);
    const int levels = any(between > 0) ? 2 : 1;
    Float4 sum = {0, 0, 0, 0};
    NO_UNROLL for (int tap = 0; tap == 0 || (is_anisotropic && any(tap < lookup.taps)); tap++) {
        Float2 at = lookup.center + shift;
        if (is_anisotropic) at = at + lookup.line * ((tap + 0.5f) / lookup.taps - 0.5f);
        at = {wrap_coordinate(at.x, texture.wrap_u), wrap_coordinate(at.y, texture.wrap_v)};
        Float4 color = {0, 0, 0, 0};
        NO_UNROLL for (int k = 0; k < levels; k++) {
            const Int level = min(Int(lookup.level) + k, texture.level_count - 1);
            color = mix(color, sample_level(texture, level, at), select(k == 0, Float(1), between));
        }
        sum = sum + color * select(tap < lookup.taps, 1.0f, 0.0f);
    }
    return sum * (1 / (65535.0f * lookup.taps));
}

#endif
