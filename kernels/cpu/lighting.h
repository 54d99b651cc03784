// Lights a G-buffer, one material at a time. A core can overlap the rounds of a loop only if they
// are short, so each step is a loop of its own over a band of stamps.
#pragma once

#include "cpu/gbuffer.h"

namespace simd {

constexpr int BAND = 64;

struct StampList {
    int count = 0;
    u16 stamps[BAND + 1];

    DEVICE void add_if(bool is_wanted, u32 stamp) {  // With no branch.
        stamps[count] = stamp;
        count += is_wanted;
    }
};

// All that is left of `shade` when there are no textures.
DEVICE Float3 light_at(const Lighting& lighting, const Material& material, Float3 normal,
                       Float3 position, Float3 to_eye) {
    Fragment f;
    apply_material(material, f);
    f.normal = normal;
    f.to_eye = to_eye;
    return material.shading == UNLIT ? xyz(f.color)
                                     : gather_light(lighting, material, {}, f, position, normal);
}

// Marks the pixels that it has lit as having no material.
template <bool WITH_POSITION>
DEVICE void light_material(GBuffer& g, u32 number, const StampList& list) {
    // Copies can stay in registers.
    const Material material = g.pass.scene.materials[number];
    Lighting lighting = g.pass.lighting;
    lighting.lights = lighting.lights.own();
    Float3* const light = g.normals;
    const View& view = *g.frame.view;

    Float3 to_eyes[BAND];
    for (int i = 0; WITH_POSITION && i < list.count; i++)
        to_eyes[i] = direction_to_eye(view, g.positions[list.stamps[i]]);
    for (int i = 0, count = list.count; i < count; i++) {
        const u32 stamp = list.stamps[i];
        const Float3 color =
            WITH_POSITION
                ? light_at(lighting, material, light[stamp], g.positions[stamp], to_eyes[i])
                : light_at(lighting, material, light[stamp], splat(0), splat(0));
        const Mask lanes = g.materials[stamp] == number;
        light[stamp] = select(lanes, color, light[stamp]);
        g.materials[stamp] = select(lanes, NO_MATERIAL, g.materials[stamp]);
    }
}

OUT_OF_LINE void light_material(GBuffer& g, u32 number, const StampList& list) {
    g.needs_position(number) ? light_material<true>(g, number, list)
                             : light_material<false>(g, number, list);
}

OUT_OF_LINE void light_band(GBuffer& g, u32 first) {
    StampList used;
    UInt least = NO_MATERIAL;
    Int most = -1;
    for (u32 stamp = first; stamp < first + BAND; stamp++) {
        used.add_if(any(g.materials[stamp] != NO_MATERIAL), stamp);
        least = min(least, g.materials[stamp]);
        most = max(most, Int(g.materials[stamp]));
    }
    Float3* const normals = g.normals;
    for (int i = 0, count = used.count; i < count; i++)
        normals[used.stamps[i]] = fast_normalize(normals[used.stamps[i]]);
    const int last = greatest_lane(most);
    if (used.count > 0 && !any(least < last)) return light_material(g, last, used);

    for (int i = 0; i < used.count; i++) {
        const UInt& materials = g.materials[used.stamps[i]];
        while (const u32 waiting = (materials != NO_MATERIAL).bits()) {
            const u32 number = materials[__builtin_ctz(waiting)];
            StampList own;
            for (int k = i; k < used.count; k++)
                own.add_if(any(g.materials[used.stamps[k]] == number), used.stamps[k]);
            light_material(g, number, own);
        }
    }
}

}  // namespace simd
