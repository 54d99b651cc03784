// One warp rasterizes one cluster. It snaps each vertex once, into shared memory, draws the small
// triangles itself with a thread each, and queues the rest for the other tiers.
#pragma once

#include "raster/rules.cuh"

constexpr int SMALL_EXTENT = 64 * PIXEL;  // Up to this size, edge functions fit in 32 bits.

// A vertex's cell is its first_pixel, with y above x. The two bits on top are flags.
constexpr u32 NOT_INSIDE = 1u << 31, BEHIND = 1u << 15;

enum Tier { MEDIUM, LARGE, UNCLIPPED, TIERS };

// A warp's part of the block's shared memory. gpupipe/pipeline/raster.py works out its size.
struct Workbench {
    int *x, *y;
    float* q;
    u32* cell;
    u8* lists;  // The triangles that may cover a pixel, then those bound for each Tier.

    DEVICE explicit Workbench(u32 stride) {
        constexpr int LIST_WORDS = (1 + TIERS) * CLUSTER_TRIANGLES / 4;
        x = dynamic_shared<int>() + warp_index() * (4 * stride + LIST_WORDS);
        y = x + stride;
        q = reinterpret_cast<float*>(y + stride);
        cell = reinterpret_cast<u32*>(q + stride);
        lists = reinterpret_cast<u8*>(cell + stride);
    }
    DEVICE u8* list(int tier) const { return lists + (1 + tier) * CLUSTER_TRIANGLES; }
    DEVICE Snapped vertex(u32 v) const { return {x[v], y[v], q[v]}; }
    DEVICE Triangle triangle(u32 corners) const {
        return {vertex(corner_of(corners, 0)), vertex(corner_of(corners, 1)),
                vertex(corner_of(corners, 2))};
    }
};

DEVICE void draw_small(const Pipeline& p, DepthRule rule, const Setup& setup) {
    Sampler<int> sampler(setup, rule);
    Rect rect = setup.rect;
    int width = rect.x1 - rect.x0, x = 0;
    u32 pixel = rect.y0 * p.pitch + rect.x0;
    Edges<int> row = Sampler<int>::at(setup, rect.x0, rect.y0), edges = row;
    // One flat loop, so that a warp's lanes stay together whatever their rectangles' shapes.
    for (int left = pixels_in(rect); left > 0; left--) {
        if (sampler.covers(edges)) draw_fragment(p, pixel + x, sampler.key(edges));
        edges = edges + sampler.right;
        if (++x == width) x = 0, pixel += p.pitch, edges = row = row + sampler.down;
    }
}

// Source gives the cluster: see PlacedCluster in vertex/transform.cuh.
template <class Source>
DEVICE void raster_cluster(const Pipeline& p, DepthRule rule, const Source& source) {
    Workbench bench(p.vertex_stride);
    const int width = p.width, height = p.height, vertex_count = source.vertex_count;
    VECTORIZE for (int v = lane_index(); v < vertex_count; v += WARP_SIZE) {
        float3 clip = source.clip(v);
        Snapped s = snap(rule, clip);
        u32 cell = first_pixel(s.y, height) << 16 | first_pixel(s.x, width);
        u32 flags = clip.z >= rule.near ? NOT_INSIDE : NOT_INSIDE | BEHIND;
        bench.x[v] = s.x, bench.y[v] = s.y, bench.q[v] = s.q;
        bench.cell[v] = is_inside(rule, clip) ? cell : flags;
    }
    __syncwarp();  // Triangles read vertices that other lanes snapped.

    // In a dense mesh most triangles lie within one row or column of cells, between the centres.
    // Listing the others first keeps the lanes busy in the costly part below.
    int survivors = 0;
    for (int first = 0; first < source.triangle_count; first += WARP_SIZE) {
        int t = min(first + lane_index(), source.triangle_count - 1);
        u32 corners = source.corners(t);
        u32 a = bench.cell[corner_of(corners, 0)], b = bench.cell[corner_of(corners, 1)],
            c = bench.cell[corner_of(corners, 2)];
        u32 differ = (a ^ b) | (a ^ c);
        bool may_cover = ((differ & 0xFFFF) != 0) & (differ >> 16 != 0);
        bool needs_clipping = ((a | b | c) & NOT_INSIDE) != 0, is_behind = a & b & c & BEHIND;
        bool keep = (may_cover | needs_clipping) & !is_behind & (t == first + lane_index());
        warp_append(bench.lists, survivors, keep, t);
    }
    __syncwarp();  // Lanes take list entries that other lanes wrote.

    int queued[TIERS] = {0, 0, 0};
    for (int first = 0; first < survivors; first += WARP_SIZE) {
        int t = 0, tier = TIERS;
        if (first + lane_index() < survivors) {
            t = bench.lists[first + lane_index()];
            u32 corners = source.corners(t);
            u32 cells = bench.cell[corner_of(corners, 0)] | bench.cell[corner_of(corners, 1)] |
                        bench.cell[corner_of(corners, 2)];
            Triangle triangle = bench.triangle(corners);
            if (cells & NOT_INSIDE) {
                tier = UNCLIPPED;
            } else if (source.sides(t) & winding(triangle.area())) {
                Rect rect = triangle.rect(p);
                int extent =
                    max(triangle.right() - triangle.left(), triangle.bottom() - triangle.top());
                if (pixels_in(rect) <= p.small_pixels && extent <= SMALL_EXTENT) {
                    draw_small(p, rule, set_up(triangle, rect, source.id(t)));
                } else {
                    tier = pixels_in(rect) <= p.medium_pixels ? MEDIUM : LARGE;
                }
            }
        }
        if (warp_ballot(tier != TIERS) == 0) continue;
        UNROLL for (int k = 0; k < TIERS; k++) warp_append(bench.list(k), queued[k], tier == k, t);
    }
    __syncwarp();  // As above, and the next cluster must not overwrite what a lane still reads.
    if (queued[MEDIUM] + queued[LARGE] + queued[UNCLIPPED] == 0) return;

    auto setup_of = [&](int t) {
        Triangle triangle = bench.triangle(source.corners(t));
        return set_up(triangle, triangle.rect(p), source.id(t));
    };
    if (queued[MEDIUM]) {
        Queue<Setup> queue = QUEUE(p, medium);
        u64 first = queue.warp_reserve(queued[MEDIUM]);
        for (u32 i : across_warp(queued[MEDIUM]))
            queue.put(first + i, setup_of(bench.list(MEDIUM)[i]));
    }
    if (queued[LARGE]) {
        u64 first = QUEUE(p, large).warp_reserve(queued[LARGE]);
        for (u32 i : across_warp(queued[LARGE]))
            put_large(p, first + i, setup_of(bench.list(LARGE)[i]));
    }
    if (queued[UNCLIPPED]) {
        Queue<Unclipped> queue = QUEUE(p, unclipped);
        u64 first = queue.warp_reserve(queued[UNCLIPPED]);
        for (u32 i : across_warp(queued[UNCLIPPED])) {
            int t = bench.list(UNCLIPPED)[i];
            auto clip = [&](int k) { return source.clip(corner_of(source.corners(t), k)); };
            queue.put(first + i, {{clip(0), clip(1), clip(2)}, source.sides(t), source.id(t)});
        }
    }
    __syncwarp();
}
