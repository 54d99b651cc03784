// One warp rasterizes one cluster. It snaps each vertex once, into shared memory, and passes on the
// triangles that may cover a pixel.
#pragma once

#include "raster/batch.cuh"

// A vertex's cell is its first_pixel, with y above x; or this, if it cannot be snapped.
constexpr u32 NOT_INSIDE = 1u << 31;

constexpr int WORDS_PER_LANE = CLUSTER_TRIANGLES / WARP_SIZE;
constexpr int VERTICES_AT_ONCE = WARP_SIZE > 1 ? 3 : 1;  // Most clusters have up to 3 × 32.

// A warp's part of the block's shared memory. gpupipe/pipeline/raster.py works out its size.
struct Workbench {
    u8* survivors;
    u32* cell;
    Snapped* snapped;

    DEVICE explicit Workbench(u32 stride) {
        survivors = dynamic_shared<u8>() + warp_index() * (CLUSTER_TRIANGLES + 20 * stride);
        cell = reinterpret_cast<u32*>(survivors + CLUSTER_TRIANGLES);
        snapped = reinterpret_cast<Snapped*>(cell + stride);
    }
    DEVICE Triangle triangle(u32 corners) const {
        return {snapped[corner_of(corners, 0)], snapped[corner_of(corners, 1)],
                snapped[corner_of(corners, 2)]};
    }
    DEVICE Edges<u32> cells(u32 corners) const {
        return {cell[corner_of(corners, 0)], cell[corner_of(corners, 1)],
                cell[corner_of(corners, 2)]};
    }
};

// Source gives the cluster: see PlacedCluster in vertex/transform.cuh.
// Returns whether any vertex is not inside.
template <class Source>
DEVICE bool snap_vertices(const Pipeline& p, DepthRule rule, const Source& source,
                          Workbench bench) {
    const int width = p.width, height = p.height;
    // Rounding up spares a CPU a slow last few. The buffers have room for it.
    const int count = blocks_of(source.vertex_count, RUN_WIDTH) * RUN_WIDTH;
    u32 all_cells = 0;
    NO_UNROLL VECTORIZE for (int first = lane_index(); first < count;
                             first += VERTICES_AT_ONCE * WARP_SIZE) {
        float3 clips[VERTICES_AT_ONCE];  // All loads are under way before the first is needed.
        UNROLL for (int k = 0; k < VERTICES_AT_ONCE; k++) {
            clips[k] = source.clip(k == 0 || first + k * WARP_SIZE < count ? first + k * WARP_SIZE
                                                                           : first);
        }
        UNROLL for (int k = 0; k < VERTICES_AT_ONCE; k++) {
            int v = first + k * WARP_SIZE;
            Snapped s = snap(rule, clips[k]);
            u32 cell = first_pixel(s.y, height) << 16 | first_pixel(s.x, width);
            cell = is_inside(rule, clips[k]) ? cell : NOT_INSIDE;
            if (k == 0 || v < count) bench.snapped[v] = s, bench.cell[v] = cell;
            all_cells |= cell;
        }
    }
    return warp_ballot(all_cells & NOT_INSIDE);
}

// Queues a triangle for clipping if it needs that, and says so.
template <class Source>
DEVICE bool divert(const Pipeline& p, DepthRule rule, const Source& source, Workbench bench,
                   int t) {
    u32 corners = source.corners(t);
    Edges<u32> cells = bench.cells(corners);
    if (!((cells.x | cells.y | cells.z) & NOT_INSIDE)) return false;
    float3 a = source.clip(corner_of(corners, 0)), b = source.clip(corner_of(corners, 1)),
           c = source.clip(corner_of(corners, 2));
    if (a.z >= rule.near || b.z >= rule.near || c.z >= rule.near) {
        Queue<Unclipped> queue = QUEUE(p, unclipped);
        queue.put(queue.reserve(1), {{a, b, c}, source.sides(t), source.id(t)});
    }
    return true;
}

// In a dense mesh most triangles lie within one row or column of cells, between the pixel centres.
// Listing the others first keeps the lanes busy in the costly steps that follow.
DEVICE int list_survivors(const Pipeline& p, Workbench bench, const u32* words) {
    int count = 0;
    UNROLL for (int k = 0; k < WORDS_PER_LANE; k++) {
        Edges<u32> cells = bench.cells(words[k]);
        u32 differ = (cells.x ^ cells.y) | (cells.x ^ cells.z);
        bool may_cover = (u16(differ) != 0) & (differ > 0xFFFF);
        if (OFF_CENTER) {  // Samples lie on a finer grid, whose cells are too many to pack.
            const Triangle t = bench.triangle(words[k]);
            const int shift = LENS ? 0 : max(SUBPIXEL_BITS - 32 + __clz(p.sample_count), 4);
            auto spans = [&](u32 m, u32 n, u32 o) {
                return (((m - 1) ^ (n - 1)) | ((m - 1) ^ (o - 1))) >> shift != 0;
            };
            may_cover = spans(t.a.x, t.b.x, t.c.x) & spans(t.a.y, t.b.y, t.c.y);
        }
        warp_append(bench.survivors, count, may_cover, k * WARP_SIZE + lane_index());
    }
    return count;
}

// Where a cluster's triangles face both ways, about half can go before they take up a lane.
template <class Source>
DEVICE int drop_back_faces(const Source& source, Workbench bench, u32 sides, int survivors) {
    int kept = 0;
    for (int first = 0; first < survivors; first += WARP_SIZE) {
        const int t = bench.survivors[min(first + lane_index(), survivors - 1)];
        const bool faces_front = sides & winding(bench.triangle(source.corners(t)).area());
        __syncwarp();  // Every lane has read its entry before any is overwritten.
        warp_append(bench.survivors, kept, faces_front && first + lane_index() < survivors, t);
    }
    __syncwarp();
    return kept;
}

// Hands the survivors to the batch's free lanes. A far-off cluster has only two or three, so a
// batch fills up over many clusters.
template <class Source>
DEVICE void add_to_batch(Pen& pen, const Source& source, Workbench bench, int survivors,
                         TriangleBatch& batch) {
    NO_UNROLL for (int done = 0; done < survivors;) {
        const int taken = min(survivors - done, TriangleBatch::CAPACITY - batch.count);
        const int mine = lane_index() * LANES, end = min(batch.count + taken, mine + LANES);
        for (int place = max(batch.count, mine); place < end; place++) {
            int i = LANES == 1 ? 0 : place, t = bench.survivors[done + place - batch.count];
            batch.put(i, bench.triangle(source.corners(t)), source.sides(t), source.id(t));
            if (LANES == 1) break;
        }
        done += taken, batch.count += taken;
        if (batch.count == TriangleBatch::CAPACITY) batch.flush(pen);
    }
}

// Calls source_of(i) for each of `count` clusters, and rasterizes it.
template <class SourceOf>
DEVICE void raster_each_cluster(const Pipeline& p, u32 count, SourceOf source_of) {
    Pen pen(p);
    const DepthRule rule = pen.rule;
    Workbench bench(p.vertex_stride);
    // With so few clusters that a GPU would wait on its slowest warps, two or four share out each.
    const u64 warps = WARP_SIZE > 1 ? gridDim.x * warps_per_block() : 0;
    const int part_bits = 2 * u64(count) <= warps ? 2 : count <= 4 * warps ? 1 : 0;
    TriangleBatch batch;
    for (u32 item : each_warp(count << part_bits)) {
        auto source = source_of(item >> part_bits);
        int part_size = CLUSTER_TRIANGLES >> part_bits,
            begin = item * part_size % CLUSTER_TRIANGLES;
        // Each lane's triangles. A word of 0 has three equal corners, and so covers nothing.
        const int end = min(begin + part_size, source.triangle_count);
        u32 words[WORDS_PER_LANE];
        UNROLL for (int k = 0; k < WORDS_PER_LANE; k++) {
            int t = k * WARP_SIZE + lane_index();
            words[k] = t >= begin && t < end ? source.corners(t) : 0;
        }
        bool needs_clipping = snap_vertices(p, rule, source, bench);
        __syncwarp();  // Triangles read vertices that other lanes snapped.
        if (needs_clipping) {
            NO_UNROLL for (int t = begin + lane_index(); t < end; t += WARP_SIZE) {
                if (!divert(p, rule, source, bench, t)) continue;
                if (WARP_SIZE == 1) words[t] = 0;
                UNROLL for (int k = 0; WARP_SIZE > 1 && k < WORDS_PER_LANE; k++) words[k] *=
                    k != t / WARP_SIZE;
            }
        }
        int survivors = list_survivors(p, bench, words);
        __syncwarp();  // Lanes take list entries that other lanes wrote.
        if (survivors > WARP_SIZE && source.likely_sides() != BOTH_SIDES)
            survivors = drop_back_faces(source, bench, source.likely_sides(), survivors);
        add_to_batch(pen, source, bench, survivors, batch);
        __syncwarp();  // The next cluster must not overwrite what a lane still reads.
    }
    if (batch.count > 0) batch.flush(pen);
}
