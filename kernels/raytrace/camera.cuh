// The rays that start at the camera. Their t is the depth along the view axis.
#pragma once

#include "common/lens.cuh"
#include "common/samples.cuh"
#include "raytrace/traverse.cuh"
#include "vertex/vertex.cuh"

// Rays fill a run of pixels square by square, and not row by row: a vector of rays that lie close
// together meets fewer boxes and triangles.
constexpr int SQUARE = RUN_HEIGHT;
DEVICE int column_of(int ray) { return ray / (SQUARE * SQUARE) * SQUARE + ray % SQUARE; }
DEVICE int row_of(int ray) { return ray / SQUARE % SQUARE; }
DEVICE float2 pixel_center(Run run, int ray) {
    return center_of(run.x + column_of(ray), run.y + row_of(ray));
}

DEVICE bool is_in_image(Run run, int ray) {
    return (run.x + column_of(ray) < run.width) & (run.y + row_of(ray) < run.height);
}

// Writes each ray's value to its pixel of an output image, unless that is null.
template <class T>
DEVICE void store_rays(Run run, T* image, const T* values) {
    if (!image) return;
    T* corner = image + u64(run.y) * run.width + run.x;
    if (run.x + RUN_WIDTH <= run.width && run.y + RUN_HEIGHT <= run.height) {
        UNROLL for (int first = 0; first < RAYS; first += SQUARE) {
            T* row = corner + row_of(first) * run.width + column_of(first);
            VECTORIZE for (int i = 0; i < SQUARE; i++) row[i] = values[first + i];
        }
        return;
    }
    for (int i = 0; i < RAYS; i++) {
        if (is_in_image(run, i)) corner[row_of(i) * run.width + column_of(i)] = values[i];
    }
}

// The rays through a run's pixels, `offset` subpixels from their centres.
DEVICE void camera_rays(const Framebuffer& frame, Run run, float2 offset, Rays& rays) {
    const View& view = *frame.view;
    const ToWorld to_world(view);
    const bool is_perspective = view.is_perspective;
    const float near = view.near;
    const float3 ahead = to_world.direction({0, 0, 1});
    FOR_RAYS(i) {
        float2 at = pixel_center(run, i) + offset;
        bool has_ray = is_in_image(run, i);
        if (LENS && has_ray) {
            const float2 bent = {float(through_lens(frame.lens, at, 0)),
                                 float(through_lens(frame.lens, at, 1))};
            has_ray = is_finite(bent.x + bent.y), at = has_ray ? bent : at;
        }
        const float3 point = to_world({at.x, at.y, float(is_perspective)});
        rays.origin.set(i, select(is_perspective, splat(0), point));
        rays.direction.set(i, select(is_perspective, point, ahead));
        rays.start.ray[i] = has_ray ? near : infinity();
    }
}
