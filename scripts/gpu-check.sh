#!/usr/bin/env bash
# Checks and times the cuda backend with the Python and CuPy that are already here: no network.
# A step that fails does not stop the later ones. Each leaves a file in $RESULTS that names the GPU.
# Needs gpupipe's own dependencies, pytest and hypothesis; pytest-xdist makes it quicker.
set -uo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
results=${RESULTS:-results}
mkdir -p "$results"
export PYTHONUNBUFFERED=1 PYTHONPATH=$PWD${PYTHONPATH:+:$PYTHONPATH} GPUPIPE_TEST_BACKENDS=cuda
gpu=$(nvidia-smi --query-gpu=name,driver_version --format=csv,noheader) || exit 1
failed=()

# step NAME SECONDS COMMAND...
step() {
    local name=$1 limit=$2 start=$SECONDS
    shift 2
    { echo "== $name on $gpu"; timeout "$limit" "$@"; } 2>&1 | tee "$results/$name.txt" || failed+=("$name")
    echo "== $name took $((SECONDS - start)) s"
}

step smoke 30 "$python" -m gpupipe demo --backend cuda -o "$results/demo.png"
[ ${#failed[@]} = 0 ] || exit 1

workers=$("$python" -c "import xdist" 2>/dev/null && echo "-n 12")
# The tests that take a backend or CuPy. The rest need no GPU, and `make test` runs them.
step tests 180 "$python" -m pytest -q --tb=short $workers -m gpu

if command -v compute-sanitizer >/dev/null; then
    step sanitizer 60 bash -c 'for tool in memcheck racecheck synccheck; do
        compute-sanitizer --tool $tool --error-exitcode 1 "$0" -m tests.small_scenes & jobs+=($!)
    done; for job in "${jobs[@]}"; do wait $job || exit; done' "$python"
else
    echo "== compute-sanitizer is not installed: skipped"
fi

step bench 140 "$python" -m gpupipe bench --preset cuda -o "$results"
step shading 60 "$python" -m gpupipe bench --preset cuda-shading -o "$results/shading"
step views 40 "$python" -m gpupipe bench-views --backend cuda --on-device --size 256x256 --views 40960

[ ${#failed[@]} = 0 ] && echo "gpu-check passed on $gpu" && exit
echo "gpu-check failed on $gpu: ${failed[*]}"
exit 1
