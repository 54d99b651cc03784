// The Raster stage for triangles that are too big for one thread.
#include "raster/clip.cuh"

constexpr int TILE_BATCH = 2048;  // Triangles that a tile looks through between two barriers.

// Clips a triangle, and queues the fan of triangles that is left for the tiles.
DEVICE void clip_and_queue(const Pipeline& p, DepthRule rule, const Unclipped& source) {
    const float3* clip = source.clip;
    if (!source.sides || !is_finite(clip[0]) || !is_finite(clip[1]) || !is_finite(clip[2])) return;
    Polygon polygon = clip_triangle(rule, clip);
    auto corner = [&](int i) { return snap(rule, to_float(polygon.corners[i])); };
    for (int i = 2; i < polygon.count; i++) {
        Triangle triangle = {corner(0), corner(i - 1), corner(i)};
        Rect rect = triangle.rect(p);
        if (pixels_in(rect) == 0 || !(source.sides & winding(triangle.area()))) continue;
        put_large(p, QUEUE(p, large).reserve(1), set_up(triangle, rect, source.id));
    }
}

// A warp per medium triangle, stepping over its rectangle in stamps of 8×4 pixels.
// Clipping rides along in this launch, since both must come between the clusters and the tiles.
KERNEL void __launch_bounds__(128) raster_medium(const __grid_constant__ Pipeline p) {
    note_start(p);
    DepthRule rule(*p.view);
    for (u32 item : each_thread(QUEUE(p, unclipped).size()))
        clip_and_queue(p, rule, p.unclipped[item]);

    for (u32 item : each_warp(QUEUE(p, medium).size())) {
        const Setup setup = p.medium[item];
        Sampler<Wide> sampler(setup, rule);
        int left = setup.rect.x0 + lane_index() % STAMP_WIDTH;
        int top = setup.rect.y0 + lane_index() / STAMP_WIDTH;
        Edges<Wide> row = Sampler<Wide>::at(setup, left, top);
        for (int y = top; y < setup.rect.y1; y += STAMP_HEIGHT) {
            Edges<Wide> edges = row;
            for (int x = left; x < setup.rect.x1; x += STAMP_WIDTH) {
                if (sampler.covers(edges)) draw_fragment(p, y * p.pitch + x, sampler.key(edges));
                edges = edges + sampler.right * STAMP_WIDTH;
            }
            row = row + sampler.down * STAMP_HEIGHT;
        }
    }
}

DEVICE Rect overlap(Rect a, Rect b) {
    auto greater = [](int m, int n) { return u16(max(m, n)); };
    auto lesser = [](int m, int n) { return u16(min(m, n)); };
    return {greater(a.x0, b.x0), greater(a.y0, b.y0), lesser(a.x1, b.x1), lesser(a.y1, b.y1)};
}

// Whether each edge has some pixel of the rectangle on its inner side.
DEVICE bool may_touch(const Setup& setup, Rect r) {
    bool touches = true;
    UNROLL for (int k = 0; k < 3; k++) {
        Edge e = setup.edges[k];
        int x = e.dy < 0 ? r.x1 - 1 : r.x0, y = e.dx > 0 ? r.y1 - 1 : r.y0;
        touches &= edge_at(e, x, y) >= 0;
    }
    return touches;
}

// In a wide tile, most of a row may lie outside the triangle. This narrows [begin, end) to where
// the edges cross the row, with a pixel to spare; `covers` still has the last word.
DEVICE void narrow_row(Edges<Wide> row, float3 pixels_per_unit, int& begin, int& end) {
    float first = begin, last = end;
    auto narrow = [&](Wide value, float per_unit) {
        float crossing = -float(value) * per_unit;
        first = per_unit > 0 ? max(first, crossing - 1) : first;
        last = per_unit < 0 ? min(last, crossing + 2) : last;
    };
    narrow(row.a, pixels_per_unit.x), narrow(row.b, pixels_per_unit.y),
        narrow(row.c, pixels_per_unit.z);
    begin = int(min(first, float(end))), end = int(max(last, 0.0f));
}

// Draws the part of a triangle that lies in this block's tile. Each pixel of the tile belongs to
// one thread, the same for every triangle, so the depth test needs no atomic.
DEVICE void draw_in_tile(const Pipeline& p, DepthRule rule, const Setup& setup, Rect tile) {
    constexpr int STEP = WARP_SIZE * RASTER_LANES;
    Sampler<Wide> sampler(setup, rule);
    Rect rect = overlap(setup.rect, tile);
    int warps = warps_per_block(), left = tile.x0 + lane_index();
    int top = rect.y0 + ((warp_index() - rect.y0) & (warps - 1));
    Edges<Wide> row = Sampler<Wide>::at(setup, left, top);
    auto inverse = [](Wide step) { return step == 0 ? 0.0f : 1 / float(step); };
    float3 per_unit = {inverse(sampler.right.a), inverse(sampler.right.b),
                       inverse(sampler.right.c)};

    for (int y = top; y < rect.y1; y += warps, row = row + sampler.down * warps) {
        int begin = 0, end = rect.x1 - left;
        if (TILE_WIDTH > STEP) {
            begin = rect.x0 - left;
            if (end - begin > 2 * STEP) narrow_row(row, per_unit, begin, end);
        }
        u32 pixel = y * p.pitch + left;
        u64* keys = p.keys + pixel;
        for (int x = begin / STEP * STEP; x < end; x += STEP) {
            Edges<Wide> first = row + sampler.right * x;
            VECTORIZE for (int i = 0; i < RASTER_LANES; i++) {
                Edges<Wide> edges = first + sampler.right * i;
                if (LAYERS) {
                    if (x + i < end && sampler.covers(edges))
                        add_layer(p, pixel + x + i, sampler.key(edges));
                } else {
                    u64 key = sampler.key(edges), old = keys[x + i];
                    keys[x + i] = sampler.covers(edges) & (key < old) ? key : old;
                }
            }
            if (TILE_WIDTH == STEP) break;
        }
    }
}

// A block per tile of the image. There are few large triangles, so each tile simply looks through
// all their rectangles for those that concern it.
KERNEL void __launch_bounds__(256) raster_large(const __grid_constant__ Pipeline p) {
    __shared__ u32 found[TILE_BATCH];
    __shared__ u32 found_count;
    note_start(p);
    DepthRule rule(*p.view);
    u32 count = QUEUE(p, large).size(), columns = blocks_of(p.width, TILE_WIDTH);
    if (count == 0) return;
    for (u32 index : each_block(columns * blocks_of(p.height, TILE_HEIGHT))) {
        int x = index % columns * TILE_WIDTH, y = index / columns * TILE_HEIGHT;
        Rect tile = {u16(x), u16(y), u16(x + TILE_WIDTH), u16(y + TILE_HEIGHT)};
        for (u32 first = 0; first < count; first += TILE_BATCH) {
            if (threadIdx.x == 0) found_count = 0;
            __syncthreads();
            for (u32 i : across_block(min(count - first, u32(TILE_BATCH)))) {
                Rect r = p.large_rects[first + i];
                if ((r.y0 >= tile.y1) | (r.y1 <= tile.y0) | (r.x0 >= tile.x1) | (r.x1 <= tile.x0))
                    continue;
                if (may_touch(p.large[first + i], overlap(r, tile))) {
                    found[atomicAdd_block(&found_count, 1u)] = first + i;
                }
            }
            __syncthreads();  // The list is complete.
            for (u32 i = 0; i < found_count; i++) draw_in_tile(p, rule, p.large[found[i]], tile);
            __syncthreads();  // Everyone has read it.
        }
    }
}

// Past 2^34 triangles, ranges of ids are drawn in turn. After each, its winners' whole ids move to
// `winners`, and their keys take the id 0, which no triangle has, so that they keep all ties.
KERNEL void retire_ids(const __grid_constant__ Pipeline p) {
    note_start(p);
    for (u32 pixel : each_thread(p.height * p.pitch)) {
        u64 key = p.keys[pixel];
        if (key == EMPTY_KEY || (key & ID_MASK) == 0) continue;
        p.winners[pixel] = p.id_base + (key & ID_MASK);
        p.keys[pixel] = key & ~ID_MASK;
    }
}
