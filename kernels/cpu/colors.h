// A tile's Fragment and Blend stages.
#pragma once

#include "cpu/lighting.h"
#include "cpu/planes.h"

namespace simd {

struct TileColors {
    const Framebuffer& frame;
    const FragmentPass& pass;
    const Tile& tile;
    // A triangle is shaded once in a pixel. Its colour is with the first sample that it won, and so
    // is the mask of all those samples. Other samples' masks are 0.
    UInt masks[TILE_PLANES][TILE_STAMPS];
    Float3 light[TILE_PLANES][TILE_STAMPS];

    DEVICE TileColors(const Framebuffer& frame, const FragmentPass& pass, const Tile& tile)
        : frame(frame), pass(pass), tile(tile) {}

    // Fills in the masks, and calls visit(stamp, s, ids) for the samples that are first.
    template <class Visit>
    DEVICE void find_winners(Visit visit) {
        tile.for_each_stamp([&](Stamp stamp) {
            U64 ids[TILE_PLANES];
            for (int s = 0; s < sample_count(frame); s++) ids[s] = tile.winners(frame, stamp, s);
            for (int s = 0; s < sample_count(frame); s++) {
                UInt mask = select(is_triangle(ids[s]), UInt(1u << s), 0);
                for (int t = s + 1; t < sample_count(frame) && !frame.supersample && any(mask != 0);
                     t++) {
                    const Mask joins = (mask != 0) & (ids[t] == ids[s]);
                    mask = select(joins, mask | 1u << t, mask);
                    ids[t] = select(joins, NO_ID, ids[t]);
                }
                if (MULTISAMPLE) masks[s][stamp.number] = mask;
                visit(stamp, s, ids[s]);
            }
        });
    }

    // As a Target for packets.h.
    DEVICE void shade(const Packet& packet, const Placed& placed, const Corners& corners) {
        Surface surface(*frame.view, placed, corners,
                        tile.subpixel(frame, UInt::load(packet.places)));
        packet.store(light[0], simd::shade<false>(frame, pass, surface).light);
    }

    OUT_OF_LINE void shade(const Tiles& tiles) {
        if (USES_GBUFFER) {
            GBuffer g(frame, pass, tile, light[0]);
            fill_by_planes(g, tiles);
            g.fill_the_rest();
            for (u32 first = 0; first < TILE_STAMPS; first += BAND) light_band(g, first);
            return;
        }
        Packer<TileColors&> packer(pass.scene, *this);
        find_winners([&](Stamp stamp, int s, const U64& ids) {
            packer.add(ids, (s * TILE_STAMPS + stamp.number) * SIMD_WIDTH);
        });
        packer.flush();
    }

    // Between a Fragment and a Blend that are not fused, colours wait in the Framebuffer.
    OUT_OF_LINE void store_surface() {
        find_winners([&](Stamp stamp, int s, const U64& ids) {
            float4* plane = frame.surface + sample_at(frame, 0, s);
            const UInt pixels = stamp.pixels(frame.pitch);
            for_each_lane(is_triangle(ids), [&](int i) {
                plane[pixels[i]] = ::extend(light[s][stamp.number][i], 0);
            });
        });
    }
    OUT_OF_LINE void load_surface() {
        find_winners([&](Stamp stamp, int s, const U64&) {
            const float4* plane = frame.surface + sample_at(frame, 0, s);
            light[s][stamp.number] = xyz(gather(plane, stamp.pixels(frame.pitch)));
        });
    }

    // What a sample's layers add up to.
    DEVICE Veil front_of(Stamp stamp, int s) const {
        Veil front = {splat(0), splat(1)};
        const Mask has_layers = tile.has_layers(frame, stamp, s);
        if (!any(has_layers)) return front;
        const float* fronts = &frame.lists.fronts[sample_at(frame, 0, s)].light.x;
        const UInt first = stamp.pixels(frame.pitch) * 6;
        const Float4 last = gather_words<4, 1>(fronts + 2, first);
        return {select(has_layers, gather_three(fronts, first), front.light),
                select(has_layers, Float3{last.y, last.z, last.w}, front.through)};
    }

    // The mean of each pixel's samples.
    DEVICE Veil resolve(Stamp stamp) const {
        const int count = sample_count(frame);
        Veil mean = {splat(0), splat(0)};
        for (int s = 0; s < count; s++) {
            Veil sample = {splat(0), splat(1)};
            for (int first = 0; first <= s; first++) {
                const Mask is_won = MULTISAMPLE ? (masks[first][stamp.number] & 1u << s) != 0
                                                : tile.is_won(frame, stamp, 0);
                sample = {select(is_won, light[first][stamp.number], sample.light),
                          select(is_won, splat(0), sample.through)};
            }
            if (LAYERS) sample = front_of(stamp, s).over(sample);
            if (!MULTISAMPLE) return sample;
            mean.add(sample, 1.0f / count);
        }
        return mean;
    }

    // Gives the number of pixels that show something.
    OUT_OF_LINE u32 blend(const BlendPass& given) const {
        const BlendPass pass = given;  // A copy stays in registers.
        auto finish = [&](Stamp stamp) {
            const UInt outputs = select(stamp.is_in_image(), stamp.pixels(frame.width), 0);
            return finish_pixel(pass, resolve(stamp), outputs);
        };
        u32 covered = 0;
        const Image<u32> color = {frame.view->color, frame.width};
        tile.for_each_stamp([&](Stamp stamp) {
            const Finished finished = finish(stamp);
            color.store(stamp, finished.bytes);
            covered += __popc((finished.is_covered & stamp.is_in_image()).bits());
        });
        const Image<float4> linear = {frame.view->linear, frame.width};
        if (linear.first)
            tile.for_each_stamp([&](Stamp stamp) { linear.store(stamp, finish(stamp).linear); });
        return covered;
    }
};

}  // namespace simd
