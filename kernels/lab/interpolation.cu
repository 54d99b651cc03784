// The Fragment stage's first step: where on its triangle does a pixel look?
//
// The answer is three weights that add up to 1, which then mix the corners' colours, normals and
// texture coordinates. The weights that can be measured on screen are not those: perspective
// shrinks the far part of a triangle, so halfway on screen is less than halfway in space.
// What does vary linearly on screen is any value divided by w, and so also 1/w itself.
//
// There is a thread for each fragment, in blocks of 256.
#include "lab.cuh"

// on_screen: each fragment's weights for its triangle's three corners, as measured on screen.
// triangle:  each fragment's triangle.
// corner_w:  for each triangle, the w of its three corners.
extern "C" __global__ void correct_weights(const float3* on_screen, const int* triangle,
                                           const float3* corner_w, float3* weights, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
#ifdef STARTER
    weights[i] = on_screen[i];  // TODO: this makes textures bend at the triangles' edges.
#else
    float3 over_w = on_screen[i] / corner_w[triangle[i]];
    weights[i] = over_w / (over_w.x + over_w.y + over_w.z);
#endif
}
