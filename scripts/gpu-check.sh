#!/usr/bin/env bash
# Checks and times the cuda backend with the Python and CuPy that are already here: no network.
# A step that fails does not stop the later ones. Each leaves a file in $RESULTS that names the GPU.
# Needs gpupipe's own dependencies, pytest and hypothesis; pytest-xdist makes it quicker.
# With BACKEND=simt it rehearses every step at a tiny size, and needs no GPU.
set -uo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
results=${RESULTS:-results}
backend=${BACKEND:-cuda}
mkdir -p "$results"
export PYTHONUNBUFFERED=1 PYTHONPATH=$PWD${PYTHONPATH:+:$PYTHONPATH} GPUPIPE_TEST_BACKENDS=$backend
failed=()

# Compiling takes most of the time, so fewer cores get more of it.
cores=$(nproc)
workers=$((cores < 12 ? cores : 12))
patience=$((12 / workers))

tests=(-m gpu)  # Those that take a backend or CuPy. The rest need no GPU: `make test` runs them.
bench=()
views=(--size 256x256 --views 40960)
if [ "$backend" = simt ]; then
    gpu="simt, as a rehearsal"
    tests+=(-k "test_warp_functions or test_agrees_with_the_frame")
    bench=(--triangles 2k --size 48x32 --seconds 0.01)
    views=(--size 32x32 --views 4 --triangles 2k)
else
    gpu=$(nvidia-smi --id=0 --query-gpu=name,driver_version --format=csv,noheader) || exit 1
    megabytes=$(nvidia-smi --id=0 --query-gpu=memory.total --format=csv,noheader,nounits) || exit 1
    if [ "$megabytes" -lt 40000 ]; then  # The published sizes need more.
        bench=(--triangles 100k,5M)
        views=(--size 256x256 --views 4096 --chunk 1024)
    fi
fi

# step NAME SECONDS COMMAND...
step() {
    local name=$1 limit=$(($2 * patience)) start=$SECONDS
    shift 2
    { echo "== $name on $gpu"; timeout "$limit" "$@"; } 2>&1 | tee "$results/$name.txt" || failed+=("$name")
    echo "== $name took $((SECONDS - start)) s"
}

step smoke 30 "$python" -m gpupipe demo --backend "$backend" --size 160x90 -o "$results/demo.png"
[ ${#failed[@]} = 0 ] || exit 1

if "$python" -c "import xdist" 2>/dev/null; then tests+=(-n "$workers"); fi
step tests 180 "$python" -m pytest -q --tb=short "${tests[@]}"

if command -v compute-sanitizer >/dev/null; then
    step sanitizer 60 bash -c 'for tool in memcheck racecheck synccheck; do
        compute-sanitizer --tool $tool --error-exitcode 1 "$0" -m tests.small_scenes "$1" & jobs+=($!)
    done; for job in "${jobs[@]}"; do wait $job || exit; done' "$python" "$backend"
else
    echo "== compute-sanitizer is not installed: skipped"
fi

bench+=(--backend "$backend")
step bench 140 "$python" -m gpupipe bench --preset cuda "${bench[@]}" -o "$results"
step shading 90 "$python" -m gpupipe bench --preset cuda-shading "${bench[@]}" -o "$results/shading"
step views 40 "$python" -m gpupipe bench-views --backend "$backend" --on-device "${views[@]}"

[ ${#failed[@]} = 0 ] && echo "gpu-check passed on $gpu" && exit
echo "gpu-check failed on $gpu: ${failed[*]}"
exit 1
