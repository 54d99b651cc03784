// The CPU's Fragment stage for masked and see-through fragments, which Raster has listed.
#include "cpu/packets.h"

namespace simd {

struct LayerTarget {
    const Framebuffer& frame;

    DEVICE Float2 subpixel(UInt places) const {
        const Float4 words = gather_words<4, 4>(frame.lists.layers.items, places);  // Of a Layer.
        const Int xy = Int::of(words.z);
        return sample_place(frame, xy & 0xFFFF, xy >> 16, Int::of(words.w));
    }
    DEVICE void store(const Packet& packet, const Colors& colors) const {
        LayerColor* stored = frame.lists.colors;
        for (int i = 0; i < packet.count; i++)
            stored[packet.places[i]] = {colors.light[i], colors.through[i]};
    }
};

DEVICE void shade_layers(const Framebuffer& frame, const FragmentPass& pass) {
    const u32 count = frame.lists.layers.size();
    PacketShader<true, LayerTarget> shader(frame, pass, {frame});
    for (u32 vector : each_thread(blocks_of(count, SIMD_WIDTH))) {
        const UInt places = UInt(lane_numbers()) + vector * SIMD_WIDTH;
        const Float4 words = gather_words<2, 4>(frame.lists.layers.items, min(places, count - 1));
        const U64 id = {UInt::of(words.y), UInt::of(words.x)};
        shader.add(select(places < count, id, NO_ID), vector * SIMD_WIDTH);
    }
    shader.flush();
}

}  // namespace simd

KERNEL void shade_layers(Framebuffer frame, FragmentPass pass, u64* start_time) {
    note_start(start_time);
    simd::shade_layers(frame, pass);
}
