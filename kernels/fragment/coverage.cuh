// Multisampling shades a triangle once in a pixel, however many of the pixel's samples it won.
#pragma once

#include "fragment/runs.cuh"

// For each lane, one triangle and the samples that it won.
struct Coverage : Samples {
    int first[LANES];  // The first of those samples.
    u32 mask[LANES];   // All of them, or 0.
};

DEVICE int sample_count(const Pipeline& p) { return MULTISAMPLE ? p.sample_count : 1; }

// Calls visit(coverage) until each opaque triangle of each pixel in the run has come up once.
template <class Visit>
DEVICE void for_each_coverage(const Pipeline& p, Run run, Visit visit) {
    Coverage coverage;
    if (!MULTISAMPLE) {
        find_winners(p, run, 0, coverage);
        FOR_LANES(i) coverage.first[i] = 0, coverage.mask[i] = coverage.id[i] != NO_ID;
        return visit(coverage);
    }
    u32 done[LANES] = {};
    const bool is_shared = !p.supersample;
    for (u32 waiting = 1; waiting;) {
        waiting = 0;
        FOR_LANES(i) coverage.id[i] = NO_ID, coverage.first[i] = 0, coverage.mask[i] = 0;
        NO_UNROLL for (int s = 0; s < p.sample_count; s++) {
            Samples winners;
            find_winners(p, run, s, winners);
            const u32 bit = 1 << s, shares = is_shared;
            FOR_LANES(i) {
                u32 is_new = (winners.id[i] != NO_ID) & ((done[i] & bit) == 0);
                u32 opens = is_new & (coverage.mask[i] == 0),
                    joins = is_new & shares & (winners.id[i] == coverage.id[i]);
                coverage.id[i] = opens ? winners.id[i] : coverage.id[i],
                coverage.first[i] = opens ? s : coverage.first[i];
                coverage.mask[i] |= opens | joins ? bit : 0;
                waiting |= is_new & ~(opens | joins);
            }
            coverage.subpixel = winners.subpixel;
        }
        FOR_LANES(i) done[i] |= coverage.mask[i];
        if (!is_shared) {
            run.for_each_pixel([&](Pixel at) {
                coverage.subpixel.set(at.lane,
                                      sample_place(p, at.x, at.y, coverage.first[at.lane]));
            });
        }
        visit(coverage);
    }
}

// Where an unfused Fragment stage leaves a coverage's colour for the Blend stage.
DEVICE float4& surface_color(const Pipeline& p, const Coverage& coverage, Pixel at) {
    return p.surface[u64(coverage.first[at.lane]) * p.plane_size + at.index];
}
