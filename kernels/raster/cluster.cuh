// One warp rasterizes one cluster. It snaps each vertex once, into shared memory, and passes on the
// triangles that may cover a pixel.
#pragma once

#include "raster/batch.cuh"

// A vertex's cell is its first_pixel, with y above x. The top bit of each half is a flag.
constexpr u32 NOT_INSIDE = 1u << 31, BEHIND = 1u << 15;

// A warp's part of the block's shared memory. gpupipe/pipeline/raster.py works out its size.
struct Workbench {
    u8* survivors;
    int *x, *y;
    float* q;
    u32* cell;

    DEVICE explicit Workbench(u32 stride) {
        survivors = dynamic_shared<u8>() + warp_index() * (CLUSTER_TRIANGLES + 16 * stride);
        cell = reinterpret_cast<u32*>(survivors + CLUSTER_TRIANGLES);
        x = reinterpret_cast<int*>(cell + stride), y = x + stride;
        q = reinterpret_cast<float*>(y + stride);
    }

    DEVICE Snapped vertex(u32 corners, int k) const {
        u32 v = corner_of(corners, k);
        return {x[v], y[v], q[v]};
    }
};

// Source gives the cluster: see PlacedCluster in vertex/transform.cuh.
template <class Source>
DEVICE void snap_vertices(const Pipeline& p, DepthRule rule, const Source& source,
                          Workbench bench) {
    const int width = p.width, height = p.height;
    // Rounding up spares a CPU a slow last few. The buffers have room for it.
    const int count = blocks_of(source.vertex_count, RUN_WIDTH) * RUN_WIDTH;
    VECTORIZE for (int v = lane_index(); v < count; v += WARP_SIZE) {
        float3 clip = source.clip(v);
        Snapped s = snap(rule, clip);
        u32 cell = first_pixel(s.y, height) << 16 | first_pixel(s.x, width);
        u32 flags = clip.z >= rule.near ? NOT_INSIDE : NOT_INSIDE | BEHIND;
        bench.x[v] = s.x, bench.y[v] = s.y, bench.q[v] = s.z;
        bench.cell[v] = is_inside(rule, clip) ? cell : flags;
    }
}

// In a dense mesh most triangles lie within one row or column of cells, between the pixel centres.
// Listing the others first keeps the lanes busy in the costly steps that follow.
template <class Source>
DEVICE int list_survivors(const Pipeline& p, const Source& source, Workbench bench, int begin,
                          int end) {
    int count = 0;
    for (int first = begin; first < end; first += WARP_SIZE) {
        int t = first + lane_index();
        u32 corners = WARP_SIZE == 1 || t < end ? source.corners(t) : 0;
        u32 a = bench.cell[corner_of(corners, 0)], b = bench.cell[corner_of(corners, 1)],
            c = bench.cell[corner_of(corners, 2)];
        u32 differ = (a ^ b) | (a ^ c);
        bool may_cover = (u16(differ) != 0) & (differ > 0xFFFF);
        if (__builtin_expect((a | b | c) & NOT_INSIDE, 0)) {
            may_cover = false;
            if (t < end && !(a & b & c & BEHIND)) {
                auto clip = [&](int k) { return source.clip(corner_of(corners, k)); };
                Queue<Unclipped> queue = QUEUE(p, unclipped);
                queue.put(queue.reserve(1),
                          {{clip(0), clip(1), clip(2)}, source.sides(t), source.id(t)});
            }
        }
        warp_append(bench.survivors, count, may_cover, t);
    }
    return count;
}

// Hands the survivors to the batch's free lanes. A far-off cluster has only two or three, so a
// batch fills up over many clusters.
template <class Source>
DEVICE void add_to_batch(const Pipeline& p, DepthRule rule, const Source& source, Workbench bench,
                         int survivors, TriangleBatch& batch) {
    for (int done = 0; done < survivors;) {
        const int taken = min(survivors - done, TriangleBatch::CAPACITY - batch.count);
        const int mine = lane_index() * LANES, end = min(batch.count + taken, mine + LANES);
        for (int place = max(batch.count, mine); place < end; place++) {
            int i = LANES == 1 ? 0 : place, t = bench.survivors[done + place - batch.count];
            u32 corners = source.corners(t);
            batch.a.set(i, bench.vertex(corners, 0));
            batch.b.set(i, bench.vertex(corners, 1));
            batch.c.set(i, bench.vertex(corners, 2));
            batch.sides[i] = source.sides(t), batch.id[i] = source.id(t);
            if (LANES == 1) break;
        }
        done += taken, batch.count += taken;
        if (batch.count == TriangleBatch::CAPACITY) batch.flush(p, rule);
    }
}

// Calls source_of(i) for each of `count` clusters, and rasterizes it.
template <class SourceOf>
DEVICE void raster_each_cluster(const Pipeline& p, u32 count, SourceOf source_of) {
    DepthRule rule(*p.view);
    Workbench bench(p.vertex_stride);
    // With so few clusters that most of a GPU would stand idle, four warps share out each.
    const int part_bits =
        WARP_SIZE > 1 && 4 * u64(count) <= p.split_factor * gridDim.x * warps_per_block() ? 2 : 0;
    TriangleBatch batch;
    for (u32 item : each_warp(count << part_bits)) {
        auto source = source_of(item >> part_bits);
        int part_size = CLUSTER_TRIANGLES >> part_bits,
            begin = item * part_size % CLUSTER_TRIANGLES;
        snap_vertices(p, rule, source, bench);
        __syncwarp();  // Triangles read vertices that other lanes snapped.
        int survivors =
            list_survivors(p, source, bench, begin, min(begin + part_size, source.triangle_count));
        __syncwarp();  // Lanes take list entries that other lanes wrote.
        add_to_batch(p, rule, source, bench, survivors, batch);
        __syncwarp();  // The next cluster must not overwrite what a lane still reads.
    }
    if (batch.count > 0) batch.flush(p, rule);
}
