import sys

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.bench import harness, timer
from gpupipe.bench.harness import Settings, measure
from gpupipe.bench.results import Agreement, Spread
from gpupipe.bench.workloads import scenes

SIZE = (64, 36)


@pytest.fixture
def workload():
    return scenes.make("moving", 1000)


def quickly(*backends, **options):
    return Settings(backends, seconds=0.002, **options)


def test_a_backend_reports_its_parts_apart(workload):
    cpu, numpy = measure(workload, SIZE, quickly("cpu", "numpy"))
    assert cpu.skipped is None and not cpu.failed_variants
    assert list(cpu.timing.stages) == ["cull", "vertex+raster", "fragment+blend"]
    unfused = cpu.variants["fusing off"]
    assert list(unfused.stages) == ["cull", "vertex", "raster", "fragment", "blend"]
    assert "culling off" in cpu.variants
    assert {"total", "compile", "prepare", "upload"} <= cpu.first_frame.keys()
    assert cpu.stats["triangles"] == cpu.triangles == cpu.distinct_triangles
    assert {"bytes_per_triangle", "share_of_bandwidth"} <= cpu.rates.keys()
    assert numpy.skipped is None and numpy.agreement.pixels == 1 and not numpy.variants


def test_a_peer_is_timed_only_if_its_picture_matches(opengl, workload, monkeypatch):
    settings = quickly("numpy", peers=("opengl",))
    _, peer = measure(workload, SIZE, settings)
    assert peer.timing.frames > 0 and "OpenGL" in peer.hardware

    monkeypatch.setattr(opengl.OpenGL, "picture", lambda _: np.zeros((36, 64, 4), np.uint8))
    _, peer = measure(workload, SIZE, settings)
    assert peer.timing is None and "picture differs" in peer.skipped


def test_an_absent_peer_is_skipped(workload, monkeypatch):
    monkeypatch.setitem(sys.modules, "nvdiffrast", None)
    monkeypatch.delitem(sys.modules, "gpupipe.bench.peers.nvdiffrast_peer", raising=False)
    ours, peer = measure(workload, SIZE, quickly("numpy", peers=("nvdiffrast",)))
    assert ours.timing and peer.skipped == "nvdiffrast is not installed"


def test_a_backend_that_fails_midway_spoils_no_other(workload, monkeypatch):
    draw = harness.Backend.draw

    def failing(self):
        if hasattr(self, "frame") and self.renderer.backend == "cpu":
            raise gp.OutOfMemoryError("full")
        draw(self)

    monkeypatch.setattr(harness.Backend, "draw", failing)
    cpu, numpy = measure(workload, SIZE, quickly("cpu", "numpy"))
    assert (cpu.timing, cpu.skipped) == (None, "OutOfMemoryError: full")
    assert numpy.timing


def test_slow_renderers_sit_out_huge_scenes_unless_asked(workload, monkeypatch):
    monkeypatch.setitem(harness.SLOW_PAST, "numpy", 10)
    assert "--patient" in measure(workload, SIZE, quickly("numpy"))[0].skipped
    assert measure(workload, SIZE, quickly("numpy", patient=True))[0].timing


@pytest.mark.parametrize(
    ("frame_seconds", "frames"), [(1e-4, 5 * 119), (0.03, 5 * 6), (1.5, 5), (20, 1)]
)
def test_the_timer_keeps_to_its_budget(monkeypatch, frame_seconds, frames):
    class Steady:
        now = 0.0

        def aim(self, frame):
            pass

        def draw(self):
            self.now += frame_seconds

        def parts(self):
            return {}

        def perf_counter(self):
            return self.now

    steady = Steady()
    monkeypatch.setattr(timer, "time", steady)
    watch = timer.FrameTimer(steady, seconds=1)
    for lap in range(timer.LAPS):
        watch.run_lap(lap)
    assert watch.timing().frames == frames
    assert watch.timing().wall.median == pytest.approx(1e3 * frame_seconds)


def test_agreement_forgives_stray_pixels_but_not_other_shading():
    picture = np.full((50, 70, 4), 100, np.uint8)
    speckled = picture.copy()
    speckled[::8, ::8] = 200
    assert Agreement.of(speckled, picture).is_enough
    assert not Agreement.of(picture - 6, picture).is_enough
    assert Agreement.of(picture[:3, :1], picture[:3, :1]) == Agreement(1, 1)


def test_where_the_gpu_overtakes():
    pytest.importorskip("matplotlib")
    from gpupipe.bench.charts import overtakes_at

    def curve(*times):
        return {100**power: Spread.of([time]) for power, time in enumerate(times, 1)}

    assert overtakes_at(curve(2, 2, 2), curve(1, 4, 50)) == pytest.approx(1000)
    assert overtakes_at(curve(1, 1), curve(2, 3)) == 100
    assert overtakes_at(curve(1, 4), curve(2, 3)) is None


def test_every_timed_frame_draws_its_shadow_map():
    workload = scenes.make("shadows", 1000)
    (cpu,) = measure(workload, SIZE, quickly("cpu", switches=False))
    assert cpu.timing.parts["shadows"].low > 0
    assert "shadows" in cpu.timing.stages


def test_a_workload_brings_its_renderer_options():
    backend = harness.Backend("numpy", scenes.make("msaa", 100), SIZE)
    backend.aim(0)
    backend.draw()
    assert backend.picture()[0, 0].tolist() == [0x20, 0x28, 0x38, 255]
