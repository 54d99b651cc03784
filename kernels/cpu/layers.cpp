// The CPU's Fragment stage for see-through fragments, which Raster has listed.
#include "cpu/lighting.h"
#include "cpu/planes.h"

namespace simd {

// gp.stages lists opaque fragments too. Where a tile would use planes, they must get the same bits.
OUT_OF_LINE Float3 as_in_a_tile(const Framebuffer& frame, const FragmentPass& pass,
                                const Surface& surface, Int x, Int y, Float3 light) {
    const AtCorners<Float3>& clip = surface.corners.clip;
    const DepthRule rule = surface.rule;
    const Triangle snapped = {snap(rule, clip.a), snap(rule, clip.b), snap(rule, clip.c)};
    const Mask is_clipped =
        !(is_inside(rule, clip.a) & is_inside(rule, clip.b) & is_inside(rule, clip.c));
    const Mask is_large = is_clipped | (snapped.box(frame).pixels() > CPU_SMALL_PIXELS);
    const Float2 center =
        center_of((x & -TILE_SIDE) + TILE_SIDE / 2, (y & -TILE_SIDE) + TILE_SIDE / 2);
    const Float2 offset = surface.subpixel - center;
    const TrianglePlanes planes(surface.view, center, surface.placed, surface.corners);
    const Mask is_on_it = smallest(planes.weights.at(offset)) > -0.01f;
    const Float3 position = planes.position_at(offset);
    const Float3 by_planes = light_at(pass.lighting, pass.scene.materials[surface.placed.material],
                                      fast_normalize(planes.normal.at(offset)), position,
                                      direction_to_eye(surface.view, position));
    return select(is_large & planes.suits & is_on_it, by_planes, light);
}

struct LayerTarget {
    const Framebuffer& frame;
    const FragmentPass& pass;

    DEVICE void shade(const Packet& packet, const Placed& placed, const Corners& corners) const {
        const Float4 words =
            gather_words<4, 4>(frame.lists.layers.items, UInt::load(packet.places));  // Of a Layer.
        const Int xy = Int::of(words.z);
        Surface surface(*frame.view, placed, corners,
                        sample_place(frame, xy & 0xFFFF, xy >> 16, Int::of(words.w)));
        Colors colors = simd::shade<true>(frame, pass, surface);
        const Material& material = pass.scene.materials[placed.material];
        if (USES_GBUFFER && (!material.is_layered || material.is_cutout))
            colors.light = as_in_a_tile(frame, pass, surface, xy & 0xFFFF, xy >> 16, colors.light);
        LayerColor* stored = frame.lists.colors;
        for (int i = 0; i < packet.count; i++)
            stored[packet.places[i]] = {colors.light[i], colors.through[i]};
    }
};

DEVICE void shade_layers(const Framebuffer& frame, const FragmentPass& pass) {
    const u32 count = frame.lists.layers.size();
    Packer<LayerTarget> packer(pass.scene, {frame, pass});
    for (u32 vector : each_thread(blocks_of(count, SIMD_WIDTH))) {
        const UInt places = UInt(lane_numbers()) + vector * SIMD_WIDTH;
        const Float4 words = gather_words<2, 4>(frame.lists.layers.items, min(places, count - 1));
        const U64 id = {UInt::of(words.y), UInt::of(words.x)};
        packer.add(select(places < count, id, NO_ID), vector * SIMD_WIDTH);
    }
    packer.flush();
}

}  // namespace simd

KERNEL void shade_layers(Framebuffer frame, FragmentPass pass, u64* start_time) {
    note_start(start_time);
    simd::shade_layers(frame, pass);
}
