// The Vertex stage: take each vertex from its mesh's own space to clip space.
//
// Each instance of a mesh has one matrix, which places it in the world, turns the world to face
// the camera, and projects it. It has 3 rows of 4 numbers, stored row after row, and multiplies
// the column (x, y, z, 1). The result is (x·w, y·w, depth). Leave the division by w to the Raster
// stage, which must clip first.
//
// There is a thread for each vertex, in blocks of 256.

// instance: for each vertex, which matrix is its own.
// matrices: 12 numbers for each instance.
extern "C" __global__ void transform_vertices(const float3* positions, const int* instance,
                                              const float* matrices, float3* clip, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float3 p = positions[i];
#ifdef STARTER
    clip[i] = p;  // TODO: multiply by the vertex's matrix.
#else
    const float* m = matrices + 12 * instance[i];
    auto row = [&](int r) {
        return m[4 * r] * p.x + m[4 * r + 1] * p.y + m[4 * r + 2] * p.z + m[4 * r + 3];
    };
    clip[i] = make_float3(row(0), row(1), row(2));
#endif
}
