// Correct kernels, in the style of a CUDA textbook.
#include <cuda_runtime.h>
#include <stdint.h>

extern "C" __global__ void number_cells(int* out, int factor) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    int i = (z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x;
    out[i] = i * factor;
}

template <class T>
__device__ T from_neighbour(T value, int thread) {
    __shared__ T values[64];
    values[thread] = value;
    __syncwarp();
    return values[thread ^ 1];
}

__constant__ int FIVE[2] = {0, 5};

extern "C" __global__ void use_warps(int* __restrict__ out) {
    int thread = threadIdx.y * blockDim.x + threadIdx.x, lane = thread % warpSize;
    out += 8 * thread;
    out[0] = __shfl_sync(0xFFFFFFFF, lane, FIVE[1]);
    out[1] = __shfl_up_sync(0xFFFFFFFF, float(lane), 2);
    out[2] = __shfl_down_sync(0xFFFFFFFF, lane, 1, 8);
    out[3] = __shfl_xor_sync(0xFFFFFFFF, lane, 3);
    out[4] = __ballot_sync(0xFFFFFFFF, lane % 4 == 0);
    if (lane < 16) out[5] = __ballot_sync(0xFFFF, 1);
    out[6] = from_neighbour(lane, thread);
    out[7] = __syncthreads_count(lane < 3);
}

extern "C" __global__ void histogram(const uint8_t* values, size_t count, unsigned* counts,
                                     uint64_t* least, float* total, uint8_t* flags) {
    extern __shared__ unsigned bins[];
    if (threadIdx.x < 10) bins[threadIdx.x] = 0;
    __syncthreads();
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        atomicAdd(&bins[min(values[i], 9)], 1);
        atomicAdd(total, values[i]);
        if (values[i] < *least) atomicMin(least, values[i]);
        flags[i] = values[i] + 1;
    }
    __syncthreads();
    if (threadIdx.x < 10) atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
}
