// What a user's kernel, the checked runtime (checked.cpp) and gpupipe/devices/checked.py know of
// each other. A `Site` is a place in the user's machine code; Python turns it into a line.
#pragma once

#include "host/launch.h"

#define EXPORTED extern "C" __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)
typedef const void* Site;

// A MONOTONIC atomic is one that it is usual, and safe, to precede with a plain read.
enum Touch { READ, WRITE, ATOMIC, MONOTONIC };
enum WarpOperation { SHUFFLE, BALLOT, MATCH, SYNCWARP, ACTIVEMASK };

struct Place {
    Index thread_index, block_index, block_size, grid_size;
};

EXPORTED Place simt_place;  // Of the thread that is running.
EXPORTED void* simt_dynamic_shared();
EXPORTED void simt_touch(const void* address, unsigned long bytes, Touch, Site);
EXPORTED int simt_barrier(bool vote, Site);  // Gives the number of votes.
EXPORTED unsigned long long simt_warp(WarpOperation, unsigned mask, unsigned long long value,
                                      int from_lane, Site);

// An array that the kernel was given.
struct Argument {
    char* begin;
    unsigned long long bytes, is_const;
    unsigned long long bytes_read;  // The runtime counts these.
};

struct CheckedLaunch {
    void (*run)(void** arguments);
    void** arguments;
    void* (*touch_shared)();  // Gives the address of one of the module's __shared__ variables.
    Argument* arrays;
    unsigned array_count, dynamic_shared_bytes, seed;
    Index grid, block;
};

enum FaultKind {
    NO_FAULT,
    RACE,
    OUT_OF_BOUNDS,
    BAD_INDEX,
    UNWRITTEN_SHARED,
    SKIPPED_BARRIER,
    OTHER_BARRIER,
    SPLIT_WARP,
    MISALIGNED,
    OVERFLOW,
    DIVISION,
    BAD_SHIFT,
    ENDLESS,
    DEEP_STACK,
    TOO_MUCH_SHARED,
    NO_MEMORY,
};

constexpr int IN_SHARED = -1, IN_DYNAMIC_SHARED = -2, IN_VARIABLE = -3, NOWHERE = -4;

struct Deed {
    unsigned thread;  // Counted through the whole grid, from 1. 0 is nobody.
    unsigned site;    // Bytes into the module.
    unsigned time : 30, touch : 2;
};

struct Fault {
    int kind, array;   // An index into `arrays`, or one of the four constants above.
    long long offset;  // Bytes into that array. For BAD_INDEX, the index.
    const char* type;  // For BAD_INDEX, that of the array.
    Deed deed, other;
};
