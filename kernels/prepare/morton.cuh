// Morton's curve, which visits space so that near places mostly get near numbers.
#pragma once

#include "common/doubles.cuh"

// Puts two zero bits after each of the low 21.
DEVICE u64 spread_bits(u64 x) {
    x = (x | x << 32) & 0x001F00000000FFFFull;
    x = (x | x << 16) & 0x001F0000FF0000FFull;
    x = (x | x << 8) & 0x100F00F00F00F00Full;
    x = (x | x << 4) & 0x10C30C30C30C30C3ull;
    return (x | x << 2) & 0x1249249249249249ull;
}

DEVICE u64 morton_code(u32 x, u32 y, u32 z) {
    return spread_bits(x) << 2 | spread_bits(y) << 1 | spread_bits(z);
}
