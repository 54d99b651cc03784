// Tuning. With a thread for each pixel the depth test needs no atomic, but every pixel reads and
// tests every triangle. Make the 256 threads of a 16 × 16 tile share that work:
//
//   1. Each thread takes one triangle, and sees whether its bounding box overlaps the tile.
//   2. If so, it copies the triangle and its number to a list in shared memory.
//   3. Each thread tests its own pixel against the list.
//
// Repeat for each batch of 256 triangles. To pass, the keys must be right, and a tile may read
// each triangle from global memory at most 8 times.
#include "lab.cuh"

constexpr int TILE = 16, BATCH = TILE * TILE;

// keys: one for each pixel, row after row.
extern "C" __global__ void raster_tiles(const Triangle* triangles, int count, Key* keys, int width,
                                        int height) {
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    int x = left + threadIdx.x, y = top + threadIdx.y;
    Key nearest = EMPTY_KEY;
#ifdef STARTER
    // TODO: this is right, and slow.
    for (int id = 0; id < count; id++) nearest = min(nearest, key_at(triangles[id], id, x, y));
#else
    __shared__ Triangle list[BATCH];
    __shared__ int ids[BATCH], length;
    int thread = threadIdx.y * TILE + threadIdx.x;
    for (int first = 0; first < count; first += BATCH) {
        if (thread == 0) length = 0;
        __syncthreads();  // The list is empty.
        if (first + thread < count) {
            Triangle triangle = triangles[first + thread];
            Box box = bounding_box(triangle, width, height);
            if (box.x0 < left + TILE && box.x1 > left && box.y0 < top + TILE && box.y1 > top) {
                int place = atomicAdd(&length, 1);
                list[place] = triangle, ids[place] = first + thread;
            }
        }
        __syncthreads();  // The list is complete.
        for (int i = 0; i < length; i++) nearest = min(nearest, key_at(list[i], ids[i], x, y));
        __syncthreads();  // Everyone has read it.
    }
#endif
    if (x < width && y < height) keys[y * width + x] = nearest;
}
