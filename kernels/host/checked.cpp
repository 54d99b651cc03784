// simt's checked mode: runs a user's kernel on a grid of any shape, with warp operations on any
// mask, and stops at the first thing that a GPU would get wrong or leave to chance.
// One call at a time: Python holds a lock.
#include "host/fibers.h"

#include <link.h>

#include "host/watch.h"

namespace {

// What a thread that waits has asked for, and what it gets.
struct Request {
    Site site;
    WarpOperation operation;
    unsigned mask;
    int from_lane;
    unsigned long long value, result;
};

Request requests[MAX_THREADS];
alignas(64) char dynamic_shared[2 * MAX_SHARED_BYTES];  // It starts halfway, clear of other data.

void run_thread() { launch->run(launch->arguments); }

Index index_of(unsigned number, Index size) {
    return {number % size.x, number / size.x % size.y, number / size.x / size.y};
}

bool fail(FaultKind kind, unsigned thread, unsigned other) {
    fault = {kind,
             NOWHERE,
             fibers[other].state == FINISHED,
             nullptr,
             deed_of(thread, requests[thread].site),
             deed_of(other, requests[other].site)};
    return false;
}

#define FOR_SOME_LANES(lane, mask) \
    for (unsigned rest = mask, lane; rest && (lane = __builtin_ctz(rest), true); rest &= rest - 1)

// The lanes in `group` have all reached the same warp operation.
void answer(unsigned first, unsigned group) {
    Request* warp = requests + first;
    now++;
    FOR_SOME_LANES(lane, group) {
        Request& mine = warp[lane];
        fibers[first + lane].state = READY;
        if (mine.operation == SHUFFLE) {  // A lane that takes no part gives rubbish.
            bool takes_part = group >> mine.from_lane & 1;
            mine.result = takes_part ? warp[mine.from_lane].value : 0x0101010101010101ull * POISON;
            continue;
        }
        mine.result = 0;
        FOR_SOME_LANES(other, group) {
            unsigned long long theirs = warp[other].value;
            mine.result |= unsigned(mine.operation == MATCH ? theirs == mine.value : theirs != 0)
                           << other;
            if (mine.operation == SYNCWARP) last_syncwarp[first + lane][other] = now;
        }
    }
}

// Runs one warp until all its lanes have finished or stand at a barrier.
bool run_warp(unsigned first, unsigned lanes) {
    for (;;) {
        Shuffle order(lanes);
        unsigned waiting = 0, alive = 0;
        for (unsigned i = 0; i < lanes; i++) {
            unsigned lane = order[i];
            simt_place.thread_index = index_of(first + lane, launch->block);
            if (fibers[first + lane].state == READY) resume(first + lane);
            if (fault.kind) return false;
            waiting |= unsigned(fibers[first + lane].state == AT_EXCHANGE) << lane;
            alive |= unsigned(fibers[first + lane].state != FINISHED) << lane;
        }
        if (!waiting) return true;
        unsigned answered = 0, stuck = 0, missed = 0;
        FOR_SOME_LANES(lane, waiting) {
            if (answered >> lane & 1) continue;
            const Request& mine = requests[first + lane];
            unsigned group = 0;
            FOR_SOME_LANES(other, waiting & ~answered) {
                const Request& theirs = requests[first + other];
                bool is_same = theirs.operation == mine.operation && theirs.mask == mine.mask &&
                               (mine.operation != ACTIVEMASK || theirs.site == mine.site);
                group |= unsigned(is_same) << other;
            }
            // As on a GPU, nobody waits for a lane that has returned.
            if (mine.operation == ACTIVEMASK || group == (mine.mask & alive)) {
                answer(first, group), answered |= group;
            } else {
                stuck = lane, missed = __builtin_ctz(group ^ (mine.mask & alive));
            }
        }
        if (!answered) return fail(SPLIT_WARP, first + stuck, first + missed);
    }
}

bool run_block() {
    for (Region* region = regions; region < regions + region_count; region++) {
        if (region->is_shared()) region->forget(), memset(region->begin, POISON, region->bytes);
    }
    memset(steps, 0, block_threads * sizeof *steps);
    unsigned warps = (block_threads + WARP_SIZE - 1) / WARP_SIZE;
    for (;;) {
        last_barrier = ++now;
        for (unsigned i = 0; i < block_threads; i++) fibers[i].state = READY;
        Shuffle order(warps);
        for (unsigned i = 0; i < warps; i++) {
            unsigned first = order[i] * WARP_SIZE, left = block_threads - first;
            if (!run_warp(first, left < WARP_SIZE ? left : WARP_SIZE)) return false;
        }
        unsigned waiter = 0, votes = 0;
        while (waiter < block_threads && fibers[waiter].state == FINISHED) waiter++;
        if (waiter == block_threads) return true;
        for (unsigned i = 0; i < block_threads; i++) {
            if (fibers[i].state == FINISHED) return fail(SKIPPED_BARRIER, waiter, i);
            if (requests[i].site != requests[waiter].site) return fail(OTHER_BARRIER, waiter, i);
            votes += requests[i].value;
        }
        for (unsigned i = 0; i < block_threads; i++) requests[i].result = votes;
    }
}

// __shared__ variables are the module's thread-local ones, and so lie side by side.
int add_module_regions(dl_phdr_info* module, size_t, void* shared) {
    Region variables = {(char*)module->dlpi_addr, 0, IN_VARIABLE};
    Region block = {(char*)module->dlpi_tls_data, 0, IN_SHARED};
    for (auto* part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum; part++) {
        if (part->p_type == PT_TLS) block.bytes = part->p_memsz;
        if (part->p_type == PT_LOAD) variables.bytes = part->p_vaddr + part->p_memsz;
    }
    if (!block.holds(static_cast<char*>(shared), 1)) return 0;
    module_begin = variables.begin;
    regions[region_count++] = block, regions[region_count++] = variables;
    // The module has one byte of its own there, and padding after it.
    if (block.bytes + launch->dynamic_shared_bytes > MAX_SHARED_BYTES + 64) {
        fault = {TOO_MUCH_SHARED, IN_SHARED, (long long)block.bytes + launch->dynamic_shared_bytes};
    }
    return 1;
}

}  // namespace

void* simt_dynamic_shared() { return dynamic_shared + MAX_SHARED_BYTES; }

int simt_barrier(bool vote, Site site) {
    requests[running].site = site, requests[running].value = vote;
    wait(AT_BARRIER);
    return requests[running].result;
}

unsigned long long simt_warp(WarpOperation operation, unsigned mask, unsigned long long value,
                             int from_lane, Site site) {
    requests[running] = {site, operation, mask, from_lane & (WARP_SIZE - 1), value};
    wait(AT_EXCHANGE);
    return requests[running].result;
}

EXPORTED const Fault* run_checked(const CheckedLaunch* given) {
    void* shared = given->touch_shared();
    launch = given, random_state = given->seed, fault = early_read = {}, now = 0, region_count = 0;
    memset(last_syncwarp, 0, sizeof last_syncwarp);
    for (int i = 0; i < int(given->array_count); i++) {
        regions[region_count++] = {given->arrays[i].begin, given->arrays[i].bytes, i};
    }
    regions[region_count++] = {(char*)simt_dynamic_shared(), given->dynamic_shared_bytes,
                               IN_DYNAMIC_SHARED};
    dl_iterate_phdr(add_module_regions, shared);

    const Index grid = given->grid, block = given->block;
    simt_place.grid_size = grid, simt_place.block_size = block;
    block_threads = block.x * block.y * block.z;
    Shuffle order(grid.x * grid.y * grid.z);
    for (unsigned i = 0; i < order.count && !fault.kind; i++) {
        simt_place.block_index = index_of(order[i], grid);
        first_thread = 1 + order[i] * block_threads;
        run_block();
        if (early_read.kind && fault.kind != RACE) fault = early_read;
    }
    for (Region* region = regions; region < regions + region_count; region++) region->forget();
    if (fault.kind) abandon_fibers();
    launch = nullptr;
    return &fault;
}
