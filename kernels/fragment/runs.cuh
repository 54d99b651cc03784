// How shading is shared out: each thread takes runs of LANES neighbouring pixels.
#pragma once

#include "common/lanes.cuh"
#include "common/lens.cuh"
#include "common/parallel.cuh"
#include "common/views.cuh"

// How many blocks must fit on a GPU's multiprocessor, which limits each thread's registers.
constexpr int SHADING_BLOCKS = RICH ? 4 : PAINTED || MULTISAMPLE ? 5 : 8;

struct Pixel {
    int lane, x, y;
    u64 index;   // Among the keys, whose rows and columns are padded to whole runs.
    u64 output;  // In an output image, if it ...
    bool is_in_image;
};

struct Run {
    int x, y, width, height, pitch;

    template <class Visit>
    DEVICE void for_each_pixel(Visit visit) const {
        for (int row = 0; row < RUN_HEIGHT; row++) {
            const u64 index = (y + row) * pitch + x, output = (y + row) * width + x;
            const int in_image = y + row < height ? width - x : 0;
            VECTORIZE for (int i = 0; i < RUN_WIDTH; i++) {
                visit(Pixel{row * RUN_WIDTH + i, x + i, y + row, index + i, output + i,
                            LANES == 1 || i < in_image});
            }
        }
    }
    // Writes values[lane] to an output image, unless that is null.
    template <class T, class Values>
    DEVICE void store(T* image, const Values& values) const {
        if (!image) return;
        for_each_pixel([&](Pixel at) {
            if (at.is_in_image) image[at.output] = values[at.lane];
        });
    }
};

// The lanes of a warp call between(is_last) together, after each turn.
template <class Visit, class Between>
DEVICE void for_each_run(const Pipeline& p, Visit visit, Between between) {
    constexpr int WIDTH = STAMP_WIDTH * RUN_WIDTH, HEIGHT = STAMP_HEIGHT * RUN_HEIGHT;
    const u32 columns = blocks_of(p.width, WIDTH);
    // A block's warps take neighbouring stamps, which share triangles and so cache lines.
    Share stamps =
        share(columns * blocks_of(p.height, HEIGHT), blockIdx.x * warps_per_block() + warp_index(),
              gridDim.x * warps_per_block());
    u32 row = stamps.item / columns, column = stamps.item % columns;
    const u32 row_step = stamps.step / columns, column_step = stamps.step % columns;
    for (; stamps != stamps.end(); ++stamps) {  // Stepping both saves a division in each turn.
        int x = column * WIDTH + lane_index() % STAMP_WIDTH,
            y = row * HEIGHT + lane_index() / STAMP_WIDTH;
        if (x < p.width && y < p.height) visit(Run{x, y, p.width, p.height, p.pitch});
        between(stamps.item + stamps.step >= stamps.last);
        row += row_step, column += column_step;
        if (column >= columns) column -= columns, row++;
    }
}

template <class Visit>
DEVICE void for_each_run(const Pipeline& p, Visit visit) {
    for_each_run(p, visit, [](bool) {});
}

// A triangle and a point on screen for each lane.
struct Samples {
    u64 id[LANES];  // Or NO_ID.
    Lanes2 subpixel;
};

// Those of some Samples that are of one instance, moved to the first lanes. They share matrices
// and a material, so they can be shaded as one vector.
struct Fragments {
    u32 instance;
    int count;
    u8 lane[LANES];  // Where each came from.
    u32 triangle[LANES];
    Lanes2 subpixel;

    // Calls put(lane, i) to take the result for fragment i back.
    template <class Put>
    DEVICE void put_back(Put put) const {
        if (LANES == 1 || count == LANES) {
            FOR_LANES(i) put(i, i);
        } else {
            for (int i = 0; i < count; i++) put(lane[i], i);
        }
    }
};

// Each instance's turn is a chain of five cache misses. Where a run has several instances, a CPU
// saves most of that by first walking all the chains side by side, for every other lane.
DEVICE void prefetch_triangles(const Pipeline& p, const Samples& samples, LaneMask lanes) {
    const Geometry* geometry[LANES];
    u32 slot[LANES];
    lanes &= 0xAAAA5555AAAA5555ull;
    for_each_lane(lanes, [&](int i) {
        const Placed& placed = p.placed[p.instance_of_page[samples.id[i] >> p.page_bits]];
        prefetch(&placed, sizeof placed), geometry[i] = &placed.geometry,
                                          slot[i] = u32(samples.id[i] - placed.first_id);
    });
    for_each_lane(lanes, [&](int i) { slot[i] = geometry[i]->slot_of_triangle[slot[i]]; });
    for_each_lane(lanes, [&](int i) {
        const Geometry& g = *geometry[i];
        u32 vertex =
            g.first_vertices[slot[i] / CLUSTER_TRIANGLES] + corner_of(g.corners[slot[i]], 0);
        prefetch(g.positions + vertex), prefetch(g.normals + vertex);
    });
}

// Calls visit(fragments) once for each instance among the samples. Usually there is just one.
template <class Visit>
DEVICE void for_each_instance(const Pipeline& p, const Samples& samples, Visit visit) {
    LaneMask waiting = lanes_where([&](int i) { return samples.id[i] != NO_ID; });
    for (bool is_first = true; waiting; is_first = false) {
        Fragments fragments;
        fragments.instance = p.instance_of_page[samples.id[first_lane(waiting)] >> p.page_bits];
        const Placed& placed = p.placed[fragments.instance];
        const u64 first_id = placed.first_id, count = placed.geometry.triangle_count;
        auto take = [&](int i, int lane) {
            fragments.triangle[i] = u32(samples.id[lane] - first_id);
            fragments.subpixel.set(i, samples.subpixel[lane]);
        };
        LaneMask mine =
            lanes_where([&](int i) { return LANES == 1 || samples.id[i] - first_id < count; });
        if (LANES > 1 && is_first && mine != waiting && p.has_many_meshes)
            prefetch_triangles(p, samples, waiting);
        if (mine == ALL_LANES) {
            FOR_LANES(i) take(i, i);
            fragments.count = LANES;
        } else {
            const int first = first_lane(mine);
            FOR_LANES(i) take(i, first);  // Vectors run past the count, so give them something.
            int taken = 0;
            for_each_lane(mine,
                          [&](int lane) { fragments.lane[taken] = lane, take(taken++, lane); });
            fragments.count = taken;
        }
        visit(fragments);
        waiting &= ~mine;
    }
}

// The opaque winners of one plane of a run's pixels.
DEVICE void find_winners(const Pipeline& p, Run run, int plane, Samples& samples) {
    const u32 far_bits = p.view->far_bits;
    const u64 first = plane * u64(p.plane_size);
    run.for_each_pixel([&](Pixel at) {
        u64 id = winner_at(p, far_bits, first + at.index);
        samples.id[at.lane] = at.is_in_image ? id : NO_ID;
        samples.subpixel.set(at.lane, sample_place(p, at.x, at.y, CENTER));
    });
    if (!RICH || !p.background_depth) return;
    run.for_each_pixel([&](Pixel at) {
        if (winner_at(p, limit_at(p, far_bits, at.index), first + at.index) == NO_ID)
            samples.id[at.lane] = NO_ID;
    });
}

// Whether nothing at all was drawn there. Much of most images is background, and this is quick.
DEVICE bool is_empty(const Pipeline& p, Run run) {
    u64 keys[LANES];
    u32 links[LANES];
    FOR_LANES(i) keys[i] = EMPTY_KEY, links[i] = NO_LINK;
    for (int s = 0; s < plane_count(p); s++) {
        run.for_each_pixel([&](Pixel at) {
            keys[at.lane] &= p.keys[s * u64(p.plane_size) + at.index];
            if (LAYERS) links[at.lane] &= p.first_link[s * u64(p.plane_size) + at.index];
        });
    }
    u64 drawn = 0;
    FOR_LANES(i) drawn |= ~keys[i] | ~links[i];
    return drawn == 0;
}

// The last kernel to read the keys empties them for the next frame, which saves a pass over them.
DEVICE void empty_run(const Pipeline& p, Run run) {
    for (int s = 0; s < plane_count(p); s++) {
        u64* keys = p.keys + s * u64(p.plane_size);
        u32* first_link = p.first_link + s * u64(p.plane_size);
        run.for_each_pixel([&](Pixel at) {
            keys[at.index] = EMPTY_KEY;
            if (LAYERS) first_link[at.index] = NO_LINK;
        });
    }
}

DEVICE void count_covered(const Pipeline& p, u32 mine) {
    mine = warp_sum(mine);
    if (lane_index() == 0 && mine) atomicAdd(&p.totals->covered_pixels, u64(mine));
}
