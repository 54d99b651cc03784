// A thread for each pixel. A warp covers a stamp of 8×4: its pixels are likely to show the same
// triangles, and each of its rows is one 32-byte sector of colour.
#pragma once

#include "common/depth.cuh"

constexpr int STAMP_WIDTH = 8;
constexpr int STAMP_HEIGHT = 4;

struct Pixel {
    int x, y;
    u32 index;   // Among the keys, whose rows are padded.
    u32 output;  // In an output image.
};

// Calls visit(pixel) for this thread's pixels. After each, the warp calls between(is_last).
template <class Visit, class Between>
DEVICE void for_each_pixel(const Framebuffer& frame, Visit visit, Between between) {
    const u32 columns = blocks_of(frame.width, STAMP_WIDTH);
    const u32 count = columns * blocks_of(frame.height, STAMP_HEIGHT);
    // A block's warps take neighbouring stamps, which share triangles and so cache lines.
    const u32 first = blockIdx.x * warps_per_block() + warp_index();
    const u32 step = gridDim.x * warps_per_block();
    // Stepping the row and the column saves a division in each turn.
    const u32 row_step = step / columns;
    const u32 column_step = step % columns;
    u32 row = first / columns;
    u32 column = first % columns;
    for (u32 stamp = first; stamp < count; stamp += step) {
        const int x = column * STAMP_WIDTH + lane_index() % STAMP_WIDTH;
        const int y = row * STAMP_HEIGHT + lane_index() / STAMP_WIDTH;
        if (x < frame.width && y < frame.height)
            visit(Pixel{x, y, u32(y * frame.pitch + x), u32(y * frame.width + x)});
        between(stamp + step >= count);
        row += row_step;
        column += column_step;
        if (column >= columns) {
            column -= columns;
            row++;
        }
    }
}

template <class Visit>
DEVICE void for_each_pixel(const Framebuffer& frame, Visit visit) {
    for_each_pixel(frame, visit, [](bool) {});
}

// The farthest depth that shows there. A background with depth comes with FULL_SHADING.
DEVICE u32 limit_at(const Framebuffer& frame, Pixel pixel) {
    const u32 far_bits = frame.view->far_bits;
    return FULL_SHADING ? depth_limit(frame, far_bits, pixel.index) : far_bits;
}

// Multisampling shades a triangle once in a pixel, however many of its samples it won. This calls
// visit(id, first, mask) for each opaque triangle, with the first of those samples and all of them.
template <class Visit>
DEVICE void for_each_winner(const Framebuffer& frame, Pixel pixel, Visit visit) {
    const u32 limit = limit_at(frame, pixel);
    u32 done = 0;
    for (bool has_more = true; has_more;) {
        u64 id = NO_ID;
        u32 mask = 0;
        has_more = false;
        NO_UNROLL for (int s = 0; s < sample_count(frame); s++) {
            const u64 winner = winner_at(frame, limit, sample_at(frame, pixel.index, s));
            if (winner == NO_ID || done >> s & 1) continue;
            if (mask == 0) id = winner;
            if (mask == 0 || (winner == id && !frame.supersample))
                mask |= 1u << s;
            else
                has_more = true;
        }
        done |= mask;
        if (mask) visit(id, MULTISAMPLE ? __ffs(mask) - 1 : 0, mask);
    }
}

// The last pass to read a pixel's samples empties them for the next frame, which saves a launch.
DEVICE void empty_pixel(const Framebuffer& frame, Pixel pixel) {
    for (int s = 0; s < plane_count(frame); s++) {
        const u64 sample = sample_at(frame, pixel.index, s);
        frame.keys[sample] = EMPTY_KEY;
        if (LAYERS) frame.lists.first_link[sample] = NO_LINK;
    }
}
