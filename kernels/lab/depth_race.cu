// The depth test: of all the fragments in a pixel, keep the nearest.
//
// A key holds a fragment's depth in its upper 32 bits and its triangle in the lower 32. So the
// smallest key is the nearest fragment and, of two as near, the earlier triangle's.
//
// There is a thread for each fragment, in blocks of 256, and many fragments share a pixel.

typedef unsigned long long Key;

// pixel, depth, triangle: one of each for each fragment. A smaller depth is nearer.
// keys:                   one for each pixel. They start with every bit set.
extern "C" __global__ void depth_test(const int* pixel, const unsigned* depth,
                                      const unsigned* triangle, Key* keys, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    Key key = Key(depth[i]) << 32 | triangle[i];
#ifdef STARTER
    // TODO: this is right on one thread, and on a GPU it is right for most pixels of most frames.
    // What happens if two threads read the same old key before either writes?
    if (key < keys[pixel[i]]) keys[pixel[i]] = key;
#else
    atomicMin(&keys[pixel[i]], key);
#endif
}
