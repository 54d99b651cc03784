// The Raster stage for points and lines. gpupipe/reference/sprites.py is the twin.
#include "raster/lines.cuh"
#include "raster/raster.cuh"

// A square at one depth needs no edge functions.
DEVICE void draw_point(const RasterState& state, Snapped at, int half, u64 id) {
    const Framebuffer& frame = state.frame;
    const u64 key = make_key(state.rule.bits(at.z), id);
    const PixelBox box = pixels_within(frame, at.x - half, at.y - half, at.x + half, at.y + half);
    for (int y = box.y0; y < box.y1; y++) {
        for (int x = box.x0; x < box.x1; x++) {
            auto key_beside = [&](int dx, int dy) {
                dx += x * PIXEL + PIXEL / 2 - at.x;
                dy += y * PIXEL + PIXEL / 2 - at.y;
                return point_covers(dx, dy, half) ? key : EMPTY_KEY;
            };
            auto key_at = [&](int s) {
                return MULTISAMPLE ? key_beside(16 * frame.sample_x[s], 16 * frame.sample_y[s])
                                   : key;
            };
            if (LENS) {
                draw_cell(state, x, y, key_beside);
            } else if (LAYERS) {
                add_layer(state, x, y, key_at);
            } else {
                for (int s = 0; s < plane_count(frame); s++) {
                    u64* stored = frame.keys + sample_at(frame, y * frame.pitch + x, s);
                    if (key_at(s) != EMPTY_KEY) depth_test(stored, key_at(s));
                }
            }
        }
    }
}

// A warp per meshlet, and a lane per point or half of a line.
KERNEL void __launch_bounds__(128, LENS ? 3 : 4)
    raster_sprites(CONSTANT Framebuffer frame, CONSTANT VertexPass vertex, CONSTANT RasterPass pass,
                   u64* start_time) {
    note_start(start_time);
    const RasterState state(frame, pass);
    for (u32 item : each_warp(vertex.meshlets.size())) {
        const PlacedMeshlet meshlet(vertex, vertex.meshlets[item]);
        const Geometry& geometry = meshlet.placed.geometry;
        if (geometry.corner_count == 1) {
            for (int t : across_warp(meshlet.triangle_count)) {
                const float3 clip = meshlet.clip(corner_of(meshlet.corners(t), 0));
                if (!is_inside(state.rule, clip)) continue;
                const u64 id = meshlet.id(t) - pass.id_base;
                draw_point(state, snap(state.rule, clip), geometry.half_width, id);
            }
            continue;
        }
        for (int first = 0; first < 2 * meshlet.triangle_count; first += WARP_SIZE) {
            const int half = first + lane_index();
            Triangle triangle = {};
            const bool shows = widen_line(frame, state.rule, meshlet, half, triangle);
            const u64 id = shows ? meshlet.id(half / 2) - pass.id_base : 0;
            raster_triangle(state, triangle, shows ? BOTH_SIDES : 0, id);
        }
    }
}
