// The Blend stage: composites each pixel front to back, and encodes it.
// gpupipe/reference/blend.py is the twin.
#pragma once

#include "fragment/lanes.cuh"

// Porter and Duff's "over", for premultiplied colours.
DEVICE float4 over(float4 front, float4 back) { return front + back * (1 - front.w); }

DEVICE u32 to_byte(float x) { return u32(int(mad(x, 255, 0.5f))); }

DEVICE u32 encode_srgb(float linear) {
    float x = clamp(linear, 0.0f, 1.0f);
    float curved = mad(fast_pow(max(x, 0.003f), 1 / 2.4f), 1.055f, -0.055f);
    return to_byte(x <= 0.0031308f ? x * 12.92f : curved);
}

// To sRGB bytes with straight alpha.
DEVICE u32 encode(float4 color) {
    float3 straight = xyz(color) * (1 / max(color.w, 1e-30f));
    return encode_srgb(straight.x) | encode_srgb(straight.y) << 8 | encode_srgb(straight.z) << 16 |
           to_byte(min(color.w, 1.0f)) << 24;
}

// Finishes the run of pixels that starts at (x, y), given the colours of its opaque surfaces, and
// returns how many of them show something. As the last to read the keys, it also empties them for
// the next frame, which saves a pass over the buffer.
DEVICE u32 blend_run(const Pipeline& p, int x, int y, Lanes4& color) {
    const u64 pixel = y * p.pitch + x, output = y * p.width + x;
    const int count = min(p.width - x, LANES);
    if (LAYERS) {
        for (int i = 0; i < count; i++) {
            float4 front = {0, 0, 0, 0};
            for (u32 k = p.first_layer[pixel + i]; k != NO_LAYER; k = p.layers[k].next) {
                front = over(front, p.layer_colors[k]);
            }
            color.set(i, over(front, color[i]));
            p.first_layer[pixel + i] = NO_LAYER;
        }
    }
    u64* keys = p.keys + pixel;
    const float4 background = p.background;
    u32 covered = 0;
    FOR_LANES (i) {
        keys[i] = EMPTY_KEY;
        covered += color.w[i] > 0;
    }
    if (float4* linear = p.view->linear) {
        for (int i = 0; i < count; i++) linear[output + i] = over(color[i], background);
    }
    if (u32* image = p.view->color) {
        u32 bytes[LANES];
        const u32 background_bytes = p.background_bytes;
        FOR_LANES (i) bytes[i] = background_bytes;
        if (covered) {
            FOR_LANES (i) {
                u32 encoded = encode(over(color[i], background));
                bytes[i] = color.w[i] > 0 ? encoded : background_bytes;
            }
        }
        FOR_LANES (i) {
            if (i < count) image[output + i] = bytes[i];
        }
    }
    return covered;
}

// surface(x, y, color) gives the colours of a run's opaque surfaces.
template <class Source>
DEVICE void blend_image(const Pipeline& p, Source surface) {
    u32 covered = 0;
    for_each_run(p, [&](int x, int y) {
        Lanes4 color;
        surface(x, y, color);
        covered += blend_run(p, x, y, color);
    });
    covered = warp_sum(covered);
    if (lane_index() == 0 && covered) atomicAdd(&p.totals->covered_pixels, u64(covered));
}
