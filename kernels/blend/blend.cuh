// The Blend stage: composites each sample front to back, averages the samples, puts the background
// behind them, and encodes. gpupipe/reference/blend.py is the twin.
//
//   this file    the arithmetic
//   sort.cu      first: puts each sample's see-through layers in order, and adds them up
//   blend.cu     the launch, with a thread per pixel, by itself or with Fragment inside it
//   encode.cuh   tone mapping and sRGB
#ifndef BLEND_BLEND
#define BLEND_BLEND

#include "blend/encode.cuh"
#include "common/layouts.cuh"

// Something that is seen in front of something else: the result is light + through × that. A layer
// is one, and so is a stack of layers, and so is a whole pixel before its background.
struct Veil {
    Float3 light, through;

    // Porter and Duff's "over" (1984), with an alpha for each colour.
    DEVICE Veil over(const Veil& behind) const {
        return {mad(through, behind.light, light), through * behind.through};
    }
    // Adds a share of another: a pixel is the mean of its samples.
    DEVICE void add(const Veil& other, Float share) {
        light = mad(other.light, share, light);
        through = mad(other.through, share, through);
    }
};

// Light that only adds, such as a glint on glass, hides nothing. Alpha must still make room for it,
// or a clear background would lose it.
DEVICE Float alpha_of(const BlendPass& pass, const Veil& pixel) {
    if (!LAYERS) return 1 - pixel.through.x;
    const Float hidden = 1 - (pixel.through.x + pixel.through.y + pixel.through.z) / 3;
    return saturate(max(hidden, float(pass.has_glints) * largest(pixel.light)));
}

struct Finished {
    Float4 linear;
    UInt bytes;
    Mask is_covered;
};

// `output` is the pixel's place in an image.
DEVICE Finished finish_pixel(const BlendPass& pass, Veil pixel, UInt output) {
    Float4 behind = pass.background;
    UInt background_bytes = pass.background_bytes;
    if (FULL_SHADING && pass.background_image) {
        behind = gather(pass.background_image, output);
        background_bytes = gather(pass.background_byte_image, output);
    }
    const Float alpha = alpha_of(pass, pixel);
    auto over_background = [&](Float3 light) {
        return extend(mad(pixel.through, xyz(behind), light), mad(1 - alpha, behind.w, alpha));
    };
    const Float4 linear = over_background(pixel.light);
    if (!any(alpha > 0)) return {linear, background_bytes, false};
    UInt bytes;
    if (FULL_SHADING && pass.tone_mapping) {  // The background is left as it is.
        const Float3 straight = pixel.light * fast_inverse(max(alpha, 1e-30f));
        bytes = encode(over_background(tone_map(straight) * alpha));
    } else if (LAYERS || MULTISAMPLE) {
        bytes = encode(linear);
    } else {  // A pixel is then all surface or all background.
        bytes = encode_color(pixel.light) | 0xFF000000;
    }
    return {linear, select(alpha > 0, bytes, background_bytes), alpha > 0};
}

#endif
