// The Blend stage's launches, with a thread per pixel. blend.cuh has the overview.
#include "blend/blend.cuh"
#include "common/stamps.cuh"
#include "fragment/by_id.cuh"

// Whether nothing at all was drawn there. Much of most images is background, and this is quick.
DEVICE bool is_empty(const Framebuffer& frame, Pixel pixel) {
    u64 drawn = 0;
    for (int s = 0; s < plane_count(frame); s++) {
        const u64 sample = sample_at(frame, pixel.index, s);
        drawn |= ~frame.keys[sample];
        if (LAYERS) drawn |= ~frame.lists.first_link[sample];
    }
    return drawn == 0;
}

// The mean of a pixel's samples. color_of(id, first sample) gives an opaque triangle's colour.
template <class ColorOf>
DEVICE Veil resolve(const Framebuffer& frame, Pixel pixel, ColorOf color_of) {
    const float weight = 1.0f / sample_count(frame);
    Veil mean = {splat(0), splat(0)};
    // These samples have the same thing behind their layers.
    auto add_samples = [&](u32 mask, const Veil& behind) {
        if (!LAYERS) return mean.add(behind, __popc(mask) * weight);
        for (; mask; mask &= mask - 1) {
            const u64 sample = sample_at(frame, pixel.index, MULTISAMPLE ? __ffs(mask) - 1 : 0);
            Veil front = {splat(0), splat(1)};
            if (frame.lists.first_link[sample] != NO_LINK)
                front = {frame.lists.fronts[sample].light, frame.lists.fronts[sample].through};
            mean.add(front.over(behind), weight);
        }
    };
    u32 open = (1u << sample_count(frame)) - 1;  // The samples with nothing opaque in them.
    for_each_winner(frame, pixel, [&](u64 id, int first, u32 mask) {
        add_samples(mask, {color_of(id, first), splat(0)});
        open &= ~mask;
    });
    if (open) add_samples(open, {splat(0), splat(1)});
    return mean;
}

template <class ColorOf>
DEVICE void blend_image(const Framebuffer& frame, const BlendPass& pass, ColorOf color_of) {
    const View& view = *frame.view;
    u32 covered = 0;
    for_each_pixel(frame, [&](Pixel pixel) {
        if (is_empty(frame, pixel) && !view.linear && !(FULL_SHADING && pass.background_image)) {
            view.color[pixel.output] = pass.background_bytes;
            return;
        }
        const Veil mean =
            resolve(frame, pixel, [&](u64 id, int first) { return color_of(pixel, id, first); });
        empty_pixel(frame, pixel);
        const Finished finished = finish_pixel(pass, mean, pixel.output);
        if (view.linear) view.linear[pixel.output] = finished.linear;
        if (view.color) view.color[pixel.output] = finished.bytes;
        covered += finished.is_covered;
    });
    count_covered(frame, covered);
}

KERNEL void blend_pixels(CONSTANT Framebuffer frame, CONSTANT BlendPass pass, u64* start_time) {
    note_start(start_time);
    blend_image(frame, pass, [&](Pixel pixel, u64, int first) {
        return xyz(frame.surface[sample_at(frame, pixel.index, first)]);
    });
}

// Fragment and Blend in one launch: a colour passes from one to the other in registers.
KERNEL void __launch_bounds__(128, SHADING_BLOCKS)
    fragment_blend(CONSTANT Framebuffer frame, CONSTANT FragmentPass fragment,
                   CONSTANT BlendPass pass, u64* start_time) {
    note_start(start_time);
    blend_image(frame, pass, [&](Pixel pixel, u64 id, int first) {
        const int s = MULTISAMPLE && frame.supersample ? first : CENTER;
        return shade_id<false>(frame, fragment, id, pixel.x, pixel.y, s).light;
    });
}
