"""The GPU kernels' counts may not grow unannounced. `make counts` renews the record."""

import json
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path

import pytest

from gpupipe.bench.counts import count_frame
from gpupipe.bench.workloads import scenes
from gpupipe.devices import nvrtc

RECORD = Path(__file__).with_name("counts.json")
TRIANGLES, SIZE = 20_000, (160, 96)
GROWTH = 1.05
SLACK = 64  # Small counts move most when warps merely take their turns in another order.
COUNTED = [
    name for name in scenes.SCENES if name not in ("wall", "forest_msaa")
]  # These add no kernel.


def by_kernel(launches):
    """The sums for each kernel, without the counts that are zero."""
    sums = defaultdict(Counter)
    for kernel, counts in launches:
        sums[kernel] += Counter(asdict(counts))
    return {kernel: dict(counts) for kernel, counts in sums.items()}


def counts_of(scene):
    return by_kernel(count_frame(scenes.make(scene, TRIANGLES), SIZE))


def grown(recorded, now):
    return [
        f"{kernel} {name}: {recorded.get(kernel, {}).get(name, 0)} to {count}"
        for kernel, counts in now.items()
        for name, count in counts.items()
        if count > max(GROWTH * (old := recorded.get(kernel, {}).get(name, 0)), old + SLACK)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("scene", COUNTED)
def test_no_count_has_grown(scene):
    record = json.loads(RECORD.read_text())
    if list(nvrtc.version()) != record["nvrtc"]:
        pytest.skip(f"the counts are of NVRTC {record['nvrtc']}'s PTX")
    assert grown(record["scenes"][scene], counts_of(scene)) == []


def test_growth_is_noticed():
    now = counts_of("interior")
    count = now["fragment_blend"]["warp_instructions"]
    before = now | {"fragment_blend": now["fragment_blend"] | {"warp_instructions": count / 1.06}}
    assert grown(now, now) == [] and len(grown(before, now)) == 1
    assert grown({}, now)


if __name__ == "__main__":
    rows = [
        f' "{scene}": {{\n'
        + ",\n".join(f'  "{kernel}": {json.dumps(row)}' for kernel, row in counts_of(scene).items())
        + "}"
        for scene in COUNTED
    ]
    listed = ",\n".join(rows)
    RECORD.write_text(f'{{"nvrtc": {list(nvrtc.version())}, "scenes": {{\n{listed}}}}}\n')
