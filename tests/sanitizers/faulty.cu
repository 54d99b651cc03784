// Kernels with one fault each, if `n` is large enough. The sanitizers must catch every one.
#include "common/layouts.cuh"

KERNEL void write_global(u8* bytes, int n) { bytes[n] = 1; }

KERNEL void read_global(u8* bytes, int n) { bytes[0] = bytes[n]; }

KERNEL void write_shared(u8* bytes, int n) {
    __shared__ u8 list[100];
    u8* place = list;
    place[n] = 1;
}

KERNEL void write_local(u8* bytes, int n) {
    u8 list[100];
    u8* place = list;
    place[n] = 1;
}

KERNEL void overflow(u8* bytes, int n) { bytes[0] = (0x7FFFFFFF - 99 + n) >> 24; }

KERNEL void convert(u8* bytes, int n) { bytes[0] = u8(156.0f + n); }
