// What a module of kernels and the host runtimes (cpu.cpp, simt.cpp) know of each other.
#pragma once

constexpr int MAX_SHARED_BYTES = 48 * 1024;

struct Index {
    unsigned x, y, z;
};

struct Thread {
    Index thread_index, block_index, block_size, grid_size;
    void* dynamic_shared;
    const unsigned long long* (*exchange)(unsigned long long);  // simt only.
    void (*barrier)();                                          // simt only.
};

struct Kernel {
    void (*run)(const Thread*, void** arguments);
    char *shared_begin, *shared_end;  // simt only: the module's __shared__ variables.
};

// gpupipe/devices/host.py fills these in.
struct Launch {
    const Kernel* kernel;
    void** arguments;
    unsigned blocks, threads;
    unsigned views;  // The grid's height.
};

// Calls a kernel with arguments given as CUDA takes them: as an array of pointers. They lie in
// Python's memory, which checked mode must not take for a stray read.
inline void call_kernel(void (*kernel)(), void**) { kernel(); }
template <class... Parameters>
__attribute__((no_sanitize("thread"))) inline void call_kernel(void (*kernel)(Parameters...),
                                                               void** arguments) {
    struct Call {  // Braces evaluate their contents in order; a function call need not.
        Call(void (*kernel)(Parameters...), Parameters... values) { kernel(values...); }
    };
    Call{kernel, *static_cast<Parameters*>(*arguments++)...};
}
