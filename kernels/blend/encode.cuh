// From linear light to sRGB bytes.
#pragma once

#include "common/vector.cuh"

// Khronos PBR Neutral: colours under 0.8 keep their hue and strength, and brighter ones roll off.
DEVICE float3 tone_map(float3 color) {
    constexpr float START = 0.76f, ROOM = 1 - START;
    float least = min(color.x, min(color.y, color.z));
    color = color - splat(least < 0.08f ? least - 6.25f * least * least : 0.04f);
    float peak = max(largest(color), START),
          new_peak = 1 - ROOM * ROOM * fast_inverse(peak + ROOM - START);
    return mix(color * (new_peak * fast_inverse(peak)), splat(new_peak),
               1 - fast_inverse(mad(0.15f, peak - new_peak, 1)));
}

// Adding 2^23 leaves a float's nearest whole number in its low bits.
DEVICE u32 to_byte(float x) { return __float_as_uint(x + 8388608.0f) & 255; }

DEVICE u32 encode_srgb(float x) {
    float curved = mad(fast_pow(x, 1 / 2.4f), 255 * 1.055f, 255 * -0.055f);
    return to_byte(x <= 0.0031308f ? x * (255 * 12.92f) : curved);
}

// A premultiplied colour, as bytes with straight alpha.
DEVICE u32 encode(float4 color) {
    float3 straight = xyz(color) * fast_inverse(max(color.w, 1e-30f));
    return encode_srgb(saturate(straight.x)) | encode_srgb(saturate(straight.y)) << 8 |
           encode_srgb(saturate(straight.z)) << 16 | to_byte(saturate(color.w) * 255) << 24;
}
