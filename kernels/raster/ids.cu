// Past 2^34 triangles, ranges of ids are drawn in turn. After each, its winners' whole ids move to
// `winners`, and their keys take the id 0, which no triangle has, so that they keep all ties.
#include "common/keys.cuh"

KERNEL void retire_ids(CONSTANT Framebuffer frame, u64 id_base, u64* start_time) {
    note_start(start_time);
    for (u32 sample : each_thread(frame.plane_count * frame.plane_size)) {
        const u64 key = frame.keys[sample];
        if (key == EMPTY_KEY || (key & ID_MASK) == 0) continue;
        frame.winners[sample] = id_base + (key & ID_MASK);
        frame.keys[sample] = key & ~ID_MASK;
    }
}
