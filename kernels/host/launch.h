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
};
