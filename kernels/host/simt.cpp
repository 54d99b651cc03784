// The simt backend's runtime: runs each thread of a block as a fiber, in a seeded, shuffled order.
// A warp runs on for as long as it can before another starts, and a lane until it must wait, which
// is the schedule most likely to expose a missing barrier. One call at a time: Python holds a lock.
#define _XOPEN_SOURCE 700
#undef _FORTIFY_SOURCE  // Its longjmp refuses to move between stacks.
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#include "host/launch.h"

namespace {

constexpr int MAX_THREADS = 1024, WARP_SIZE = 32, STACK_BYTES = 64 << 10;
constexpr int POISON = 0xA5;

enum State { READY, AT_EXCHANGE, AT_BARRIER, FINISHED };

struct Fiber {
    jmp_buf resume;
    State state;
    bool exists;
};

Fiber fibers[MAX_THREADS];
alignas(64) char stacks[MAX_THREADS][STACK_BYTES];
alignas(64) char dynamic_shared[MAX_SHARED_BYTES];
unsigned long long offered[MAX_THREADS], exchanged[MAX_THREADS], random_state;
jmp_buf scheduler;
const Launch* launch;
Thread thread;

// ucontext gives a fiber its stack. After that, _longjmp switches with no system call.
void wait(State state) {
    Fiber& fiber = fibers[thread.thread_index.x];
    fiber.state = state;
    if (!_setjmp(fiber.resume)) _longjmp(scheduler, 1);
}

void barrier() { wait(AT_BARRIER); }

const unsigned long long* exchange(unsigned long long value) {
    offered[thread.thread_index.x] = value;
    wait(AT_EXCHANGE);
    return exchanged + thread.thread_index.x / WARP_SIZE * WARP_SIZE;
}

void fiber_main() {
    for (;;) {
        launch->kernel->run(&thread, launch->arguments);
        wait(FINISHED);
    }
}

__attribute__((noinline)) void resume(unsigned index) {
    thread.thread_index.x = index;
    if (_setjmp(scheduler)) return;
    if (fibers[index].exists) _longjmp(fibers[index].resume, 1);
    fibers[index].exists = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stacks[index];
    context.uc_stack.ss_size = STACK_BYTES;
    makecontext(&context, fiber_main, 0);
    setcontext(&context);
}

// Visits 0 .. count-1 from a random start, with a random stride that has no factor in common.
struct Shuffle {
    unsigned long long count, start, stride;
    explicit Shuffle(unsigned n) : count(n) {
        random_state = random_state * 6364136223846793005ull + 1442695040888963407ull;
        constexpr unsigned PRIMES[] = {1, 2147483647, 2147483629, 2147483587, 2147483579};
        start = (random_state >> 33) % n;
        stride = PRIMES[(random_state >> 20) % 5];
    }
    unsigned operator[](unsigned i) const { return unsigned((start + i * stride) % count); }
};

// Runs one warp until all its lanes have finished or stand at a barrier.
const char* run_warp(unsigned first, unsigned lanes) {
    for (;;) {
        Shuffle order(lanes);
        unsigned exchanging = 0;
        for (unsigned i = 0; i < lanes; i++) {
            unsigned index = first + order[i];
            if (fibers[index].state == READY) resume(index);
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
        thread = {{},       {},     {launch->threads, 1, 1}, {launch->blocks, 1, 1}, dynamic_shared,
                  exchange, barrier};
        Shuffle order(launch->blocks);
        for (unsigned i = 0; i < launch->blocks; i++) {
            thread.block_index.x = order[i];
            if (const char* fault = run_block()) {
                for (Fiber& fiber : fibers) fiber.exists = false;  // They stopped mid-kernel.
                return fault;
            }
        }
    }
    return nullptr;
}
