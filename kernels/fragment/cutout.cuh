// The alpha test: as much of the Fragment stage as it takes to know whether a fragment is there.
#ifndef FRAGMENT_CUTOUT
#define FRAGMENT_CUTOUT

#include "fragment/surface.cuh"
#include "shading/programs.cuh"

DEVICE Mask is_hole(const Framebuffer& frame, const SceneTables& scene, const Placed& placed,
                    const Corners& corners, Float2 subpixel) {
    const Material& material = scene.materials[placed.material];
    Fragment f;
    f.color = material.color;
    f.pixel = subpixel * (1.0f / PIXEL);
    if (TEXTURED)
        apply_maps(Surface(*frame.view, placed, corners, subpixel), placed.geometry, material,
                   false, f);
    return is_cut_away(material, f);
}

#endif
