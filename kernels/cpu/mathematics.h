// The pipeline's mathematics, for a SIMD vector of vertices, triangles or fragments at a time.
//
// Nothing of it is written here. The same files that the GPU runs are read twice: as they are, and
// then inside `namespace simd`, where the types with a capital letter are vectors.
#pragma once

#include "cpu/simd_math.h"
// The plain ones.
#include "blend/blend.cuh"
#include "common/samples.cuh"
#include "fragment/cutout.cuh"
#include "fragment/fragment.cuh"
#include "raster/cells.cuh"

#undef BLEND_BLEND
#undef BLEND_ENCODE
#undef COMMON_DEPTH
#undef COMMON_SAMPLES
#undef COMMON_VECTOR
#undef CPU_POW
#undef FRAGMENT_CUTOUT
#undef FRAGMENT_FRAGMENT
#undef FRAGMENT_SURFACE
#undef FRAGMENT_WEIGHTS
#undef FRAGMENT_WIREFRAME
#undef RASTER_CELLS
#undef RASTER_RULES
#undef SHADING_BUMPS
#undef SHADING_LIGHTS
#undef SHADING_MAPS
#undef SHADING_MATERIALS
#undef SHADING_PROGRAMS
#undef SHADING_SHADOWS
#undef SHADING_TEXTURE
#undef SHADING_TRIANGLE
#undef VERTEX_VERTEX

namespace simd {

typedef SimdMask Mask;
typedef Ints Int;
typedef UInts UInt;
typedef Floats Float;
using ::mad;
using ::select;

// clang-format off: each needs those before it.
#include "common/vector.cuh"
#include "cpu/pow.h"
#include "shading/materials.cuh"
#include "cpu/user_shaders.h"
#include "blend/blend.cuh"
#include "common/samples.cuh"
#include "fragment/cutout.cuh"
#include "fragment/fragment.cuh"
#include "raster/cells.cuh"
// clang-format on

}  // namespace simd
