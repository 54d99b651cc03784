// Picks a material's shader, and says how much of a fragment is there at all.
#ifndef SHADING_PROGRAMS
#define SHADING_PROGRAMS

#include "shaders/users.cuh"

// Calls visit(shader).
template <class Visit>
DEVICE void with_shader(const Material& material, const Varyings& varyings, Visit visit) {
#define VISIT_USERS(number, Shader)                      \
    if (material.program == FIRST_USER_PROGRAM + number) \
        return visit(                                    \
            UserShader<Shader>{*reinterpret_cast<const Shader*>(material.uniforms), varyings});
    USER_SHADERS(VISIT_USERS)
#undef VISIT_USERS
    if (FULL_SHADING && material.program == PROGRAM_PBR) return visit(PBR{});
    if (material.program == PROGRAM_BLINNPHONG) return visit(BlinnPhong{});
    visit(Lambert{});
}

// Bayer's 8×8 matrix: any share of its thresholds is spread evenly.
DEVICE Float dither_threshold(Float2 pixel) {
    const Int y = Int(pixel.y);
    const Int z = Int(pixel.x) ^ y;
    const Int rank =
        (z & 1) << 5 | (y & 1) << 4 | (z & 2) << 2 | (y & 2) << 1 | (z & 4) >> 1 | (y & 4) >> 2;
    return (Float(rank) + 0.5f) / 64;
}

DEVICE Mask is_cut_away(const Material& material, const Fragment& f) {
    if (material.alpha_mode == ALPHA_DITHER) return f.color.w < dither_threshold(f.pixel);
    return (material.alpha_mode == ALPHA_MASK) & (f.color.w < material.alpha_cutoff);
}

DEVICE Float alpha_of(const Material& material, const Fragment& f) {
    return select(material.alpha_mode == ALPHA_BLEND, saturate(f.color.w), 1.0f);
}

// The share of the light from behind that gets past a fragment, whose own `light` is premultiplied
// by `alpha`. `glass` is the share of it that is glass, if the material is.
DEVICE Float3 let_through(const Material& material, const Fragment& f, Float3 light, Float alpha,
                          Float glass) {
    if (material.blend == BLEND_ADD) return splat(1);
    Float3 through = splat(1 - alpha);
    if (FULL_SHADING && material.transmission > 0)
        through = mad(PBR::transmitted(f), glass, through);
    return material.blend == BLEND_MULTIPLY ? through + upper(light, splat(0)) : through;
}

#endif
