// The CPU's Vertex and Raster, under the names of the GPU's kernels. Small triangles are drawn at
// once, and the rest wait in bins for tiles.cpp. See bins.h.
#include "cpu/sprites.h"

// Memory is slow, so a core asks for a meshlet's well before it draws that.
DEVICE void prefetch_meshlet(const VertexPass& vertex, u32 i) {
    if (i + 3 >= vertex.meshlets.size()) return;
    prefetch(&vertex.placed[vertex.meshlets[i + 3].instance], sizeof(Placed));
    const PlacedMeshlet next(vertex, vertex.meshlets[i + 1]);
    prefetch(next.positions, 12 * next.vertex_count);
    prefetch(next.corner_words, 4 * next.triangle_count);
    prefetch(next.placed.geometry.triangle_of_slot + next.first_slot, 4 * next.triangle_count);
}

KERNEL void vertex_raster(Framebuffer frame, VertexPass vertex, RasterPass pass, Tiles tiles,
                          u64* start_time) {
    note_start(start_time);
    simd::Rasterizer out(frame, pass, tiles);
    for (u32 i : each_thread(vertex.meshlets.size())) {
        prefetch_meshlet(vertex, i);
        out.draw_meshlet(PlacedMeshlet(vertex, vertex.meshlets[i]));
    }
}

KERNEL void raster_meshlets(Framebuffer frame, VertexPass vertex, RasterPass pass, Tiles tiles,
                            u64* start_time) {
    note_start(start_time);
    simd::Rasterizer out(frame, pass, tiles);
    for (u32 i : each_thread(meshlets_in_chunk(vertex))) out.draw_meshlet(StoredMeshlet(vertex, i));
}

KERNEL void raster_array(Framebuffer frame, const float3* clip, const u32* triangles,
                         const u8* sides, u32 count, RasterPass pass, Tiles tiles,
                         u64* start_time) {
    note_start(start_time);
    simd::Rasterizer out(frame, pass, tiles);
    for (u32 i : each_thread(blocks_of(count, MESHLET_TRIANGLES))) {
        out.draw_meshlet(LooseTriangles(clip, triangles, sides, count, i));
    }
}

KERNEL void raster_sprites(Framebuffer frame, VertexPass vertex, RasterPass pass, Tiles tiles,
                           u64* start_time) {
    note_start(start_time);
    simd::Rasterizer out(frame, pass, tiles);
    for (u32 i : each_thread(vertex.meshlets.size())) {
        prefetch_meshlet(vertex, i);
        const PlacedMeshlet meshlet(vertex, vertex.meshlets[i]);
        if (meshlet.placed.geometry.corner_count == 1)
            simd::draw_points(out, meshlet);
        else
            simd::draw_lines(out, meshlet);
    }
}

// Draws the bins into the Framebuffer, where another pass must see them before the tiles are
// shaded.
KERNEL void raster_bins(Framebuffer frame, RasterPass pass, Tiles tiles, u64* start_time) {
    note_start(start_time);
    simd::Scatterer out(frame, pass);
    for (u32 number : each_thread(simd::Tile::count(frame))) {
        simd::Tile tile(frame, tiles, number);
        if (!tile.has_bins_to_draw()) continue;
        if (LAYERS || LENS) {
            for_each_undrawn(
                frame, tiles, tile, pass.id_base, [&](const simd::BinnedTriangles& binned) {
                    one_by_one(frame, binned, binned.lanes,
                               [&](const Setup& setup, Rect part) { out.draw(setup, part); });
                });
            out.flush();
            tile.state.has_keys = true;
        } else {
            tile.state.has_keys ? tile.load_keys(frame) : tile.clear_keys(frame);
            simd::draw_bins(frame, tiles, tile, pass.id_base, &out.cutouts);
            tile.store_keys(frame);
        }
    }
}
