#!/usr/bin/env bash
# Runs tests on cpu and on simt, side by side, under AddressSanitizer and UndefinedBehaviorSanitizer.
# Arguments go to pytest, in place of the usual choice of tests. Needs g++ on Linux.
set -uo pipefail
cd "$(dirname "$0")/.."

# The tests that run kernels, less those that only repeat the same code on more or larger scenes.
[ $# != 0 ] || set -- tests/sanitizers/faults.py tests/pipeline tests/test_{stages,many_views}.py \
    tests/raytrace/test_{camera_rays,whitted}.py tests/lab/test_ladder.py -m "gpu and not slow" \
    -k "not (test_scale or cuts_and_motion or seams or 500_layers or random_scenes and simt)"

# Python is not built with the sanitizers, so their runtime has to be loaded ahead of it.
runtime="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)"
export CXX="env -u LD_PRELOAD g++"
export ASAN_OPTIONS=detect_leaks=0:redzone=128:allocator_may_return_null=1:malloc_context_size=0
export UBSAN_OPTIONS=print_stacktrace=1

# On simt it warns once about __asan_handle_no_return, as fibers switch stacks. That does no harm.
jobs=()
for backend in ${GPUPIPE_TEST_BACKENDS:-cpu simt}; do
    # A sanitizer ends the process, so pytest must not be holding its report back.
    GPUPIPE_TEST_BACKENDS=$backend LD_PRELOAD=$runtime "${PYTHON:-python3}" -m pytest -q \
        -p tests.sanitizers.plugin -p no:cacheprovider -p no:faulthandler --capture=sys "$@" &
    jobs+=($!)
done
status=0
for job in "${jobs[@]}"; do wait "$job" || status=1; done
exit $status
