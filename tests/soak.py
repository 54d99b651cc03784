"""The long differential run, `make soak`: seeded random scenes against the NumPy reference."""

import argparse
import multiprocessing
import os
import signal
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial

import gpupipe as gp
from tests.pipeline.test_backends_agree import check_against_reference

# One process to a core, and a heap that keeps its pages from one scene to the next.
WORKER_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


def check(backend, seed):
    """Most scenes get one thread, which is cheapest. The rest get several, to meet races.

    Likewise, most are drawn small and checked from one camera, and one in 17 from two at full size.
    """
    threads = 3 if seed % 16 < 2 else 1
    check_against_reference(
        backend, seed, seed % 2, threads, lenses=True, together=seed % 7 == 0, small=seed % 17 > 0
    )


def failure_of(backend, seed):
    """What went wrong with this seed, in one line, or None."""
    try:
        check(backend, seed)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return " ".join(f"{type(error).__name__} in {place.name}: {error}".split())[:300]
    return None


def soak(backend, seeds, workers):
    """Check the seeds. Gives how many were checked, and those that failed."""
    os.environ.update(WORKER_ENVIRONMENT)
    spawn, deaf = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
    pool = ProcessPoolExecutor(workers, spawn, signal.signal, deaf)
    chunk = max(1, min(20, len(seeds) // (8 * workers)))
    done, failed, start = 0, [], time.monotonic()
    spoke, pause = start, 1 if sys.stdout.isatty() else 30
    try:
        for failure in pool.map(partial(failure_of, backend), seeds, chunksize=chunk):
            if failure:
                failed.append(seeds[done])
                print(f"seed {seeds[done]} FAILED: {failure}", flush=True)
            done += 1
            if (now := time.monotonic()) > spoke + pause:
                spoke, rate = now, done / (now - start)
                print(
                    f"{done:,} of {len(seeds):,}, {len(failed)} failed, {rate:.1f} a second, "
                    f"{(len(seeds) - done) / rate / 60:.0f} min left ",
                    end="\r" if sys.stdout.isatty() else "\n",
                    flush=True,
                )
    except BrokenProcessPool:
        print(f"A worker crashed, on seed {seeds[done]} or soon after it.")
    except KeyboardInterrupt:
        print(f"Interrupted: go on with --first {seeds[done]}.")
    pool.shutdown(cancel_futures=True)
    return done, failed


def main(arguments=None):
    parser = argparse.ArgumentParser("python -m tests.soak", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100_000, help="how many scenes")
    parser.add_argument("--backend", choices=["cuda", "cpu", "simt"], help="cuda, or else cpu")
    parser.add_argument("--workers", type=int, help="processes; one for each core by default")
    parser.add_argument("--replay", type=int, metavar="SEED", help="one scene, with a traceback")
    options = parser.parse_args(arguments)
    backend = options.backend or ("cpu" if gp.backends()["cuda"] else "cuda")
    if options.replay is not None:
        check(backend, options.replay)
        print(f"seed {options.replay} agrees on {backend}")
        return 0

    seeds, start = range(options.first, options.first + options.count), time.monotonic()
    done, failed = soak(backend, seeds, options.workers or len(os.sched_getaffinity(0)))
    print(
        f"{done - len(failed):,} of {len(seeds):,} scenes from seed {options.first} agree "
        f"with numpy on {backend}, in {time.monotonic() - start:.0f} s"
    )
    if failed:
        print("Failed:", *failed)
        print(f"Replay one: python -m tests.soak --backend {backend} --replay {failed[0]}")
    return int(bool(failed) or done < len(seeds))


if __name__ == "__main__":
    sys.exit(main())
