// One launch can draw many views of a scene: the row of its grid says which.
#pragma once

#include "common/features.cuh"
#include "common/target.cuh"

#ifdef GPUPIPE_CPU
DEVICE u32 view_index() { return grid_row(); }  // One build serves for one view and for many.
DEVICE u64 view_offset(u64 stride) {
    return __builtin_expect(stride, 0) ? view_index() * stride : 0;
}
#else
DEVICE u32 view_index() { return MANY_VIEWS ? blockIdx.y : 0; }
DEVICE u64 view_offset(u64 stride) { return view_index() * stride; }
#endif

// A pointer to a buffer in which each view has a stretch of its own.
template <class T>
struct PerView {
    char* first;
    u64 stride;  // In bytes. It may be 0 if there is one view.

    DEVICE operator T*() const { return reinterpret_cast<T*>(first + view_offset(stride)); }
    DEVICE T* operator->() const { return *this; }
    DEVICE PerView own() const { return {first + view_offset(stride), 0}; }  // This view's alone.
};
