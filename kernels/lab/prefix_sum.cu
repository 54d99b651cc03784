// Blending needs a list of fragments for each pixel. All the lists share one array, so a pixel's
// list starts where those before it end: counts of 2, 0, 3, 1 give starts of 0, 2, 2, 5.
// That is an exclusive prefix sum, and it looks as if only one thread could do it.
//
// A block can, in 8 rounds. Put its numbers in shared memory. In each round, every thread adds the
// number 1, then 2, then 4 ... places to its left. This is the Hillis-Steele scan.
//
// There is a thread for each pixel, in blocks of 256. Each block starts again from 0; the lab adds
// the earlier blocks' totals afterwards.

constexpr int BLOCK = 256;

extern "C" __global__ void scan_counts(const int* counts, int* starts, int count) {
    __shared__ int sums[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
    int own = i < count ? counts[i] : 0;
    sums[t] = own;
#ifdef STARTER
    // TODO: the rounds. Think about who must wait for whom, and call __syncthreads() there.
    if (i < count) starts[i] = sums[t];
#else
    for (int distance = 1; distance < BLOCK; distance *= 2) {
        __syncthreads();  // The last round's sums are written.
        int left = t >= distance ? sums[t - distance] : 0;
        __syncthreads();  // Everyone has read them.
        sums[t] += left;
    }
    if (i < count) starts[i] = sums[t] - own;
#endif
}
