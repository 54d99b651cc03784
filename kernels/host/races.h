// Finds races. Each word of memory has a shadow that remembers who touched it last, and when. Two
// touches race if no barrier lies between them, whichever ran first, so finding one takes no luck.
// Barriers are the only synchronisation that counts: a lock made of atomics is reported too.
#pragma once

#include <stdlib.h>

#include "host/checked.h"
#include "host/fibers.h"

namespace {

// The clock ticks at each barrier and each __syncwarp().
unsigned now, last_barrier;
unsigned last_syncwarp[MAX_THREADS][WARP_SIZE];  // When a thread last met each lane of its warp.
unsigned first_thread, block_threads;            // Of the running block, as a Deed counts them.

enum Distance { ORDERED, SAME_WARP, SAME_BLOCK, OTHER_BLOCK };

// ORDERED if the deed is sure to be over before the running thread gets to where it is.
Distance distance_to(Deed deed) {
    if (deed.thread == 0) return ORDERED;
    unsigned thread = deed.thread - first_thread;
    if (thread >= block_threads) return OTHER_BLOCK;
    if (thread == running || deed.time < last_barrier) return ORDERED;
    if (thread / WARP_SIZE != running / WARP_SIZE) return SAME_BLOCK;
    return deed.time < last_syncwarp[running][thread % WARP_SIZE] ? ORDERED : SAME_WARP;
}

// Any number of threads may read at once. It is enough to know the last, and the most distant.
struct Crowd {
    Deed last, farthest;
    void add(Deed deed) {
        if (distance_to(last) > distance_to(farthest)) farthest = last;
        last = deed;
    }
    const Deed* unordered() const {
        return distance_to(last) ? &last : distance_to(farthest) ? &farthest : nullptr;
    }
};

struct Shadow {
    Deed write;
    Crowd reads, atomics;

    bool was_written() const { return write.thread || atomics.last.thread; }

    // Notes a deed. Gives the earlier one that it races with, if there is one.
    const Deed* note(Deed deed, bool is_shared) {
        // In `if (key < *p) atomicMin(p, key)`, a stale read only costs a needless atomic.
        auto may_peek = [&](Deed atomic) { return atomic.touch == MONOTONIC && !is_shared; };
        if (distance_to(write)) return &write;
        if (deed.touch == READ) {
            const Deed* other = atomics.unordered();
            if (other && !may_peek(*other)) return other;
            reads.add(deed);
        } else if (deed.touch == WRITE) {
            if (const Deed* other = reads.unordered()) return other;
            if (const Deed* other = atomics.unordered()) return other;
            write = deed;
        } else {
            if (!may_peek(deed) && reads.unordered()) return reads.unordered();
            atomics.add(deed);
        }
        return nullptr;
    }
};

// A stretch of memory, with a shadow for every four bytes or, once a kernel needs it, for each.
struct Region {
    char* begin;
    unsigned long bytes;
    int name;  // As `Fault::array`.
    Shadow* shadows;
    int shift = 2;

    bool holds(const char* address, unsigned long size) const {
        return address >= begin && address + size <= begin + bytes;
    }
    bool is_shared() const { return name == IN_SHARED || name == IN_DYNAMIC_SHARED; }

    // Makes sure that there are shadows fine enough for this access. False if memory ran out.
    bool prepare(unsigned long offset, unsigned long size) {
        int needed = (offset | size) % 4 ? 0 : shift;
        if (shadows && needed == shift) return true;
        Shadow* finer = static_cast<Shadow*>(calloc((bytes >> needed) + 1, sizeof(Shadow)));
        for (unsigned long i = 0; finer && shadows && i < bytes; i++) finer[i] = shadows[i >> 2];
        free(shadows);
        shadows = finer, shift = needed;
        return finer;
    }
    void forget() {
        free(shadows);
        shadows = nullptr;
    }
};

}  // namespace
