// The Raster stage for triangles that are too big for one thread.
#include "raster/clip.cuh"
#include "raster/draw.cuh"

constexpr int TILE_BATCH = 2048;  // Triangles that a tile looks through between two barriers.

// Clips a triangle, and queues the fan of triangles that is left for the tiles.
DEVICE void clip_and_queue(const Pipeline& p, DepthRule rule, const Unclipped& source) {
    const float3* clip = source.clip;
    if (!source.sides || !is_finite(clip[0]) || !is_finite(clip[1]) || !is_finite(clip[2])) return;
    Polygon polygon = clip_triangle(rule, clip);
    auto corner = [&](int i) { return snap_clipped(rule, to_float(polygon.corners[i])); };
    if (LAYERS && polygon.count > 3) p.totals->clipped_layers = 1;
    for (int i = 2; i < polygon.count; i++) {
        Triangle triangle = {corner(0), corner(i - 1), corner(i)};
        if (pixels_in(triangle.rect(p)) == 0 || !(source.sides & winding(triangle.area())))
            continue;
        put_large(p, QUEUE(p, large).reserve(1), queue_entry(p, triangle, source.id));
    }
}

// A warp per medium triangle, stepping over its rectangle in stamps of 8×4 pixels.
// Clipping rides along in this launch, since both must come between the clusters and the tiles.
KERNEL void __launch_bounds__(128, LAYERS || OFF_CENTER ? 4 : 7)
    raster_medium(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    Pen pen(p);
    // One lane of a warp clips, as no two would go the same way. Warps count from the far end,
    // where they are the least likely to have a medium triangle too.
    u32 warps = gridDim.x * warps_per_block(), warp = warp_index() * gridDim.x + blockIdx.x;
    for (u32 item : share(QUEUE(p, unclipped).size(), warps - 1 - warp, warps)) {
        if (lane_index() == 0) clip_and_queue(p, pen.rule, p.unclipped[item]);
    }

    constexpr int STEP = STAMP_WIDTH * RASTER_LANES;
    for (u32 item : each_warp(QUEUE(p, medium).size())) {
        const Setup setup = p.medium[item];
        Claim claim(p);
        claim.cover(setup.rect.x0, setup.rect.y0, setup.rect.x1, setup.rect.y1);
        int left = (setup.rect.x0 & -RASTER_LANES) + lane_index() % STAMP_WIDTH;
        int top = setup.rect.y0 + lane_index() / STAMP_WIDTH;
        Brush<Wide> brush = {pen, sampler_at(setup, left, top), setup.id};
        Edges<Wide> row = brush.sampler.origin;
        NO_UNROLL for (int y = top; y < setup.rect.y1; y += STAMP_HEIGHT) {
            Edges<Wide> edges = row;
            NO_UNROLL for (int x = left; x < setup.rect.x1; x += STEP) {
                brush.draw<true>(edges, x, y, p.keys + (y * p.pitch + x));
                edges = edges + brush.sampler.right * STEP;
            }
            row = row + brush.sampler.down * STAMP_HEIGHT;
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
        int x = e.right > 0 ? r.x1 - 1 : r.x0, y = e.down > 0 ? r.y1 - 1 : r.y0;
        if (OFF_CENTER) x += e.right > 0 ? 1 : -1, y += e.down > 0 ? 1 : -1;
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
    narrow(row.x, pixels_per_unit.x), narrow(row.y, pixels_per_unit.y),
        narrow(row.z, pixels_per_unit.z);
    begin = int(min(first, float(end))), end = int(max(last, 0.0f));
}

constexpr int TILE_STEP = WARP_SIZE * RASTER_LANES, THREAD_ROWS = TILE_HEIGHT / TILE_WARPS;

// Each pixel of a tile belongs to one thread, the same for every triangle, so the depth test needs
// no atomic. Where a thread has just one column, its nearest keys stay in registers until the end.
struct TileKeys {
    static constexpr bool IS_ONE_COLUMN = TILE_WIDTH == WARP_SIZE;
    static constexpr bool IN_REGISTERS = IS_ONE_COLUMN && !OFF_CENTER;
    const Pipeline& p;
    int left, top;  // This thread's first pixel.
    u64 nearest[THREAD_ROWS];

    DEVICE TileKeys(const Pipeline& p, Rect tile)
        : p(p), left(tile.x0 + lane_index()), top(tile.y0 + warp_index() * THREAD_ROWS) {
        UNROLL for (u64& key : nearest) key = EMPTY_KEY;
    }
    DEVICE u32 pixel(int j) const { return (top + j) * p.pitch + left; }
    DEVICE u64* row(int j) { return IN_REGISTERS ? &nearest[j] : p.keys + pixel(j); }
    DEVICE void store() {
        UNROLL for (int j = 0; j < THREAD_ROWS; j++) {
            // As a thread need not wait for it, this is quicker than loading and comparing.
            if (nearest[j] != EMPTY_KEY) atomicMin(&p.keys[pixel(j)], nearest[j]);
        }
    }
};

// Every layer takes its place from one counter, and atomics on one address wait for each other. So
// here a warp counts its layers in all its rows first, and needs just one.
DEVICE void list_layers_in_tile(const Brush<Wide>& brush, int left, int top, int rows) {
    const Pipeline& p = brush.pen.p;
    u64 keys[THREAD_ROWS];
    u32 masks[THREAD_ROWS], total = 0;
    UNROLL for (int j = 0; j < THREAD_ROWS; j++) {
        const Edges<Wide> edges = brush.sampler.at(0, j);
        keys[j] = j < rows && covers(edges) ? brush.key_at(edges) : EMPTY_KEY;
        masks[j] =
            warp_ballot(brush.pen.may_show(keys[j], left, top + j, (top + j) * p.pitch + left));
        total += __popc(masks[j]);
    }
    u64 first = make_queue(p.layers, p.layers_capacity, &p.totals->layers).warp_reserve(total);
    if (first + total > p.layers_capacity) {
        for (u32 i : across_warp(total)) {  // The frame will be drawn again, but is shaded first.
            if (first + i < p.layers_capacity) p.layers[first + i].id = NO_ID;
        }
        return;
    }
    UNROLL for (int j = 0; j < THREAD_ROWS; first += __popc(masks[j++])) {
        if (!(masks[j] >> lane_index() & 1)) continue;
        const u32 layer = u32(first) + rank_in(masks[j], lane_index());
        brush.pen.store_layer(layer, keys[j], left, top + j, CENTER);
        brush.pen.link<false>(layer, keys[j], (top + j) * p.pitch + left);
    }
}

DEVICE void draw_in_tile(Pen& pen, const Setup& setup, TileKeys& keys) {
    const int first_row = setup.rect.y0 - keys.top, end_row = setup.rect.y1 - keys.top;
    const int width = min(setup.rect.x1 - keys.left, TILE_WIDTH);
    if (end_row <= 0 || first_row >= THREAD_ROWS) return;
    Brush<Wide> brush = {pen, sampler_at(setup, keys.left, keys.top), setup.id};
    if (LAYERS && TileKeys::IN_REGISTERS)
        return list_layers_in_tile(brush, keys.left, keys.top, end_row);
    if (width <= 0) return;
    const Sampler<Wide>& sampler = brush.sampler;
    Edges<Wide> row = sampler.origin;
    if (TileKeys::IS_ONE_COLUMN) {
        UNROLL for (int j = 0; j < THREAD_ROWS; j++, row = row + sampler.down) {
            if (j < end_row) brush.draw<false>(row, keys.left, keys.top + j, keys.row(j));
        }
        return;
    }
    auto inverse = [](Wide step) { return step == 0 ? 0.0f : 1 / float(step); };
    float3 per_unit = {inverse(sampler.right.x), inverse(sampler.right.y),
                       inverse(sampler.right.z)};
    for (int j = max(first_row, 0); j < min(end_row, THREAD_ROWS); j++) {
        int begin = max(setup.rect.x0 - keys.left, 0), end = width;
        Edges<Wide> widest = OFF_CENTER ? sampler.at(0, j) + sampler.slack() : sampler.at(0, j);
        if (end - begin > 2 * TILE_STEP) narrow_row(widest, per_unit, begin, end);
        for (int x = begin & -TILE_STEP; x < end; x += TILE_STEP) {
            brush.draw<false>(sampler.at(x, j), keys.left + x, keys.top + j, keys.row(j) + x);
        }
    }
}

// A block per tile of the image. There are few large triangles, so each tile simply looks through
// all their rectangles for those that concern it.
KERNEL void __launch_bounds__(128, LENS                    ? 4
                                   : LAYERS || MULTISAMPLE ? 5
                                                           : 8)
    raster_large(const __grid_constant__ Pipeline given) {
    __shared__ u32 found[TILE_BATCH];
    __shared__ u32 found_count;
    const Pipeline& p = start_kernel(given);
    Pen pen(p);
    u32 count = QUEUE(p, large).size(), columns = blocks_of(p.width, TILE_WIDTH);
    if (count == 0) return;
    for (u32 index : each_block(columns * blocks_of(p.height, TILE_HEIGHT))) {
        int x = index % columns * TILE_WIDTH, y = index / columns * TILE_HEIGHT;
        Rect tile = {u16(x), u16(y), u16(x + TILE_WIDTH), u16(y + TILE_HEIGHT)};
        TileKeys keys(p, tile);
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
            for (u32 i = 0; i < found_count; i++) draw_in_tile(pen, p.large[found[i]], keys);
            __syncthreads();  // Everyone has read it.
        }
        keys.store();
    }
}

// Past 2^34 triangles, ranges of ids are drawn in turn. After each, its winners' whole ids move to
// `winners`, and their keys take the id 0, which no triangle has, so that they keep all ties.
KERNEL void retire_ids(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    for (u32 pixel : each_thread(p.plane_count * p.plane_size)) {
        u64 key = p.keys[pixel];
        if (key == EMPTY_KEY || (key & ID_MASK) == 0) continue;
        p.winners[pixel] = p.id_base + (key & ID_MASK);
        p.keys[pixel] = key & ~ID_MASK;
    }
}
