// One launch can draw many views of a scene: the row of its grid says which.
#pragma once

#include "common/features.cuh"
#include "common/target.cuh"

#ifdef GPUPIPE_CPU
DEVICE u32 view_index() { return grid_row(); }  // This costs a CPU nothing, so one build serves.
#else
DEVICE u32 view_index() { return MANY_VIEWS ? blockIdx.y : 0; }
#endif

// A pointer to a buffer in which each view has a stretch of its own.
template <class T>
struct PerView {
    char* first;
    u64 stride;  // In bytes.

    DEVICE operator T*() const { return reinterpret_cast<T*>(first + view_index() * stride); }
    DEVICE T* operator->() const { return *this; }
};
