// The Fragment stage: the colour of a triangle at a point of the screen.
//
// Shading is deferred. Raster left only the nearest triangle's id in each sample, so what is hidden
// is never shaded. gpupipe/reference/fragment.py is the twin.
//
//   this file     from a triangle's corners to a colour
//   weights.cuh   perspective-correct interpolation
//   surface.cuh   the corners, and the point between them
//   ../shading/   textures, materials and lights, which the ray tracer uses too
//   fragment.cu   the stage as launches of its own; by default it runs inside Blend's
//   describe.cu   the outputs other than colour
#ifndef FRAGMENT_FRAGMENT
#define FRAGMENT_FRAGMENT

#include "fragment/wireframe.cuh"
#include "shading/lights.cuh"
#include "shading/programs.cuh"
#include "shading/shadows.cuh"

// What a fragment does to its pixel: light + through × whatever lies behind.
struct Colors {
    Float3 light, through;
};

// Positions are relative to the eye, which keeps them precise.
DEVICE Float3 direction_to_eye(const View& view, Float3 position) {
    return view.is_perspective ? fast_normalize(position * -1) : Float3(view.back);
}

// Moves a fragment to the point of its triangle that has the weights `at`, and gives that point.
DEVICE Float3 locate(const Surface& surface, Float3 at, Fragment& f) {
    const Float3 position = surface.position_at(at);
    f.position = position + to_float(surface.view.eye);
    f.to_eye = direction_to_eye(surface.view, position);
    return position;
}

// The triangle's own normal, on the eye's side.
DEVICE Float3 face_normal_of(const Surface& surface, const Fragment& f) {
    Float3 n = cross(fast_normalize(surface.edge(1)), fast_normalize(surface.edge(2)));
    n = fast_normalize(select(fast_dot(n, n) > 0, n, f.normal));
    return n * select(fast_dot(n, f.to_eye) < 0, -1.0f, 1.0f);
}

// All the light that a point sends to the eye: from its surroundings, and then from each light.
DEVICE Float3 gather_light(const Lighting& lighting, const Material& material,
                           const Varyings& varyings, const Fragment& f, Float3 position,
                           Float3 face_normal) {
    Float3 total;
    const Surroundings around = surroundings_of(lighting, material.is_pbr, f);
    with_shader(material, varyings, [&](auto shader) { total = shader.ambient(f, around); });
    NO_UNROLL for (u32 index = 0; index < lighting.light_count; index++) {
        const Light& light = lighting.lights[index];
        if (FULL_SHADING && lighting.has_ranges) {
            // A user's shader may make something even of a light that does not reach it.
            const bool skips =
                material.program < FIRST_USER_PROGRAM && !any(is_in_range(light, position));
            if (skips) index += light.bounded;
            if (skips || light.bounded) continue;
        }
        Beam beam = beam_from(light, position);
        if (FULL_SHADING && light.shadow)
            beam.color = beam.color * unshadowed(light, position, face_normal);
        with_shader(material, varyings,
                    [&](auto shader) { total = total + shader.light(f, beam); });
    }
    return total;
}

// The shading frequencies differ only in where the light is worked out: at the pixel's own point
// (Phong), at the triangle's centre (flat), or at its three corners and then mixed (Gouraud).
DEVICE Float3 apply_lights(const Lighting& lighting, const Material& material,
                           const Surface& surface, const Varyings& varyings, Fragment& f,
                           Float3 position) {
    const int shading = FULL_SHADING ? material.shading : PHONG;
    const bool is_gouraud = SPECIAL_EFFECTS && shading == GOURAUD;
    Float3 color = splat(0);
    NO_UNROLL for (int k = 0; k < (is_gouraud ? 3 : 1); k++) {
        const Float3 corner = float3{float(k == 0), float(k == 1), float(k == 2)};
        if (shading != PHONG) {
            const Float3 at = is_gouraud ? corner : splat(1.0f / 3);
            position = locate(surface, at, f);
            f.normal = surface.normal_at(at, !is_gouraud);
        }
        const Float3 face_normal =
            FULL_SHADING && lighting.has_shadows ? face_normal_of(surface, f) : f.normal;
        const Float3 light = gather_light(lighting, material, varyings, f, position, face_normal);
        color = is_gouraud ? mad(light, dot(corner, surface.weights), color) : light;
    }
    return FULL_SHADING ? (color + f.emissive) * lighting.exposure : color;
}

// The whole stage, for one fragment. `through` is worked out only for a LAYER.
template <bool LAYER>
DEVICE Colors shade(const Framebuffer& frame, const FragmentPass& pass, Surface& surface) {
    const Geometry& geometry = surface.placed.geometry;
    const Material& material = pass.scene.materials[surface.placed.material];
    const bool is_lit = material.shading != UNLIT && (!FULL_SHADING || geometry.takes_light);
    const bool has_user_shader = HAS_USER_SHADERS && material.uniforms;

    // 1. Interpolate.
    // Supersampling shades points that are closer than pixels, but a mask must cut the same holes.
    if (MULTISAMPLE && material.alpha_mode == ALPHA_OPAQUE)
        surface.texture_step = pass.texture_step;
    Fragment f = {};
    apply_material(material, f);
    f.pixel = surface.subpixel * (1.0f / PIXEL);
    f.resolution = float2{float(frame.width), float(frame.height)};
    f.facing = surface.facing;
    Float3 position = splat(0);
    if (is_lit || has_user_shader) {
        f.normal = surface.normal_at(surface.weights, false);
        if (needs_position(pass.lighting, material)) position = locate(surface, surface.weights, f);
    }
    const Varyings varyings = varyings_at(geometry, surface.vertices(), surface.weights);

    // 2. Apply the textures, and then any shader of the user's.
    if (TEXTURED) apply_maps(surface, geometry, material, is_lit, f);
    if (has_user_shader) with_shader(material, varyings, [&](auto shader) { shader.fragment(f); });

    // 3. Light it.
    Float3 light = xyz(f.color);
    if (is_lit) light = apply_lights(pass.lighting, material, surface, varyings, f, position);

    // 4. Work out what it lets through.
    Float alpha = LAYER ? alpha_of(material, f) : 1;
    Float wire = 0;
    light = light * alpha;
    if (SPECIAL_EFFECTS && material.wireframe.w > 0 && geometry.corner_count == 3) {
        wire = wire_cover(material, surface);
        light = mix(light, xyz(material.wireframe), wire);
        alpha = mix(alpha, 1.0f, wire);
    }
    if (!LAYER) return {light, splat(0)};
    const Float3 through = let_through(material, f, light, alpha, is_lit ? alpha - wire : 0);
    return {material.blend == BLEND_MULTIPLY ? splat(0) : light,
            select(is_cut_away(material, f), splat(DISCARDED), through)};
}

#endif
