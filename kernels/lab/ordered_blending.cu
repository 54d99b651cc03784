// The Blend stage: combine each pixel's fragments, from the nearest to the farthest.
//
// A fragment adds some light of its own, and lets through a share of what lies behind it. The
// order matters, and the threads that made the lists arrived in any order. Of two fragments at the
// same depth, the lower triangle is in front. A list may be empty, and has no greatest length.
//
// There is a thread for each pixel, in blocks of 256.
#include "lab.cuh"

struct Color {
    float3 light, through;  // Nothing at all is light 0 and through 1. Opaque is through 0.
};

struct Layer {
    float depth;
    int triangle;
    Color color;
};

#ifndef STARTER
__device__ bool is_in_front(const Layer& a, const Layer& b) {
    return a.depth < b.depth || (a.depth == b.depth && a.triangle < b.triangle);
}

#endif
// starts:  pixel p has the layers from starts[p] up to, but not including, starts[p + 1].
// blended: for each pixel, the light of all its layers, and what they all let through.
extern "C" __global__ void blend_layers(const int* starts, const Layer* layers, Color* blended,
                                        int count) {
    int pixel = blockIdx.x * blockDim.x + threadIdx.x;
    if (pixel >= count) return;
    int begin = starts[pixel], end = starts[pixel + 1];
    Color total = {{0, 0, 0}, {1, 1, 1}};
#ifdef STARTER
    // TODO: this shows only whichever layer came first.
    if (begin < end) total = layers[begin].color;
#else
    // Each round finds the nearest layer behind the last one, which takes no room for sorting.
    for (int round = begin, last = -1; round < end; round++) {
        int next = -1;
        for (int i = begin; i < end; i++) {
            if (last >= 0 && !is_in_front(layers[last], layers[i])) continue;
            if (next < 0 || is_in_front(layers[i], layers[next])) next = i;
        }
        if (next < 0) break;
        total.light += total.through * layers[next].color.light;
        total.through = total.through * layers[next].color.through;
        last = next;
    }
#endif
    blended[pixel] = total;
}
