// A whole Raster stage: coverage and the depth test together.
//
// lab.cuh has `bounding_box`, and `key_at`, which does what you did in the exercise on edge
// functions and adds the depth. Leave in each pixel the smallest key of any triangle.
//
// There is a thread for each triangle, in blocks of 128.
#include "lab.cuh"

// keys: one for each pixel, row after row. They start as EMPTY_KEY.
extern "C" __global__ void rasterize(const Triangle* triangles, int count, Key* keys, int width,
                                     int height) {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= count) return;
    Triangle triangle = triangles[id];
#ifdef STARTER
    // TODO: visit each pixel that the triangle might cover.
#else
    Box box = bounding_box(triangle, width, height);
    for (int y = box.y0; y < box.y1; y++) {
        for (int x = box.x0; x < box.x1; x++) {
            Key key = key_at(triangle, id, x, y);
            if (key != EMPTY_KEY) atomicMin(&keys[y * width + x], key);
        }
    }
#endif
}
