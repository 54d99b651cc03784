// What a module of kernels and the cpu backend's runtime know of each other.
#pragma once

constexpr int MAX_SHARED_BYTES = 48 * 1024;

struct Dim3 {
    unsigned x, y, z;
};

struct Thread {
    Dim3 block_index, grid_size;
    void* dynamic_shared;
};

struct Kernel {
    void (*run)(const Thread*, void** arguments);
};

// gpupipe/devices/host.py fills these in.
struct Launch {
    const Kernel* kernel;
    void** arguments;
    unsigned blocks;
    unsigned views;  // The grid's height.
};

// Calls a kernel with arguments given as CUDA takes them: as an array of pointers.
inline void call_kernel(void (*kernel)(), void**) { kernel(); }
template <class... Parameters>
inline void call_kernel(void (*kernel)(Parameters...), void** arguments) {
    struct Call {  // Braces evaluate their contents in order; a function call need not.
        Call(void (*kernel)(Parameters...), Parameters... values) { kernel(values...); }
    };
    Call{kernel, *static_cast<Parameters*>(*arguments++)...};
}
