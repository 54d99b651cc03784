// The Blend stage: composites each sample front to back, averages the samples, and encodes.
// gpupipe/reference/blend.py is the twin.
#pragma once

#include "blend/encode.cuh"
#include "fragment/coverage.cuh"

// What a pixel's samples add up to: light + through × the background.
struct Sums {
    Lanes3 light, through;
    // Light that only adds, such as a glint on glass, hides nothing. Alpha must still make room for
    // it, or a clear background would lose it.
    DEVICE float alpha(int i, float glint) const {
        float hidden = 1 - (through.x[i] + through.y[i] + through.z[i]) / 3;
        return LAYERS ? saturate(max(hidden, glint * largest(light[i]))) : 1 - through.x[i];
    }
};

// What a sample's layers add up to: see sort.cu.
DEVICE LayerColor composite(const Pipeline& p, u64 sample) {
    return p.first_link[sample] == NO_LINK ? LayerColor{splat(0), splat(1)} : p.fronts[sample];
}

// surface(coverage, light) gives the colours of opaque triangles.
template <class Source>
DEVICE void sum_samples(const Pipeline& p, Run run, Source surface, Sums& sums) {
    const int count = sample_count(p);
    const float weight = 1.0f / count;
    u32 open[LANES];  // The samples with nothing opaque in them.
    FOR_LANES(i)
        sums.light.set(i, splat(0)), sums.through.set(i, splat(0)), open[i] = (1u << count) - 1;
    auto add_samples = [&](const u32* mask, const Lanes3* behind) {
        run.for_each_pixel([&](Pixel at) {
            const int i = at.lane;
            for (u32 left = mask[i]; left; left &= left - 1) {
                LayerColor front = composite(p, u64(__ffsll(left) - 1) * p.plane_size + at.index);
                sums.light.set(
                    i, mad(behind ? mad(front.through, (*behind)[i], front.light) : front.light,
                           weight, sums.light[i]));
                if (!behind) sums.through.set(i, mad(front.through, weight, sums.through[i]));
            }
        });
    };
    for_each_coverage(p, run, [&](const Coverage& coverage) {
        Lanes3 light;
        surface(coverage, light);
        if (LAYERS) add_samples(coverage.mask, &light);
        FOR_LANES(i) {
            open[i] &= ~coverage.mask[i];
            if (!LAYERS)
                sums.light.set(i, MULTISAMPLE ? mad(light[i], count_bits(coverage.mask[i]) * weight,
                                                    sums.light[i])
                                              : light[i]);
        }
    });
    if (LAYERS) return add_samples(open, nullptr);
    FOR_LANES(i)
        sums.through.set(i, splat((MULTISAMPLE ? count_bits(open[i]) : int(open[i])) * weight));
}

// Writes `linear` and `color`, and returns how many of the pixels show something.
DEVICE u32 finish_run(const Pipeline& p, Run run, Sums& sums) {
    Lanes4 behind, linear;
    u32 covered = 0, bytes[LANES];
    float alpha[LANES];
    const float glint = p.has_glints;
    const float4 background = p.background;
    const u32 background_bytes = p.background_bytes;
    FOR_LANES(i)
        behind.set(i, background), bytes[i] = background_bytes, alpha[i] = sums.alpha(i, glint),
                                   covered += alpha[i] > 0;
    if (RICH && p.background_image) {
        run.for_each_pixel([&](Pixel at) {
            if (at.is_in_image)
                behind.set(at.lane, p.background_image[at.output]),
                    bytes[at.lane] = p.background_byte_image[at.output];
        });
    }
    auto over_background = [&] {
        FOR_LANES(i)
            linear.set(i, extend(mad(sums.through[i], xyz(behind[i]), sums.light[i]),
                                 mad(1 - alpha[i], behind.w[i], alpha[i])));
    };
    over_background();
    run.store(p.view->linear, linear);
    if (covered && p.view->color) {
        if (RICH && p.tone_mapping) {  // The background is left as it is.
            FOR_LANES(i)
                sums.light.set(
                    i, tone_map(sums.light[i] * fast_inverse(max(alpha[i], 1e-30f))) * alpha[i]);
            over_background();
        }
        FOR_LANES(i) {
            u32 encoded = encode(linear[i]);
            bytes[i] = alpha[i] > 0 ? encoded : bytes[i];
        }
    }
    run.store(p.view->color, bytes);
    return covered;
}

// surface(run, coverage, light) gives the colours of opaque triangles.
template <class Source>
DEVICE void blend_image(const Pipeline& p, Source surface) {
    u32 covered = 0;
    for_each_run(p, [&](Run run) {
        Sums sums;
        if (is_empty(p, run) && !p.view->linear && !(RICH && p.background_image)) {
            u32 bytes[LANES];
            FOR_LANES(i) bytes[i] = p.background_bytes;
            return run.store(p.view->color, bytes);
        }
        sum_samples(
            p, run, [&](const Coverage& coverage, Lanes3& light) { surface(run, coverage, light); },
            sums);
        empty_run(p, run);
        covered += finish_run(p, run, sums);
    });
    count_covered(p, covered);
}
