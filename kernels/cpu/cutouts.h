// The alpha test of raster/cutouts.cuh. Fragments that pass an early depth test wait here until
// they fill some vectors, and those that are there then take the depth test again.
#pragma once

#include "cpu/stamp.h"

namespace simd {

struct CutoutQueue {
    static constexpr int CAPACITY = 64;  // With more, the early test would go by older depths.
    const Framebuffer& frame;
    const RasterPass& pass;
    int count = 0;
    u32 places[CAPACITY + SIMD_WIDTH];  // y above x.
    u32 lows[CAPACITY + SIMD_WIDTH];
    u32 highs[TILE_PLANES][CAPACITY + SIMD_WIDTH];

    DEVICE CutoutQueue(const Framebuffer& frame, const RasterPass& pass)
        : frame(frame), pass(pass) {}

    // key_at(s, is_in_front) gives the keys at sample s, and says which are. The caller then
    // flushes if the queue is full.
    template <class KeyAt>
    DEVICE void add(Int x, Int y, UInt id_low, KeyAt key_at) {
        UInt own[TILE_PLANES];
        Mask lanes = false;
        for (int s = 0; s < plane_count(frame); s++) {
            Mask is_in_front = true;
            const UInt high = key_at(s, is_in_front).high;
            own[s] = MULTISAMPLE ? select(is_in_front, high, ~0u) : high;
            lanes = lanes | is_in_front;
        }
        if (!any(lanes)) return;
        const int first = count;
        store_chosen(places + first, lanes, UInt(y << 16 | x));
        store_chosen(lows + first, lanes, id_low);
        for (int s = 0; s < plane_count(frame); s++) store_chosen(highs[s] + first, lanes, own[s]);
        count = first + __popc(lanes.bits());
    }
    DEVICE bool is_full() const { return count >= CAPACITY; }

    // Those of a vector of fragments that are there, at sample s or at the CENTER.
    OUT_OF_LINE Mask test(int first, Mask lanes, UInt high, int s) const {
        const Int place = select(lanes, Int::load(places + first), 0);
        const Float2 subpixel = sample_place(frame, place & 0xFFFF, place >> 16, s);
        const U64 ids = id_of({high, UInt::load(lows + first)}) + U64(pass.id_base);
        Mask is_there = false;
        for_each_instance(
            pass.scene, select(lanes, ids, NO_ID), [&](u32 instance, Mask own, UInt triangles) {
                const Placed& placed = pass.scene.placed[instance];
                is_there = is_there | own & !is_hole(frame, pass.scene, placed,
                                                     corners_of(placed, triangles), subpixel);
            });
        return is_there;
    }

    // Calls draw(x, y, s, key) for each sample of each fragment that is there.
    template <class Draw>
    OUT_OF_LINE void flush(Draw draw) {
        const bool is_shared = !MULTISAMPLE || !frame.supersample;
        for (int first = 0; first < count; first += SIMD_WIDTH) {
            const Mask lanes = lane_numbers() < count - first;
            UInt nearest = ~0u;
            for (int s = 0; s < plane_count(frame); s++)
                nearest = min(nearest, UInt::load(highs[s] + first));
            const Mask is_there = is_shared ? test(first, lanes, nearest, CENTER) : lanes;
            for (int s = 0; s < plane_count(frame); s++) {
                Mask drawn = is_there & (UInt::load(highs[s] + first) != ~0u);
                if (!is_shared) drawn = test(first, drawn, nearest, s);
                for_each_lane(drawn, [&](int i) {
                    const u32 place = places[first + i];
                    draw(place & 0xFFFF, place >> 16, s,
                         u64(highs[s][first + i]) << 32 | lows[first + i]);
                });
            }
        }
        count = 0;
    }
};

}  // namespace simd
