// The simt backend's runtime: runs each thread of a block as a fiber, in a seeded, shuffled order.
// A warp runs on for as long as it can before another starts, and a lane until it must wait, which
// is the schedule most likely to expose a missing barrier. One call at a time: Python holds a lock.
#include "host/fibers.h"
#include "host/launch.h"

namespace {

alignas(64) char dynamic_shared[MAX_SHARED_BYTES];
unsigned long long offered[MAX_THREADS], exchanged[MAX_THREADS];
const Launch* launch;
Thread thread;

void run_thread() { launch->kernel->run(&thread, launch->arguments); }

void barrier() { wait(AT_BARRIER); }

const unsigned long long* exchange(unsigned long long value) {
    offered[running] = value;
    wait(AT_EXCHANGE);
    return exchanged + running / WARP_SIZE * WARP_SIZE;
}

// Runs one warp until all its lanes have finished or stand at a barrier.
const char* run_warp(unsigned first, unsigned lanes) {
    for (;;) {
        Shuffle order(lanes);
        unsigned exchanging = 0;
        for (unsigned i = 0; i < lanes; i++) {
            unsigned index = first + order[i];
            if (fibers[index].state == READY) resume(thread.thread_index.x = index);
            exchanging += fibers[index].state == AT_EXCHANGE;
        }
        if (exchanging == 0) return nullptr;
        if (exchanging < lanes) return "only some lanes of a warp reached a warp-wide operation";
        memcpy(exchanged + first, offered + first, lanes * sizeof *offered);
        for (unsigned i = 0; i < lanes; i++) fibers[first + i].state = READY;
    }
}

const char* run_block() {
    unsigned threads = launch->threads, warps = (threads + WARP_SIZE - 1) / WARP_SIZE;
    const Kernel& kernel = *launch->kernel;
    if (kernel.shared_begin) {
        memset(kernel.shared_begin, POISON, kernel.shared_end - kernel.shared_begin);
    }
    memset(dynamic_shared, POISON, sizeof dynamic_shared);
    for (;;) {
        for (unsigned i = 0; i < threads; i++) fibers[i].state = READY;
        Shuffle order(warps);
        for (unsigned i = 0; i < warps; i++) {
            unsigned first = order[i] * WARP_SIZE, left = threads - first;
            if (const char* fault = run_warp(first, left < WARP_SIZE ? left : WARP_SIZE)) {
                return fault;
            }
        }
        unsigned finished = 0;
        for (unsigned i = 0; i < threads; i++) finished += fibers[i].state == FINISHED;
        if (finished == threads) return nullptr;
        if (finished > 0) return "only some threads of a block reached __syncthreads()";
    }
}

}  // namespace

// Returns what went wrong, or null.
extern "C" __attribute__((visibility("default"))) const char* run(const Launch* launches, int count,
                                                                  int seed) {
    random_state = seed;
    for (launch = launches; launch < launches + count; launch++) {
        thread = {{},
                  {},
                  {launch->threads, 1, 1},
                  {launch->blocks, launch->views, 1},
                  dynamic_shared,
                  exchange,
                  barrier};
        Shuffle order(launch->blocks * launch->views);
        for (unsigned i = 0; i < launch->blocks * launch->views; i++) {
            thread.block_index = {order[i] % launch->blocks, order[i] / launch->blocks};
            if (const char* fault = run_block()) {
                abandon_fibers();
                return fault;
            }
        }
    }
    return nullptr;
}
