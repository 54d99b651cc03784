// From the id in a key to the triangle that it stands for.
#pragma once

#include "common/samples.cuh"
#include "fragment/fragment.cuh"

// How many blocks must fit on a multiprocessor, which limits each thread's registers.
constexpr int SHADING_BLOCKS = FULL_SHADING ? 4 : TEXTURED || MULTISAMPLE ? 5 : 8;

DEVICE Corners corners_of(const Placed& placed, u64 id) {
    const u32 slot = gather(placed.geometry.slot_of_triangle, u32(id - placed.first_id));
    return fetch_corners(placed, vertices_of(placed.geometry, slot));
}

// Shades a triangle at sample s of the pixel (x, y), or at its CENTER.
template <bool LAYER>
DEVICE Colors shade_id(const Framebuffer& frame, const FragmentPass& pass, u64 id, int x, int y,
                       int s) {
    const Placed& placed = pass.scene.placed[instance_of(pass.scene, id)];
    const Corners corners = corners_of(placed, id);
    Surface surface(*frame.view, placed, corners, sample_place(frame, x, y, s));
    return shade<LAYER>(frame, pass, surface);
}
