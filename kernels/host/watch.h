// Watches all that a kernel does. With -fsanitize, the compiler calls the functions at the end of
// this file before each access to memory, at each branch, and when arithmetic goes wrong.
#pragma once

#include "host/races.h"

Place simt_place;

namespace {

constexpr int MAX_REGIONS = 64;
constexpr unsigned MAX_STEPS = 200'000'000;  // Branches that one thread may take.
constexpr int STACK_RESERVE = 8 << 10;       // For the runtime's own calls.

const CheckedLaunch* launch;
Region regions[MAX_REGIONS];  // The arrays, in their order, and then the other kinds of memory.
int region_count;
const char* module_begin;
unsigned steps[MAX_THREADS];
Fault fault;
// A read of shared memory that nobody wrote. It may yet turn out to be half of a race, which
// explains more, so it is held back until the block ends.
Fault early_read;

Deed deed_of(unsigned thread, Site site, Touch touch = READ) {
    return {first_thread + thread, unsigned(static_cast<const char*>(site) - module_begin), now,
            unsigned(touch)};
}

// Ends the launch, from inside the running thread.
void stop(Fault found) {
    fault = found;
    wait(FINISHED);
}
void stop(FaultKind kind, Site site) { stop({kind, NOWHERE, 0, nullptr, deed_of(running, site)}); }

// Python leaves wide gaps between arrays, so a stray access belongs to the nearest one.
void stop_out_of_bounds(const char* address, Deed deed) {
    Fault found = {OUT_OF_BOUNDS, NOWHERE, 0, nullptr, deed};
    long nearest = 1l << 36;
    for (const Region* region = regions; region < regions + region_count; region++) {
        long offset = address - region->begin;
        long gap = offset < 0 ? -offset : offset - long(region->bytes);
        if (gap < nearest) nearest = gap, found.array = region->name, found.offset = offset;
    }
    stop(found);
}

void touch_region(Region& region, unsigned long offset, unsigned long size, Deed deed) {
    if (region.name >= 0) {
        Argument& array = launch->arrays[region.name];
        if (deed.touch == READ) array.bytes_read += size;
        if (deed.touch == READ && array.is_const) return;  // Nobody writes, so nobody races.
    }
    if (!region.prepare(offset, size)) stop({NO_MEMORY, region.name, 0, nullptr, deed});
    bool was_written = false;
    for (unsigned long at = offset; at < offset + size; at += 1 << region.shift) {
        Shadow& shadow = region.shadows[at >> region.shift];
        was_written |= shadow.was_written();
        if (const Deed* other = shadow.note(deed, region.is_shared())) {
            stop({RACE, region.name, (long long)at, nullptr, deed, *other});
        }
    }
    if (region.is_shared() && deed.touch != WRITE && !was_written && !early_read.kind) {
        early_read = {UNWRITTEN_SHARED, region.name, (long long)offset, nullptr, deed};
    }
}

bool lies_in(const void* address, const void* begin, unsigned long bytes) {
    return (unsigned long)address - (unsigned long)begin < bytes;
}

}  // namespace

void simt_touch(const void* pointer, unsigned long size, Touch touch, Site site) {
    if (lies_in(pointer, stacks[running], STACK_BYTES)) return;
    if (lies_in(pointer, &simt_place, sizeof simt_place) || size == 0) return;
    const char* address = static_cast<const char*>(pointer);
    Deed deed = deed_of(running, site, touch);
    for (Region* region = regions; region < regions + region_count; region++) {
        if (region->holds(address, size)) {
            return touch_region(*region, address - region->begin, size, deed);
        }
    }
    stop_out_of_bounds(address, deed);
}

#define HOOK(name, size, touch) \
    EXPORTED void __tsan_##name(void* address) { simt_touch(address, size, touch, CALLER); }
#define HOOKS(size)                        \
    HOOK(read##size, size, READ)           \
    HOOK(write##size, size, WRITE)         \
    HOOK(unaligned_read##size, size, READ) \
    HOOK(unaligned_write##size, size, WRITE)
HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)

EXPORTED void __tsan_read_range(void* address, unsigned long size) {
    simt_touch(address, size, READ, CALLER);
}
EXPORTED void __tsan_write_range(void* address, unsigned long size) {
    simt_touch(address, size, WRITE, CALLER);
}
EXPORTED void* __tsan_memmove(void* to, const void* from, unsigned long size) {
    simt_touch(from, size, READ, CALLER);
    simt_touch(to, size, WRITE, CALLER);
    return memmove(to, from, size);
}
EXPORTED void* __tsan_memcpy(void*, const void*, unsigned long)
    __attribute__((alias("__tsan_memmove")));
EXPORTED void* __tsan_memset(void* to, int byte, unsigned long size) {
    simt_touch(to, size, WRITE, CALLER);
    return memset(to, byte, size);
}
EXPORTED void __tsan_init() {}
EXPORTED void __tsan_func_entry(void*) {}
EXPORTED void __tsan_func_exit() {}

EXPORTED void __sanitizer_cov_trace_pc() {
    const char* frame = static_cast<const char*>(__builtin_frame_address(0));
    if (!launch) return;  // Not called from a kernel.
    if (frame < stacks[running] + STACK_RESERVE) stop(DEEP_STACK, CALLER);
    if (++steps[running] > MAX_STEPS) stop(ENDLESS, CALLER);
}

// The compiler's record of an indexed array, as far as it is needed.
struct Indexing {
    const char* file;
    unsigned line, column;
    const struct {
        unsigned short kind, details;
        char name[1];
    }* type;
};
EXPORTED void __ubsan_handle_out_of_bounds(const Indexing* array, unsigned long index) {
    stop({BAD_INDEX, NOWHERE, int(index), array->type->name, deed_of(running, CALLER)});
}
#define HANDLER(name, kind) \
    EXPORTED void __ubsan_handle_##name() { stop(kind, CALLER); }
HANDLER(type_mismatch_v1, MISALIGNED)
HANDLER(add_overflow, OVERFLOW)
HANDLER(sub_overflow, OVERFLOW)
HANDLER(mul_overflow, OVERFLOW)
HANDLER(negate_overflow, OVERFLOW)
HANDLER(divrem_overflow, DIVISION)
HANDLER(shift_out_of_bounds, BAD_SHIFT)
