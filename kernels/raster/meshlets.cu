// One warp rasterizes one meshlet. It snaps each vertex once, into shared memory, and passes on the
// triangles that may cover a pixel. raster.cuh has the overview.
#include "raster/cells.cuh"
#include "raster/clip.cuh"
#include "raster/raster.cuh"
#include "vertex/meshlet.cuh"

constexpr int TRIANGLES_PER_LANE = MESHLET_TRIANGLES / WARP_SIZE;
constexpr int VERTICES_AT_ONCE = 3;  // Most meshlets have up to 3 × 32.

// A warp's part of the block's shared memory. gpupipe/pipeline/passes/raster.py works out its size.
struct WarpMemory {
    u8* survivors;
    u32* cell;
    Snapped* snapped;

    DEVICE explicit WarpMemory(u32 vertex_stride) {
        survivors = dynamic_shared<u8>() + warp_index() * (MESHLET_TRIANGLES + 20 * vertex_stride);
        cell = reinterpret_cast<u32*>(survivors + MESHLET_TRIANGLES);
        snapped = reinterpret_cast<Snapped*>(cell + vertex_stride);
    }
    DEVICE Triangle triangle(u32 corners) const {
        return {snapped[corner_of(corners, 0)], snapped[corner_of(corners, 1)],
                snapped[corner_of(corners, 2)]};
    }
    DEVICE Edges<u32> cells(u32 corners) const {
        return {cell[corner_of(corners, 0)], cell[corner_of(corners, 1)],
                cell[corner_of(corners, 2)]};
    }
    // The chosen lanes append their triangles to the survivors.
    DEVICE void append(int& length, bool is_chosen, int t) const {
        const u32 lanes = warp_ballot(is_chosen);
        if (is_chosen) survivors[length + rank_in(lanes, lane_index())] = t;
        length += __popc(lanes);
    }
};

// Returns whether any vertex is not inside.
template <class Source>
DEVICE bool snap_vertices(const RasterState& state, const Source& source, WarpMemory shared) {
    const int count = source.vertex_count;
    u32 all_cells = 0;
    NO_UNROLL for (int first = lane_index(); first < count; first += VERTICES_AT_ONCE * WARP_SIZE) {
        float3 clips[VERTICES_AT_ONCE];  // All loads are under way before the first is needed.
        UNROLL for (int k = 0; k < VERTICES_AT_ONCE; k++) {
            const int v = first + k * WARP_SIZE;
            clips[k] = source.clip(k == 0 || v < count ? v : first);
        }
        UNROLL for (int k = 0; k < VERTICES_AT_ONCE; k++) {
            const int v = first + k * WARP_SIZE;
            const Snapped snapped = snap(state.rule, clips[k]);
            const u32 cell = cell_of(state.frame, state.rule, clips[k], snapped);
            all_cells |= cell;
            if (k > 0 && v >= count) continue;
            shared.snapped[v] = snapped;
            shared.cell[v] = cell;
        }
    }
    return warp_ballot(all_cells & NOT_INSIDE);
}

// Queues a triangle for clipping if it needs that, and says so.
template <class Source>
DEVICE bool divert(const RasterState& state, const Source& source, WarpMemory shared, int t) {
    if (!needs_clipping(shared.cells(source.corners(t)))) return false;
    const Unclipped triangle = unclipped_of(source, t, state.pass.id_base);
    const Queue<Unclipped>& queue = state.pass.unclipped;
    if (reaches_near_plane(state.rule, triangle)) queue.put(queue.reserve(1), triangle);
    return true;
}

// Listing the triangles that may cover a sample keeps the lanes busy in the costly steps after.
DEVICE int list_survivors(const Framebuffer& frame, WarpMemory shared, const u32* words) {
    int count = 0;
    UNROLL for (int k = 0; k < TRIANGLES_PER_LANE; k++) {
        const bool may_cover = OFF_CENTER ? spans_samples(frame, shared.triangle(words[k]))
                                          : spans_centers(shared.cells(words[k]));
        shared.append(count, may_cover, k * WARP_SIZE + lane_index());
    }
    return count;
}

// Where a meshlet's triangles face both ways, about half can go before they take up a lane.
template <class Source>
DEVICE int drop_back_faces(const Source& source, WarpMemory shared, int survivors) {
    const u32 sides = source.likely_sides();
    int kept = 0;
    for (int first = 0; first < survivors; first += WARP_SIZE) {
        const int t = shared.survivors[min(first + lane_index(), survivors - 1)];
        const bool faces_front = is_allowed(sides, shared.triangle(source.corners(t)).area());
        __syncwarp();  // Every lane has read its entry before any is overwritten.
        shared.append(kept, faces_front && first + lane_index() < survivors, t);
    }
    __syncwarp();
    return kept;
}

// A triangle for each lane. A far-off meshlet has only two or three survivors, so a batch fills up
// over many meshlets before it is drawn.
struct TriangleBatch {
    int count = 0;
    Triangle triangle = {};
    u32 sides = 0;
    u64 id = 0;

    template <class Source>
    DEVICE void add(const RasterState& state, const Source& source, WarpMemory shared,
                    int survivors) {
        NO_UNROLL for (int done = 0; done < survivors;) {
            const int taken = min(survivors - done, WARP_SIZE - count);
            const u32 place = lane_index() - count;
            if (place < taken) {
                const int t = shared.survivors[done + place];
                triangle = shared.triangle(source.corners(t));
                sides = source.sides(t);
                id = source.id(t) - state.pass.id_base;
            }
            done += taken;
            count += taken;
            if (count == WARP_SIZE) draw(state);
        }
    }
    DEVICE void draw(const RasterState& state) {
        raster_triangle(state, triangle, sides, id);
        sides = 0;
        count = 0;
    }
};

// Calls source_of(i) for each of `count` meshlets, and rasterizes it.
template <class SourceOf>
DEVICE void raster_each_meshlet(const RasterState& state, u32 count, u32 vertex_stride,
                                SourceOf source_of) {
    const WarpMemory shared(vertex_stride);
    // With so few meshlets that a GPU would wait on its slowest warps, two or four share out each.
    const u64 warps = gridDim.x * warps_per_block();
    const int part_bits = 2 * u64(count) <= warps ? 2 : count <= 4 * warps ? 1 : 0;
    const int part_size = MESHLET_TRIANGLES >> part_bits;
    TriangleBatch batch;
    for (u32 item : each_warp(count << part_bits)) {
        const auto source = source_of(item >> part_bits);
        const int begin = item * part_size % MESHLET_TRIANGLES;
        const int end = min(begin + part_size, source.triangle_count);
        // Each lane's triangles. A word of 0 has three equal corners, and so covers nothing.
        u32 words[TRIANGLES_PER_LANE];
        UNROLL for (int k = 0; k < TRIANGLES_PER_LANE; k++) {
            const int t = k * WARP_SIZE + lane_index();
            words[k] = t >= begin && t < end ? source.corners(t) : 0;
        }
        const bool reaches_outside = snap_vertices(state, source, shared);
        __syncwarp();  // Triangles read vertices that other lanes snapped.
        if (reaches_outside) {
            NO_UNROLL for (int t = begin + lane_index(); t < end; t += WARP_SIZE) {
                if (!divert(state, source, shared, t)) continue;
                // An index that varies would move `words` out of the registers.
                UNROLL for (int k = 0; k < TRIANGLES_PER_LANE; k++) words[k] *= k != t / WARP_SIZE;
            }
        }
        int survivors = list_survivors(state.frame, shared, words);
        __syncwarp();  // Lanes take list entries that other lanes wrote.
        if (survivors > WARP_SIZE && source.likely_sides() != BOTH_SIDES)
            survivors = drop_back_faces(source, shared, survivors);
        batch.add(state, source, shared, survivors);
        __syncwarp();  // The next meshlet must not overwrite what a lane still reads.
    }
    if (batch.count > 0) batch.draw(state);
}

// As many blocks to a multiprocessor as leave enough registers. Code for sm_100 and up needs more.
constexpr int PLAIN_BLOCKS = __CUDA_ARCH__ < 1000 ? 6 : 4;
constexpr int FUSED_BLOCKS = CUTOUTS ? 2 : LAYERS || OFF_CENTER ? 4 : PLAIN_BLOCKS;

// Vertex and Raster in one launch: vertices pass from one to the other in shared memory.
KERNEL void __launch_bounds__(128, FUSED_BLOCKS)
    vertex_raster(CONSTANT Framebuffer frame, CONSTANT VertexPass vertex, CONSTANT RasterPass pass,
                  u64* start_time) {
    note_start(start_time);
    raster_each_meshlet(RasterState(frame, pass), vertex.meshlets.size(), vertex.vertex_stride,
                        [&](u32 i) { return PlacedMeshlet(vertex, vertex.meshlets[i]); });
}

KERNEL void __launch_bounds__(128, CUTOUTS ? 2 : 4)
    raster_meshlets(CONSTANT Framebuffer frame, CONSTANT VertexPass vertex,
                    CONSTANT RasterPass pass, u64* start_time) {
    note_start(start_time);
    raster_each_meshlet(RasterState(frame, pass), meshlets_in_chunk(vertex), vertex.vertex_stride,
                        [&](u32 i) { return StoredMeshlet(vertex, i); });
}

KERNEL void __launch_bounds__(128, CUTOUTS ? 2 : 4)
    raster_array(CONSTANT Framebuffer frame, const float3* clip, const u32* triangles,
                 const u8* sides, u32 count, CONSTANT RasterPass pass, u64* start_time) {
    note_start(start_time);
    raster_each_meshlet(RasterState(frame, pass), blocks_of(count, MESHLET_TRIANGLES),
                        3 * MESHLET_TRIANGLES,
                        [&](u32 i) { return LooseTriangles(clip, triangles, sides, count, i); });
}
