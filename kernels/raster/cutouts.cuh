// A masked or dithered fragment takes an alpha test before its depth test. If it passes, it is
// opaque like any other, and hides what comes later.
#pragma once

#include "fragment/by_id.cuh"
#include "fragment/cutout.cuh"
#include "raster/layers.cuh"

// Whether a fragment is there, at sample s of the pixel (x, y) or at its CENTER.
DEVICE bool passes_alpha_test(const RasterState& state, u64 key, int x, int y, int s) {
    const SceneTables& scene = state.pass.scene;
    const u64 id = state.pass.id_base + (key & ID_MASK);
    const Placed& placed = scene.placed[instance_of(scene, id)];
    return !is_hole(state.frame, scene, placed, corners_of(placed, id),
                    sample_place(state.frame, x, y, s));
}

// Keys only ever fall, so one that is behind now stays behind, and needs no alpha test.
DEVICE bool is_in_front(u64 key, const u64* stored) { return key < *(const volatile u64*)stored; }

// Gives the mask of the samples that a fragment is there in, and may win. key_at(s) is its key
// there, or EMPTY_KEY.
template <class KeyAt>
DEVICE u32 cut_out(const RasterState& state, int x, int y, KeyAt key_at) {
    const Framebuffer& frame = state.frame;
    const bool is_shared = !MULTISAMPLE || !frame.supersample;  // One test serves all samples.
    bool is_there = false;
    u32 samples = 0;
    NO_UNROLL for (int s = 0; s < plane_count(frame); s++) {
        const u64 key = key_at(s);
        if (!is_in_front(key, frame.keys + sample_at(frame, y * frame.pitch + x, s))) continue;
        if (!is_shared || !is_there)
            is_there = passes_alpha_test(state, key, x, y, is_shared ? CENTER : s);
        if (is_shared && !is_there) break;
        samples |= u32(is_there) << s;
    }
    return samples;
}
