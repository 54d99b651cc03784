// The rays that start at the camera. Their t is the depth along the view axis.
#pragma once

#include "fragment/runs.cuh"
#include "raytrace/traverse.cuh"
#include "vertex/transform.cuh"

// Rays fill a run of pixels square by square, and not row by row: a vector of rays that lie close
// together meets fewer boxes and triangles.
constexpr int SQUARE = RUN_HEIGHT;
DEVICE int column_of(int ray) { return ray / (SQUARE * SQUARE) * SQUARE + ray % SQUARE; }
DEVICE int row_of(int ray) { return ray / SQUARE % SQUARE; }
DEVICE float2 pixel_center(Run run, int ray) {
    return center_of(run.x + column_of(ray), run.y + row_of(ray));
}

// Writes each ray's value to its pixel of an output image, unless that is null.
template <class T>
DEVICE void store_rays(Run run, T* image, const T* values) {
    if (!image) return;
    T* corner = image + u64(run.y) * run.width + run.x;
    if (run.x + RUN_WIDTH <= run.width && run.y + RUN_HEIGHT <= run.height) {
        UNROLL for (int first = 0; first < LANES; first += SQUARE) {
            T* row = corner + row_of(first) * run.width + column_of(first);
            VECTORIZE for (int i = 0; i < SQUARE; i++) row[i] = values[first + i];
        }
        return;
    }
    for (int i = 0; i < LANES; i++) {
        if (run.x + column_of(i) < run.width && run.y + row_of(i) < run.height)
            corner[row_of(i) * run.width + column_of(i)] = values[i];
    }
}

// The rays through a run's pixels, `offset` subpixels from their centres.
DEVICE void camera_rays(const Pipeline& p, Run run, float2 offset, Rays& rays) {
    const View& view = *p.view;
    const ToWorld to_world(view);
    const bool is_perspective = view.is_perspective;
    const float near = view.near;
    const float3 ahead = to_world.direction({0, 0, 1});
    FOR_LANES(i) {
        float2 at = pixel_center(run, i) + offset;
        bool has_ray = (run.x + column_of(i) < run.width) & (run.y + row_of(i) < run.height);
        if (LENS && has_ray) {
            const float2 bent = {float(through_lens(p, at, 0)), float(through_lens(p, at, 1))};
            has_ray = is_finite(bent.x + bent.y), at = has_ray ? bent : at;
        }
        const float3 point = to_world({at.x, at.y, select(is_perspective, 1, 0)});
        rays.origin.set(i, select(is_perspective, splat(0), point));
        rays.direction.set(i, select(is_perspective, point, ahead));
        rays.start.lane[i] = has_ray ? near : infinity();
    }
}
