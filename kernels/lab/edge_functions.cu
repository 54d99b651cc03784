// The Raster stage's first question: does this triangle cover this pixel's centre?
//
// Corners are whole numbers of subpixels, 256 to a pixel, from the top left, with y downwards.
// They can lie 8 million subpixels outside the image, and may run either way round.
//
// The edge function of the edge from a to b, at the point p, is
//     (b.x - a.x) * (p.y - a.y) - (b.y - a.y) * (p.x - a.x).
// It is positive to the right of the edge, as you walk from a to b on screen. So if it is positive
// at the third corner, the triangle is clockwise, and its inside is where all three are positive.
//
// A centre exactly on an edge must go to just one of the two triangles that share it. By the
// top-left rule, a clockwise triangle owns its edges that run upwards (left edges) and those that
// run exactly to the right (top edges).
//
// There is a thread for each candidate, in blocks of 256.

constexpr int PIXEL = 256;

#ifndef STARTER
__device__ long long edge(int2 a, int2 b, int2 p) {
    return (long long)(b.x - a.x) * (p.y - a.y) - (long long)(b.y - a.y) * (p.x - a.x);
}

__device__ bool is_inside(int2 a, int2 b, int2 p) {
    bool is_top_left = b.y < a.y || (b.y == a.y && b.x > a.x);
    return edge(a, b, p) >= (is_top_left ? 0 : 1);
}

#endif
// corners:    three for each triangle.
// candidates: a pixel (x, y) in the bounding box of triangle number z.
// covered:    1 or 0 for each candidate.
extern "C" __global__ void test_coverage(const int2* corners, const int3* candidates, int* covered,
                                         int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    int x = candidates[i].x, y = candidates[i].y, triangle = candidates[i].z;
    int2 a = corners[3 * triangle], b = corners[3 * triangle + 1], c = corners[3 * triangle + 2];
#ifdef STARTER
    covered[i] = 1;  // TODO: this draws each triangle as its bounding box.
#else
    int2 p = make_int2(x * PIXEL + PIXEL / 2, y * PIXEL + PIXEL / 2);
    if (edge(a, b, c) < 0) {  // Make it clockwise.
        int2 was_b = b;
        b = c, c = was_b;
    }
    covered[i] = is_inside(a, b, p) && is_inside(b, c, p) && is_inside(c, a, p);
#endif
}
