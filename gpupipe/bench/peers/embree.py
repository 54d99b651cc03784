"""Intel's Embree as a peer for the ray tracer, from the library inside the `embreex` wheel.

The wheel's own Python call traces one ray at a time on one thread. Calling the library directly
lets Embree use its coherent packets, its best trees and as many threads as the ray tracer has.
"""

import ctypes
import importlib.util
import weakref
from ctypes import c_char_p, c_size_t, c_uint, c_void_p
from functools import cache
from pathlib import Path
from time import perf_counter

import numpy as np

from gpupipe.common.arrays import Array, Size, to_host
from gpupipe.devices import layouts
from gpupipe.devices.base import Launch, Work
from gpupipe.devices.host import CpuDevice
from gpupipe.devices.sources import Module
from gpupipe.drawing.draws import DrawList
from gpupipe.drawing.settings import OUTPUTS
from gpupipe.drawing.view import make_view
from gpupipe.errors import BackendError
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene

HITS = ("depth", "object_id", "triangle_id")
PACKET_SIZES = (1, 8, 16)
QUALITIES = {"medium": 1, "high": 2}
# Embree is quickest with no instancing, so up to this many triangles every instance is a copy.
_MOST_COPIED = 12_000_000

_DRIVER = Module("raytrace/embree.cpp")

# From Embree 4's headers.
_TRIANGLES, _INSTANCE = 0, 121
_INDEX_BUFFER, _VERTEX_BUFFER = 0, 1
_UINT3, _FLOAT3, _FLOAT3X4_BY_ROWS = 0x5003, 0x9003, 0x9134
_PARAMETERS = {
    "rtcNewDevice": [c_char_p],
    "rtcGetDeviceError": [c_void_p],
    "rtcReleaseDevice": [c_void_p],
    "rtcNewScene": [c_void_p],
    "rtcSetSceneBuildQuality": [c_void_p, c_uint],
    "rtcCommitScene": [c_void_p],
    "rtcReleaseScene": [c_void_p],
    "rtcNewGeometry": [c_void_p, c_uint],
    "rtcSetNewGeometryBuffer": [c_void_p, c_uint, c_uint, c_uint, c_size_t, c_size_t],
    "rtcSetGeometryInstancedScene": [c_void_p, c_void_p],
    "rtcSetGeometryTransform": [c_void_p, c_uint, c_uint, c_void_p],
    "rtcCommitGeometry": [c_void_p],
    "rtcAttachGeometry": [c_void_p, c_void_p],
    "rtcReleaseGeometry": [c_void_p],
}


@cache
def library() -> ctypes.CDLL:
    """Embree itself, or a BackendError."""
    spec = importlib.util.find_spec("embreex")
    folder = Path(spec.origin).parent if spec and spec.origin else None
    found = sorted(folder.parent.glob("embreex*/**/*embree4*")) if folder else []
    if not found:
        raise BackendError(
            "Embree 4 was not found: install gpupipe's [embree] extra, or pass --no-embree"
        )
    embree = ctypes.CDLL(str(found[0]))
    for name, parameters in _PARAMETERS.items():
        function = getattr(embree, name)
        function.argtypes = parameters
        function.restype = c_uint if name == "rtcGetDeviceError" else c_void_p
    return embree


class Embree:
    """One scene in Embree. It sees both sides of every triangle, and knows nothing of masks."""

    def __init__(self, scene: Scene, threads: int | None, quality: str) -> None:
        self._embree, self._cpu = library(), CpuDevice(threads)
        self.threads = self._cpu.threads
        options = f"threads={self.threads},frequency_level=simd512"
        self._device = self._embree.rtcNewDevice(options.encode())
        self._quality, self._box = QUALITIES[quality], scene.bounds.tolist()
        self.build_ms = 0.0  # Only Embree's own work, and not handing it the triangles.
        self.trace_ms = 0.0  # Of the last trace, without the Python around it.

        draws = DrawList(scene)
        shapes = [(to_host(mesh.positions), to_host(mesh.triangles)) for mesh in draws.meshes]
        placed = zip(draws.mesh_index, draws.transforms, strict=True)
        if draws.triangle_count <= _MOST_COPIED:
            parts = [
                self._mesh(shapes[i][0] @ m[:, :3].T + m[:, 3], shapes[i][1]) for i, m in placed
            ]
        else:
            originals = [self._scene([self._mesh(*shape)]) for shape in shapes]
            parts = [self._instance(originals[i], matrix) for i, matrix in placed]
            for original in originals:
                self._embree.rtcReleaseScene(original)
        self._whole = self._scene(parts)
        weakref.finalize(self, self._embree.rtcReleaseDevice, self._device)
        weakref.finalize(self, self._embree.rtcReleaseScene, self._whole)

    def trace(self, camera: Camera, size: Size, packet_size: int) -> dict[str, Array]:
        """The images named in HITS."""
        cpu, (width, height), view = self._cpu, size, make_view(camera, size, self._box)
        images = {name: cpu.new_array((height, width), OUTPUTS[name].dtype) for name in HITS}
        to_world = np.linalg.inv(np.reshape(view.projection, (3, 3)))
        record = layouts.records(
            "View",
            **{name: getattr(view, name) for name in ("eye", "near", "far", "is_perspective")},
            **{name: address for name, (_, address) in images.items()},
            to_world=np.column_stack([to_world, -to_world @ view.shift]),
        )
        held = cpu.upload(record)
        frame = layouts.records(
            "Framebuffer", view=layouts.PerView(held.address), width=width, height=height
        )
        function = ctypes.cast(getattr(self._embree, f"rtcIntersect{packet_size}"), c_void_p).value
        arguments = [frame, function, self._whole, packet_size]
        work = Work(width * height, "thread")
        self.trace_ms = cpu.run([Launch(_DRIVER, "intersect_pixels", arguments, work)])
        return {name: image for name, (image, _) in images.items()}

    def _mesh(self, positions: Array, triangles: Array) -> int:
        geometry: int = self._embree.rtcNewGeometry(self._device, _TRIANGLES)
        for kind, layout, rows in (
            (_VERTEX_BUFFER, _FLOAT3, np.ascontiguousarray(positions, np.float32)),
            (_INDEX_BUFFER, _UINT3, np.ascontiguousarray(triangles, np.uint32)),
        ):
            address = self._embree.rtcSetNewGeometryBuffer(geometry, kind, 0, layout, 12, len(rows))
            self._check()
            ctypes.memmove(address, rows.ctypes.data, rows.nbytes)
        return geometry

    def _instance(self, original: int, matrix: Array) -> int:
        geometry: int = self._embree.rtcNewGeometry(self._device, _INSTANCE)
        rows = np.ascontiguousarray(matrix, np.float32)
        self._embree.rtcSetGeometryInstancedScene(geometry, original)
        self._embree.rtcSetGeometryTransform(geometry, 0, _FLOAT3X4_BY_ROWS, rows.ctypes.data)
        return geometry

    def _scene(self, geometries: list[int]) -> int:
        scene: int = self._embree.rtcNewScene(self._device)
        self._embree.rtcSetSceneBuildQuality(scene, self._quality)
        for geometry in geometries:
            self._embree.rtcCommitGeometry(geometry)
            self._embree.rtcAttachGeometry(scene, geometry)
            self._embree.rtcReleaseGeometry(geometry)
        start = perf_counter()
        self._embree.rtcCommitScene(scene)
        self.build_ms += (perf_counter() - start) * 1e3
        self._check()
        return scene

    def _check(self) -> None:
        if code := self._embree.rtcGetDeviceError(self._device):
            raise BackendError(f"Embree failed with error {code}: try a smaller scene")
