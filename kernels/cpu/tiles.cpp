// The CPU's schedule for everything that works on pixels. A core takes a tile through the rest of
// Raster, and through Fragment and Blend, while it is in the cache, and writes only the outputs.
//
//   raster.cpp      comes first: Vertex, and Raster for small triangles
//   bins.h          how the larger ones get here
//   tile.h          a tile's keys
//   scan.h          its depth test
//   colors.h        its Fragment and Blend, through gbuffer.h or packets.h
//   mathematics.h   where the arithmetic comes from
#include "cpu/colors.h"
#include "cpu/describe.h"
#include "cpu/scan.h"

namespace simd {

DEVICE bool is_plain(const Framebuffer& frame, const BlendPass& blend) {
    return !frame.view->linear && !(FULL_SHADING && blend.background_image);
}

DEVICE void fill_background(const Framebuffer& frame, const BlendPass& blend, Rect rect) {
    const u32 bytes = blend.background_bytes;
    for (int y = rect.y0; y < rect.y1; y++) {
        u32* row = frame.view->color + u64(y) * frame.width;
        for (int x = rect.x0; x < rect.x1; x++) row[x] = bytes;
    }
}

// Gives the number of pixels that show something.
DEVICE u32 draw_tile(const Framebuffer& frame, const FragmentPass& fragment, const BlendPass& blend,
                     const Tiles& tiles, const TileSteps& steps, u32 number) {
    Tile tile(frame, tiles, number);
    // A lens's states are those of its cells. Merged parts come to Blend with no states at all.
    const bool has_keys = tile.state.has_keys || LENS || (steps.blends && !steps.shades);
    const bool has_bins = tile.has_bins_to_draw();
    if (!has_keys && !has_bins && !steps.describes && is_plain(frame, blend)) {
        if (steps.blends) fill_background(frame, blend, tile.rect);
        return 0;
    }
    has_keys ? tile.load_keys(frame) : tile.clear_keys(frame);
    if (has_bins) draw_bins(frame, tiles, tile, 0, nullptr);

    u32 covered = 0;
    if (steps.describes) covered = describe_tile(frame, fragment.scene, tile);
    TileColors colors(frame, fragment, tile);
    if (!NO_SHADING && steps.shades) colors.shade(tiles);
    if (steps.shades && !steps.blends) colors.store_surface();
    if (steps.blends && !steps.shades) colors.load_surface();
    if (steps.blends) covered = colors.blend(blend);

    if (!steps.is_last) return 0;
    if (has_keys) tile.empty_framebuffer(frame);
    return covered;
}

}  // namespace simd

KERNEL void draw_tiles(Framebuffer frame, FragmentPass fragment, BlendPass blend, Tiles tiles,
                       TileSteps steps, u64* start_time) {
    note_start(start_time);
    u32 covered = 0;
    for (u32 number : each_thread(simd::Tile::count(frame))) {
        covered += simd::draw_tile(frame, fragment, blend, tiles, steps, number);
    }
    count_covered(frame, covered);
}
