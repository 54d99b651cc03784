// One core rasterizes one meshlet, with a vertex or a triangle in each lane.
#pragma once

#include "cpu/scatter.h"
#include "raster/clip.cuh"
#include "vertex/meshlet.cuh"

namespace simd {

// What the sources of vertex/meshlet.cuh give, for a vector of vertices or triangles.
template <class Source>
DEVICE Float3 clip_of(const Source& source, int first) {
    float3 clip[SIMD_WIDTH + 1];
    FOR_LANES(i) clip[i] = source.clip(min(first + i, source.vertex_count - 1));
    return gather(clip, UInt(lane_numbers()));
}
DEVICE Float3 clip_of(const PlacedMeshlet& source, int first) {
    return ToClip(source.placed)(load_run(source.positions + first));
}
DEVICE UInt corners_of(const LooseTriangles& source, int first) {
    return each_lane<UInt>([&](int i) { return source.corners(first + i); });
}
DEVICE UInt corners_of(const PlacedMeshlet& source, int first) {
    return UInt::load(source.corner_words + first);
}
DEVICE U64 id_of(const LooseTriangles& source, UInt t, u64) { return {0, t + source.first}; }
DEVICE U64 id_of(const PlacedMeshlet& source, UInt t, u64 id_base) {
    const u32* triangles = source.placed.geometry.triangle_of_slot + source.first_slot;
    return U64(source.placed.first_id - id_base) +
           gather_few<UInt>(triangles, source.triangle_count, t);
}
DEVICE UInt sides_of(const LooseTriangles& source, UInt t, UInt) {
    return each_lane<UInt>([&](int i) { return source.sides(t[i]); });
}
DEVICE UInt sides_of(const PlacedMeshlet& source, UInt, UInt corners) {
    if (source.is_all_front) return source.placed.sides;
    auto corner = [&](int k) { return gather(source.positions, corner_of(corners, k)); };
    return allowed_sides(source.placed, corner(0), corner(1), corner(2));
}

struct SnappedVertices {
    static constexpr int MOST = 3 * MESHLET_TRIANGLES;
    // AVX-512 can pick from many vertices in registers. Other CPUs are quicker loading whole ones.
    static constexpr bool BY_VERTEX = SIMD_WIDTH < 16;
    alignas(64) u32 x[MOST], y[MOST], z[MOST], cell[MOST];
    alignas(64) float4 whole[MOST];
    int count;
    bool reaches_outside;
    Rect rect;  // The pixels that the meshlet may cover, if it does not reach outside.

    template <class Source>
    DEVICE SnappedVertices(const Framebuffer& frame, const Source& source, int margin)
        : count(source.vertex_count) {
        const DepthRule rule(*frame.view);
        Mask is_outside = false;
        Int left = GUARD_BAND, top = GUARD_BAND, right = -GUARD_BAND, bottom = -GUARD_BAND;
        for (int first = 0; first < count; first += SIMD_WIDTH) {
            const Float3 clip = clip_of(source, first);
            const Snapped at = snap(rule, clip);
            const UInt own_cell = cell_of(frame, rule, clip, at);
            if (BY_VERTEX) {
                store_transposed(whole + first, {Float::of(at.x), Float::of(at.y), at.z, at.z});
            } else {
                at.x.store(x + first);
                at.y.store(y + first);
                at.z.store(z + first);
            }
            own_cell.store(cell + first);
            const Mask is_vertex = lane_numbers() < count - first;
            const Mask counts = is_vertex & (own_cell != NOT_INSIDE);
            is_outside = is_outside | is_vertex & !counts;
            left = select(counts, min(left, at.x), left);
            top = select(counts, min(top, at.y), top);
            right = select(counts, max(right, at.x), right);
            bottom = select(counts, max(bottom, at.y), bottom);
        }
        reaches_outside = any(is_outside);
        rect =
            rect_of(::pixels_within(frame, least_lane(left) - margin, least_lane(top) - margin,
                                    greatest_lane(right) + margin, greatest_lane(bottom) + margin));
    }

    DEVICE Snapped vertex(UInt v) const {
        if (BY_VERTEX) return snapped_of(gather_scattered<4, 4>(whole, v));
        return {gather_few<Int>(x, count, v), gather_few<Int>(y, count, v),
                gather_few<Float>(z, count, v)};
    }
    DEVICE Triangle triangle(UInt corners) const {
        return {vertex(corner_of(corners, 0)), vertex(corner_of(corners, 1)),
                vertex(corner_of(corners, 2))};
    }
    DEVICE Edges<UInt> cells(UInt corners) const {
        auto at = [&](int k) { return gather_few<UInt>(cell, count, corner_of(corners, k)); };
        return {at(0), at(1), at(2)};
    }
};

struct Rasterizer : Scatterer {
    const Tiles& tiles;
    Binner binner;

    DEVICE Rasterizer(const Framebuffer& frame, const RasterPass& pass, const Tiles& tiles)
        : Scatterer(frame, pass), tiles(tiles), binner(frame, tiles, pass.id_base) {}
    DEVICE ~Rasterizer() {
        binner.flush();
        atomicAdd(&*tiles.large_count, binner.large);
    }

    DEVICE int small_pixels() const { return min(pass.small_pixels, CPU_SMALL_PIXELS); }

    template <class Draw>
    DEVICE void with_tiles_locked(Rect rect, Draw draw) {
        lock_tiles(frame, tiles.states, rect);
        draw();
        flush();
        unlock_tiles(frame, tiles.states, rect);
    }

    // Draws the small ones, if their tiles are locked, and bins the rest.
    DEVICE void draw_triangles(Mask lanes, const Triangle& t, UInt sides, U64 id, bool is_locked) {
        const PixelBox box = t.box(frame);
        const Mask fits = t.fits_32_bits();
        const Float area = t.area<Int>();  // Right where it fits.
        lanes = lanes & (box.pixels() > 0) & (is_allowed(sides, area) | !fits);
        const Mask is_small =
            lanes & fits & (box.pixels() <= small_pixels()) & (is_locked && !LENS);
        if (any(is_small)) draw_small(is_small, t, area, box, id);
        for_each_lane(lanes & !is_small, [&](int i) {
            const ::Triangle one = lane_of(t, i);
            const Rect rect = rect_of({box.x0[i], box.y0[i], box.x1[i], box.y1[i]});
            if (!::is_allowed(sides[i], one.area())) return;
            if (LENS && is_locked)
                draw(queue_entry(frame, one, id[i]), rect);
            else
                binner.add(one, id[i], rect, pixels_in(rect) > CPU_SMALL_PIXELS);
        });
    }

    DEVICE void draw_small(Mask lanes, const Triangle& t, Float area, const PixelBox& box, U64 id) {
        const Scanner<Int> scanner(frame, set_up<Int>(t, area, box.x0, box.y0), id);
        const Edges<Int> right = scanner.sampler.right;
        const Edges<Int> back = right * (1 + box.x0 - box.x1) + scanner.sampler.down;
        Edges<Int> edges = scanner.sampler.origin;
        auto draw = [&](Mask in_box, Int x, Int y, UInt pixel) {
            draw_pixels(in_box, x, y, pixel, scanner, edges);
        };
        walk_boxes(lanes, box, draw, [&](Mask ends_row) {
            edges = edges + Edges<Int>{select(ends_row, back.x, right.x),
                                       select(ends_row, back.y, right.y),
                                       select(ends_row, back.z, right.z)};
        });
    }

    template <class Source>
    OUT_OF_LINE void clip(const Source& source, int t) {
        const Unclipped triangle = unclipped_of(source, t, pass.id_base);
        if (!reaches_near_plane(rule, triangle)) return;
        pass.unclipped.reserve(1);  // Only for the frame's statistics.
        for_each_clipped(frame, rule, triangle,
                         [&](const ::Triangle& piece) { binner.add_piece(piece, triangle.id); });
    }

    template <class Source>
    DEVICE void draw_meshlet(const Source& source) {
        const SnappedVertices vertices(frame, source, 0);
        // Listing the triangles that may cover a sample keeps the lanes busy in the costly steps.
        u32 survivors[MESHLET_TRIANGLES + SIMD_WIDTH],
            their_corners[MESHLET_TRIANGLES + SIMD_WIDTH];
        int count = 0;
        for (int first = 0; first < source.triangle_count; first += SIMD_WIDTH) {
            const Int t = lane_numbers() + first;
            // A word of 0 has three equal corners, and so covers nothing.
            const UInt corners = select(t < source.triangle_count, corners_of(source, first), 0);
            const Edges<UInt> cells = vertices.cells(corners);
            Mask survives = OFF_CENTER ? spans_samples(frame, vertices.triangle(corners))
                                       : spans_centers(cells);
            if (vertices.reaches_outside) {
                const Mask is_clipped = needs_clipping(cells) & (t < source.triangle_count);
                for_each_lane(is_clipped, [&](int i) { clip(source, first + i); });
                survives = survives & !is_clipped;
            }
            store_chosen(survivors + count, survives, UInt(t));
            store_chosen(their_corners + count, survives, corners);
            count += __popc(survives.bits());
        }
        if (count == 0) return;
        // Locking many tiles would keep other cores waiting. And if most triangles must be binned
        // anyway, binning all saves those tiles a trip through the Framebuffer.
        const Rect rect = vertices.rect;
        const bool is_dense =
            LENS || pixels_in(rect) <= small_pixels() * source.triangle_count * 2 / 3;
        const bool is_compact =
            max(rect.x1 - rect.x0, rect.y1 - rect.y0) <= 3 * TILE_SIDE && is_dense;
        with_tiles_locked(is_compact ? rect : Rect{}, [&] {
            for (int first = 0; first < count; first += SIMD_WIDTH) {
                const Mask lanes = lane_numbers() < count - first;
                const UInt t = select(lanes, UInt::load(survivors + first), 0);
                const UInt corners = select(lanes, UInt::load(their_corners + first), 0);
                draw_triangles(lanes, vertices.triangle(corners), sides_of(source, t, corners),
                               id_of(source, t, pass.id_base), is_compact);
            }
        });
        binner.flush();
    }
};

}  // namespace simd
