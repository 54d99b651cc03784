// Without textures, a tile's Fragment stage takes two steps. The first leaves each pixel's normal,
// position and material in a G-buffer: planes.h for large triangles, and this file for the rest.
// Then lighting.h lights each pixel once.
#pragma once

#include "cpu/packets.h"
#include "cpu/tile.h"

namespace simd {

// Textures need each pixel's exact weights, and samples need them outside the triangle too.
constexpr bool USES_GBUFFER = !TEXTURED && !OFF_CENTER;
constexpr u32 NO_MATERIAL = ~0u;

struct GBuffer {
    const Framebuffer& frame;
    const FragmentPass& pass;
    const Tile& tile;
    Float3* normals;  // Of any length. Their light will take their place.
    Float3 positions[TILE_STAMPS];
    UInt materials[TILE_STAMPS];
    Float columns[STAMPS_ACROSS];
    Float rows[STAMPS_DOWN];

    DEVICE GBuffer(const Framebuffer& frame, const FragmentPass& pass, const Tile& tile,
                   Float3* light)
        : frame(frame), pass(pass), tile(tile), normals(light) {
        __builtin_memset(materials, 0xFF, sizeof materials);
        for (int i = 0; i < STAMPS_ACROSS; i++)
            columns[i] = Float(lane_x() + (4 * i - TILE_SIDE / 2)) * PIXEL;
        for (int i = 0; i < STAMPS_DOWN; i++)
            rows[i] = Float(lane_y() + (STAMP_ROWS * i - TILE_SIDE / 2)) * PIXEL;
    }

    // In subpixels: the tile's middle, and the way from there to a stamp's pixels.
    DEVICE float2 center() const {
        return ::center_of(tile.rect.x0 + TILE_SIDE / 2, tile.rect.y0 + TILE_SIDE / 2);
    }
    DEVICE Float2 from_center(u32 stamp) const {
        return {columns[stamp % STAMPS_ACROSS], rows[stamp / STAMPS_ACROSS]};
    }

    DEVICE bool needs_position(u32 material) const {
        return ::needs_position(pass.lighting, pass.scene.materials[material]);
    }

    // As a Target for packets.h.
    DEVICE void shade(const Packet& packet, const Placed& placed, const Corners& corners) {
        const Surface surface(*frame.view, placed, corners,
                              tile.subpixel(frame, UInt::load(packet.places)));
        packet.store(normals, surface.normal_of_any_length(surface.weights, false));
        packet.store(materials, UInt(placed.material));
        if (needs_position(placed.material))
            packet.store(positions, surface.position_at(surface.weights));
    }

    OUT_OF_LINE void fill_the_rest() {
        Packer<GBuffer&> packer(pass.scene, *this);
        tile.for_each_stamp([&](Stamp stamp) {
            const Mask is_left = materials[stamp.number] == NO_MATERIAL;
            if (!any(is_left)) return;
            packer.add(select(is_left, tile.winners(frame, stamp, 0), NO_ID),
                       stamp.number * SIMD_WIDTH);
        });
        packer.flush();
    }
};

}  // namespace simd
