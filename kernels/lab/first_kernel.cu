// Your first kernel: the last step of the Blend stage, which turns light into bytes.
//
// It is launched with a thread for each pixel, in blocks of 16 × 16 threads. The image's size is
// not a multiple of 16, so the blocks at its right and bottom edges have threads to spare.
// Both arrays hold the image row after row: pixel (x, y) is element y * width + x.

// Screens are not linear: the byte 128 gives a fifth of the light of 255. This is their curve.
__device__ float srgb(float light) {
    light = fminf(fmaxf(light, 0.0f), 1.0f);
    return light <= 0.0031308f ? 12.92f * light : 1.055f * powf(light, 1 / 2.4f) - 0.055f;
}

__device__ unsigned char to_byte(float value) { return value * 255 + 0.5f; }

// linear: red, green, blue and alpha, as x, y, z and w.
// image:  the same as bytes. The colours go through `srgb` first. Alpha is not light, and does not.
extern "C" __global__ void encode_pixels(const float4* linear, uchar4* image, int width,
                                         int height) {
#ifdef STARTER
    // TODO: find this thread's pixel from blockIdx, blockDim and threadIdx, and write it.
#else
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float4 c = linear[y * width + x];
    image[y * width + x] =
        make_uchar4(to_byte(srgb(c.x)), to_byte(srgb(c.y)), to_byte(srgb(c.z)), to_byte(c.w));
#endif
}
