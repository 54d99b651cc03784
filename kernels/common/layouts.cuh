// The constants and structs that Python and the kernels share.
// gpupipe/devices/layouts.py reads these files, and the compiler checks the offsets that it finds.
#pragma once

// clang-format off: Python reads them in this order, and each uses the ones before it.
#include "layouts/geometry.cuh"
#include "layouts/scene.cuh"
#include "layouts/frame.cuh"
#include "layouts/passes.cuh"
#include "layouts/parts.cuh"
#include "layouts/rays.cuh"
// clang-format on
