// The Blend stage: composites each pixel front to back, and encodes it.
// gpupipe/reference/blend.py is the twin.
#pragma once

#include "fragment/runs.cuh"

// Porter and Duff's "over", for premultiplied colours.
DEVICE float4 over(float4 front, float4 back) {
    return extend(mad(xyz(back), 1 - front.w, xyz(front)), mad(back.w, 1 - front.w, front.w));
}

// Adding 2^23 leaves a float's nearest whole number in its low bits.
DEVICE u32 to_byte(float x) { return __float_as_uint(x + 8388608.0f) & 255; }

DEVICE u32 encode_srgb(float x) {
    float curved = mad(fast_pow(x, 1 / 2.4f), 255 * 1.055f, 255 * -0.055f);
    return to_byte(x <= 0.0031308f ? x * (255 * 12.92f) : curved);
}

// To sRGB bytes with straight alpha.
DEVICE u32 encode(float4 color) {
    float3 straight = xyz(color) * fast_inverse(max(color.w, 1e-30f));
    return encode_srgb(saturate(straight.x)) | encode_srgb(saturate(straight.y)) << 8 |
           encode_srgb(saturate(straight.z)) << 16 | to_byte(saturate(color.w) * 255) << 24;
}

// Finishes a run of pixels, given the colours of its opaque surfaces, and returns how many of them
// show something. As the last to read the keys, it also empties them for the next frame, which
// saves a pass over the buffer.
DEVICE u32 blend_run(const Pipeline& p, Run run, Lanes4& color) {
    if (LAYERS) {
        run.for_each_pixel([&](Pixel at) {
            float4 front = {0, 0, 0, 0};
            for (u32 k = p.first_layer[at.index]; k != NO_LAYER; k = p.layers[k].next) {
                front = over(front, p.layer_colors[k]);
            }
            color.set(at.lane, over(front, color[at.lane]));
            p.first_layer[at.index] = NO_LAYER;
        });
    }
    u64* keys = p.keys;
    run.for_each_pixel([&](Pixel at) { keys[at.index] = EMPTY_KEY; });
    const float4 background = p.background;
    const u32 background_bytes = p.background_bytes;
    u32 covered = 0, bytes[LANES];
    Lanes4 linear;
    FOR_LANES(i) {
        covered += color.w[i] > 0;
        linear.set(i, over(color[i], background)), bytes[i] = background_bytes;
    }
    run.store(p.view->linear, linear);
    if (covered && p.view->color) {
        FOR_LANES(i) {
            u32 encoded = encode(linear[i]);
            bytes[i] = color.w[i] > 0 ? encoded : background_bytes;
        }
    }
    run.store(p.view->color, bytes);
    return covered;
}

// surface(run, color) gives the colours of a run's opaque surfaces.
template <class Source>
DEVICE void blend_image(const Pipeline& p, Source surface) {
    u32 covered = 0;
    for_each_run(p, [&](Run run) {
        Lanes4 color;
        surface(run, color);
        covered += blend_run(p, run, color);
    });
    covered = warp_sum(covered);
    if (lane_index() == 0 && covered) atomicAdd(&p.totals->covered_pixels, u64(covered));
}
