// From linear light to sRGB bytes.
#ifndef BLEND_ENCODE
#define BLEND_ENCODE

#include "common/vector.cuh"

// Khronos PBR Neutral: colours under 0.8 keep their hue and strength, and brighter ones roll off.
DEVICE Float3 tone_map(Float3 color) {
    constexpr float START = 0.76f;
    constexpr float ROOM = 1 - START;
    const Float least = smallest(color);
    color = color - splat(select(least < 0.08f, least - 6.25f * least * least, 0.04f));
    const Float peak = max(largest(color), START);
    const Float new_peak = 1 - ROOM * ROOM * fast_inverse(peak + ROOM - START);
    return mix(color * (new_peak * fast_inverse(peak)), splat(new_peak),
               1 - fast_inverse(mad(0.15f, peak - new_peak, 1)));
}

DEVICE UInt to_byte(Float x) { return UInt(__float2int_rn(x)); }

// sRGB is a straight line, up to where that meets its curve.
DEVICE UInt encode_srgb(Float x) {
    return to_byte(min(x * (255 * 12.92f), srgb_curve(max(x, 0.0031308f))));
}

DEVICE UInt encode_color(Float3 color) {
    return encode_srgb(saturate(color.x)) | encode_srgb(saturate(color.y)) << 8 |
           encode_srgb(saturate(color.z)) << 16;
}

// A premultiplied colour, as bytes with straight alpha.
DEVICE UInt encode(Float4 color) {
    const Float3 straight = xyz(color) * fast_inverse(max(color.w, 1e-30f));
    return encode_color(straight) | to_byte(saturate(color.w) * 255) << 24;
}

#endif
