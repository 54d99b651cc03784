// A block's threads as fibers, which take turns on one core. Include this before anything else.
#pragma once

#define _XOPEN_SOURCE 700
#undef _FORTIFY_SOURCE  // Its longjmp refuses to move between stacks.
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#ifndef STACK_KB  // Sanitized code needs more.
#define STACK_KB 64
#endif

namespace {

constexpr int MAX_THREADS = 1024, WARP_SIZE = 32, STACK_BYTES = STACK_KB << 10;
constexpr int POISON = 0xA5;

enum State { READY, AT_EXCHANGE, AT_BARRIER, FINISHED };

struct Fiber {
    jmp_buf resume;
    State state;
    bool exists;
};

Fiber fibers[MAX_THREADS];
// A huge local array is noticed only after the stack has moved past it. The spare stacks keep that
// off the runtime's own data, for any size that CUDA allows (512 KB).
constexpr int SPARE_STACKS = 16;
alignas(64) char stack_memory[SPARE_STACKS + MAX_THREADS][STACK_BYTES];
constexpr auto stacks = stack_memory + SPARE_STACKS;
unsigned running;  // The thread's number within its block.
unsigned long long random_state;
jmp_buf scheduler;

void run_thread();  // The runtime defines this.

// ucontext gives a fiber its stack. After that, _longjmp switches with no system call.
void wait(State state) {
    Fiber& fiber = fibers[running];
    fiber.state = state;
    if (!_setjmp(fiber.resume)) _longjmp(scheduler, 1);
}

void fiber_main() {
    for (;;) {
        run_thread();
        wait(FINISHED);
    }
}

__attribute__((noinline)) void resume(unsigned index) {
    running = index;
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

// After a fault they stand in the middle of a kernel, and must start afresh.
void abandon_fibers() {
    for (Fiber& fiber : fibers) fiber.exists = false;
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

}  // namespace
