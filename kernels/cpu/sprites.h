// Points and lines, with one point or half of a line in each lane.
#pragma once

#include "cpu/meshlet.h"
#include "raster/lines.cuh"

namespace simd {

DEVICE void draw_points(Rasterizer& out, Mask lanes, const Snapped& at, int half, U64 id) {
    const Framebuffer& frame = out.frame;
    const U64 key = make_key(DepthRule(*frame.view).bits(at.z), id);
    const PixelBox box = pixels_within(frame, at.x - half, at.y - half, at.x + half, at.y + half);
    lanes = lanes & (box.pixels() > 0);
    if (LENS) {
        return for_each_lane(lanes, [&](int i) {
            const Rect cells = rect_of({box.x0[i], box.y0[i], box.x1[i], box.y1[i]});
            out.draw_cells(cells, [&](Int dx, Int dy, Mask& covered) {
                covered =
                    covered & point_covers(dx + (cells.x0 * PIXEL + PIXEL / 2 - at.x[i]),
                                           dy + (cells.y0 * PIXEL + PIXEL / 2 - at.y[i]), half);
                return U64(key[i]);
            });
        });
    }
    auto draw = [&](Mask in_box, Int x, Int y, UInt pixel) {
        out.draw_pixels(in_box, x, y, pixel, [&](int s, Mask& covered) {
            const Int dx = (x << SUBPIXEL_BITS) + (PIXEL / 2 + 16 * frame.sample_x[s]) - at.x;
            const Int dy = (y << SUBPIXEL_BITS) + (PIXEL / 2 + 16 * frame.sample_y[s]) - at.y;
            if (MULTISAMPLE) covered = covered & point_covers(dx, dy, half);
            return key;
        });
    };
    out.walk_boxes(lanes, box, draw, [](Mask) {});
}

DEVICE void draw_points(Rasterizer& out, const PlacedMeshlet& points) {
    const int half = points.placed.geometry.half_width;
    const SnappedVertices vertices(out.frame, points, half);
    out.with_tiles_locked(vertices.rect, [&] {
        for (int first = 0; first < points.triangle_count; first += SIMD_WIDTH) {
            const Mask is_point = lane_numbers() < points.triangle_count - first;
            const UInt corners = select(is_point, corners_of(points, first), 0);
            const UInt t = select(is_point, UInt(lane_numbers() + first), 0);
            draw_points(out, is_point & !needs_clipping(vertices.cells(corners)),
                        vertices.vertex(corner_of(corners, 0)), half,
                        id_of(points, t, out.pass.id_base));
        }
    });
}

// A line may be short in the world and long on the screen, so all go to the bins.
DEVICE void draw_lines(Rasterizer& out, const PlacedMeshlet& lines) {
    for (int half = 0; half < 2 * lines.triangle_count; half++) {
        ::Triangle triangle;
        if (widen_line(out.frame, out.rule, lines, half, triangle) && triangle.area() != 0)
            out.binner.add_piece(triangle, lines.id(half / 2) - out.pass.id_base);
    }
}

}  // namespace simd
