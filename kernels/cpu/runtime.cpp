// The cpu backend's runtime: runs a list of launches, with each one's blocks spread over the cores.
// Its threads live for one call, so there is no pool to share between callers or to lose in a fork.
#include <pthread.h>
#include <sched.h>
#include <time.h>

#include "cpu/launch.h"

namespace {

constexpr int MAX_WORKERS = 256;
constexpr int STACK_BYTES = 4 << 20;

// Blocks are numbered straight through all the launches.
struct Job {
    const Launch* launches;
    int count;
    bool (*should_stop)();  // The caller's own thread asks this once a second, for Ctrl-C.
    pthread_t caller;
    time_t asked;
    alignas(64) unsigned long long taken;
    alignas(64) unsigned long long finished;
};

void* work(void* argument) {
    Job& job = *static_cast<Job*>(argument);
    alignas(64) char shared[MAX_SHARED_BYTES];
    unsigned long long first = 0, block = __atomic_fetch_add(&job.taken, 1, __ATOMIC_RELAXED);
    for (const Launch* launch = job.launches; launch < job.launches + job.count; launch++) {
        const unsigned across = launch->blocks, count = across * launch->views;
        while (block < first + count) {
            // As on a stream, a launch starts when all before it have finished.
            while (__atomic_load_n(&job.finished, __ATOMIC_ACQUIRE) < first) sched_yield();
            const Dim3 index = {unsigned(block - first) % across, unsigned(block - first) / across};
            Thread thread{index, {across, launch->views, 1}, shared};
            launch->kernel->run(&thread, launch->arguments);
            __atomic_fetch_add(&job.finished, 1, __ATOMIC_RELEASE);
            if (pthread_equal(pthread_self(), job.caller) && time(nullptr) != job.asked) {
                job.asked = time(nullptr);
                if (job.should_stop()) __atomic_store_n(&job.taken, 1ull << 62, __ATOMIC_RELAXED);
            }
            block = __atomic_fetch_add(&job.taken, 1, __ATOMIC_RELAXED);
        }
        first += count;
    }
    return nullptr;
}

}  // namespace

// A tile lies on the stack, and takes megabytes. So the caller works too only if it has room.
extern "C" __attribute__((visibility("default"))) void run(const Launch* launches, int count,
                                                           int workers, int caller_works,
                                                           bool (*should_stop)()) {
    Job job{launches, count, should_stop, pthread_self(), time(nullptr), 0, 0};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_t helpers[MAX_WORKERS];
    int started = 0;
    // If the system refuses a thread, those that did start take over its blocks.
    while (started + caller_works < workers && started < MAX_WORKERS &&
           pthread_create(&helpers[started], &attributes, work, &job) == 0) {
        started++;
    }
    if (caller_works || started == 0) work(&job);
    while (started > 0) pthread_join(helpers[--started], nullptr);
    pthread_attr_destroy(&attributes);
}
