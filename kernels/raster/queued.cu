// Raster's launches for the triangles that are too big for one thread. raster.cuh has the overview.
#include "raster/clip.cuh"
#include "raster/raster.cuh"

// A warp per medium triangle. Clipping rides along in this launch, since both must come between
// the meshlets and the tiles.
KERNEL void __launch_bounds__(128, CUTOUTS                ? 2
                                   : LAYERS || OFF_CENTER ? 4
                                                          : 7)
    raster_medium(CONSTANT Framebuffer frame, CONSTANT RasterPass pass, u64* start_time) {
    note_start(start_time);
    const RasterState state(frame, pass);
    // One lane of a warp clips, as no two would go the same way. Warps count from the far end,
    // where they are the least likely to have a medium triangle too.
    const u32 warps = gridDim.x * warps_per_block();
    const u32 warp = warp_index() * gridDim.x + blockIdx.x;
    for (u32 item : share(pass.unclipped.size(), warps - 1 - warp, warps)) {
        if (lane_index() > 0) continue;
        const Unclipped& whole = pass.unclipped[item];
        for_each_clipped(frame, state.rule, whole, [&](const Triangle& piece) {
            put_large(pass, pass.large.reserve(1), queue_entry(frame, piece, whole.id));
        });
    }
    for (u32 item : each_warp(pass.medium.size())) {
        const Setup setup = pass.medium[item];
        draw_medium(state, setup);
    }
}

constexpr int TILE_SIDE = 32;
constexpr int THREAD_ROWS = 8;    // Four warps share a tile, with a column for each lane.
constexpr int TILE_BATCH = 2048;  // Triangles that a tile looks through between two barriers.

// A thread has the same pixels for every triangle, so its nearest keys can stay in registers.
struct Column {
    int x, top;
    u64 nearest[THREAD_ROWS];
};

// Every layer takes its place from one counter, and atomics on one address wait for each other. So
// here a warp counts its layers in all its rows first, and needs just one.
DEVICE void list_layers(const Scanner<i64>& scanner, int x, int top, int rows) {
    const RasterState& state = scanner.state;
    const Queue<Layer>& layers = state.frame.lists.layers;
    const int pitch = state.frame.pitch;
    u64 keys[THREAD_ROWS];
    u32 masks[THREAD_ROWS];
    u32 total = 0;
    UNROLL for (int j = 0; j < THREAD_ROWS; j++) {
        keys[j] = j < rows ? scanner.key_or_empty(scanner.sampler.at(0, j)) : EMPTY_KEY;
        masks[j] = warp_ballot(state.may_show(keys[j], x, top + j, (top + j) * pitch + x));
        total += __popc(masks[j]);
    }
    u64 first = layers.warp_reserve(total);
    if (first + total > layers.capacity) {
        for (u32 i : across_warp(total)) {  // The frame will be drawn again, but is shaded first.
            if (first + i < layers.capacity) layers.items[first + i].id = NO_ID;
        }
        return;
    }
    UNROLL for (int j = 0; j < THREAD_ROWS; j++) {
        if (masks[j] >> lane_index() & 1) {
            const u32 layer = u32(first) + rank_in(masks[j], lane_index());
            state.store_layer(layer, keys[j], x, top + j, CENTER);
            state.link_alone(layer, keys[j], (top + j) * pitch + x);
        }
        first += __popc(masks[j]);
    }
}

DEVICE void draw_large(const RasterState& state, const Setup& setup, Column& column) {
    const int rows = setup.rect.y1 - column.top;
    if (rows <= 0 || setup.rect.y0 >= column.top + THREAD_ROWS) return;
    const Scanner<i64> scanner = {state, sampler_at(setup, column.x, column.top), setup.id};
    if (LAYERS && !OFF_CENTER) return list_layers(scanner, column.x, column.top, rows);
    if (column.x >= setup.rect.x1) return;
    Edges<i64> edges = scanner.sampler.origin;
    if (CUTOUTS) {  // The alpha test is long, so there is one copy of it.
        NO_UNROLL for (int j = 0; j < min(rows, THREAD_ROWS); j++)
            scanner.draw_pixel(scanner.sampler.at(0, j), column.x, column.top + j, nullptr);
        return;
    }
    UNROLL for (int j = 0; j < THREAD_ROWS; j++) {
        const int y = column.top + j;
        if (j < rows && OFF_CENTER)
            scanner.draw_pixel(edges, column.x, y,
                               state.frame.keys + (y * state.frame.pitch + column.x));
        else if (j < rows && covers(edges))
            column.nearest[j] = min(column.nearest[j], scanner.key_at(edges));
        edges = edges + scanner.sampler.down;
    }
}

// A block per tile of the image. There are few large triangles, so each tile simply looks through
// all their rectangles for those that concern it.
KERNEL void __launch_bounds__(128, CUTOUTS                 ? 2
                                   : LENS                  ? 4
                                   : LAYERS || MULTISAMPLE ? 5
                                                           : 8)
    raster_large(CONSTANT Framebuffer frame, CONSTANT RasterPass pass, u64* start_time) {
    __shared__ u32 found[TILE_BATCH];
    __shared__ u32 found_count;
    note_start(start_time);
    const u32 count = pass.large.size();
    if (count == 0) return;
    const RasterState state(frame, pass);
    const u32 columns = blocks_of(frame.width, TILE_SIDE);
    for (u32 index : each_block(columns * blocks_of(frame.height, TILE_SIDE))) {
        const int x = index % columns * TILE_SIDE;
        const int y = index / columns * TILE_SIDE;
        const Rect tile = {u16(x), u16(y), u16(x + TILE_SIDE), u16(y + TILE_SIDE)};
        Column column = {x + lane_index(), y + warp_index() * THREAD_ROWS};
        UNROLL for (u64& key : column.nearest) key = EMPTY_KEY;
        for (u32 first = 0; first < count; first += TILE_BATCH) {
            if (threadIdx.x == 0) found_count = 0;
            __syncthreads();
            for (u32 i : across_block(min(count - first, u32(TILE_BATCH)))) {
                const Rect rect = pass.large_rects[first + i];
                if (overlaps(rect, tile) && may_touch(pass.large[first + i], overlap(rect, tile)))
                    found[atomicAdd_block(&found_count, 1u)] = first + i;
            }
            __syncthreads();  // The list is complete.
            for (u32 i = 0; i < found_count; i++) draw_large(state, pass.large[found[i]], column);
            __syncthreads();  // Everyone has read it.
        }
        UNROLL for (int j = 0; j < THREAD_ROWS; j++) {
            const u32 pixel = (column.top + j) * frame.pitch + column.x;
            if (column.nearest[j] != EMPTY_KEY) depth_test(&frame.keys[pixel], column.nearest[j]);
        }
    }
}
