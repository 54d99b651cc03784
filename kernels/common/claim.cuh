// A thread's claim on a rectangle of keys while it draws there.
//
// A GPU needs none: atomicMin makes each depth test safe, and costs no more than a store. A CPU has
// no atomic for a vector, so it locks the patches under the rectangle and uses plain ones.
#pragma once

#include "common/layouts.cuh"

#ifdef GPUPIPE_CPU
struct Claim {
    static constexpr bool IS_EXCLUSIVE = true;
    Patch* patches;
    int columns;
    int x0 = 0, y0 = 0, x1 = 0, y1 = 0;  // The pixels of the patches that it holds.

    DEVICE explicit Claim(const Pipeline& p)
        : patches(p.patches), columns(p.width / PATCH_SIDE + 1) {}
    DEVICE ~Claim() { release(); }

    // Makes sure of these pixels. The next triangle is usually in the same patch as the last.
    DEVICE void cover(int left, int top, int right, int bottom) {
        if (((left - x0) | (top - y0) | (x1 - right) | (y1 - bottom)) >= 0) return;
        release();
        x0 = left & -PATCH_SIDE, x1 = (right + PATCH_SIDE - 1) & -PATCH_SIDE;
        y0 = top & -PATCH_SIDE, y1 = (bottom + PATCH_SIDE - 1) & -PATCH_SIDE;
        for_each_patch([](u32* lock) {
            for (int tries = 0; __atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE); tries++) {
                if (tries > 100) sched_yield();
            }
        });
    }
    DEVICE void release() {
        for_each_patch([](u32* lock) { __atomic_store_n(lock, 0, __ATOMIC_RELEASE); });
    }
    // Everyone takes patches in the same order, so no two can wait for each other.
    template <class Visit>
    DEVICE void for_each_patch(Visit visit) const {
        for (int y = y0 / PATCH_SIDE; y < y1 / PATCH_SIDE; y++) {
            for (int x = x0 / PATCH_SIDE; x < x1 / PATCH_SIDE; x++)
                visit(&patches[y * columns + x].is_claimed);
        }
    }
};
#else
struct Claim {
    static constexpr bool IS_EXCLUSIVE = false;
    DEVICE explicit Claim(const Pipeline&) {}
    DEVICE void cover(int, int, int, int) {}
};
#endif
