// A tile's Fragment and Blend stages.
#pragma once

#include "cpu/packets.h"
#include "cpu/tile.h"

namespace simd {

struct TileColors {
    const Framebuffer& frame;
    const Tile& tile;
    // A triangle is shaded once in a pixel. Its colour is with the first sample that it won, and so
    // is the mask of all those samples. Other samples' masks are 0.
    UInt masks[TILE_PLANES][TILE_STAMPS];
    Float3 light[TILE_PLANES][TILE_STAMPS];

    DEVICE TileColors(const Framebuffer& frame, const Tile& tile) : frame(frame), tile(tile) {}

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
                masks[s][stamp.number] = mask;
                visit(stamp, s, ids[s]);
            }
        });
    }

    // As a Target for packets.h. A place counts lanes through all the stamps and planes.
    DEVICE Float2 subpixel(UInt places) const {
        const Int lane = Int(places) & (SIMD_WIDTH - 1);
        const Int stamp = Int(places) >> __builtin_ctz(SIMD_WIDTH) & (TILE_STAMPS - 1);
        const Int x = ((stamp & (STAMPS_ACROSS - 1)) << 2) + (lane & 3) + tile.rect.x0;
        const Int y =
            (stamp >> __builtin_ctz(STAMPS_ACROSS)) * STAMP_ROWS + (lane >> 2) + tile.rect.y0;
        const Int s = Int(places) >> __builtin_ctz(TILE_SIDE * TILE_SIDE);
        return sample_place(frame, x, y, MULTISAMPLE && frame.supersample ? s : CENTER);
    }
    DEVICE void store(const Packet& packet, const Colors& colors) {
        Float3* all = &light[0][0];
        if (packet.is_in_order) {
            all[packet.places[0] / SIMD_WIDTH] = colors.light;
            return;
        }
        for (int i = 0; i < packet.count; i++) {
            const u32 place = packet.places[i];
            set_lane(all[place / SIMD_WIDTH], place % SIMD_WIDTH, colors.light[i]);
        }
    }

    OUT_OF_LINE void shade(const FragmentPass& pass) {
        PacketShader<false, TileColors&> shader(frame, pass, *this);
        find_winners([&](Stamp stamp, int s, const U64& ids) {
            shader.add(ids, (s * TILE_STAMPS + stamp.number) * SIMD_WIDTH);
        });
        shader.flush();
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
                const Mask is_won = (masks[first][stamp.number] & 1u << s) != 0;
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
    OUT_OF_LINE u32 blend(const BlendPass& pass) const {
        const View& view = *frame.view;
        u32 covered = 0;
        tile.for_each_stamp([&](Stamp stamp) {
            const Mask is_in_image = stamp.is_in_image(frame);
            const UInt outputs = select(is_in_image, stamp.pixels(frame.width), 0);
            const Finished finished = finish_pixel(pass, resolve(stamp), outputs);
            stamp.store(frame, view.linear, finished.linear);
            stamp.store(frame, view.color, finished.bytes);
            covered += __popc((finished.is_covered & is_in_image).bits());
        });
        return covered;
    }
};

}  // namespace simd
