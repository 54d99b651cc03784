"""The nvdiffrast peer: NVIDIA's CUDA rasterizer, with shading that PyTorch compiles.

It cannot cull back faces or place instances within one picture, so it gets the whole scene as one
mesh in world space. The transform and the shading are each one compiled function.
"""

import math
from typing import Any

import numpy as np
import nvdiffrast.torch as dr
import torch

import gpupipe as gp
from gpupipe.bench.contender import Unsupported
from gpupipe.bench.peers import batches
from gpupipe.bench.workloads.solids import dot
from gpupipe.bench.workloads.workload import Pose, Workload
from gpupipe.common.arrays import Array, Size, to_host
from gpupipe.drawing.draws import DrawList

MAX_TRIANGLES = 1 << 24  # Its CR_MAXSUBTRIS_SIZE, which the pieces of clipped triangles share.
_DEVICE = "cuda"


class Nvdiffrast:
    """Draws a workload from resident tensors, and waits. `shade=False` stops after rasterizing."""

    def __init__(self, workload: Workload, size: Size, shade: bool = True) -> None:
        if not torch.cuda.is_available():
            raise Unsupported("PyTorch sees no GPU")
        draws = DrawList(workload.scene)
        _require_plain(workload, draws)
        if draws.triangle_count >= MAX_TRIANGLES:
            raise Unsupported(f"it draws fewer than {MAX_TRIANGLES:,} triangles at a time")
        self.hardware = f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
        self._workload, self._size, self._lights = workload, size, draws.lights
        self._origin = batches.world_origin(workload.camera(0))

        parts = list(batches.batches(draws, self._origin, bake_all=True))
        arrays = [(part.positions, part.normals, part.triangles) for part in parts]
        positions, normals, triangles = batches.join(arrays)
        self._triangles = _upload(triangles, np.int32)
        self._ranges = torch.tensor([[0, len(triangles)]], dtype=torch.int32)  # Wanted on the host.
        # Each pose is resident in the two layouts that are read, so moving costs it no copy.
        self._poses = [
            (_upload(positions), _upload(np.hstack([to_host(positions), to_host(normals)])))
            for positions, normals in workload.poses or [Pose(positions, normals)]
        ]
        # Its triangle ids start at 1, so row 0 is the background's.
        counts = [1, *(len(part.triangles) for part in parts)]
        self._surface_of = _upload(np.repeat([0, *range(len(parts))], counts), np.int32)
        self._surfaces = _upload([batches.surface_terms(part.material) for part in parts])
        self._powers = _upload(np.vstack([draws.lights.ambient, draws.lights.powers]))
        self._is_point = tuple(bool(w) for w in draws.lights.places[:, 3])
        self._double_sided = any(part.material.double_sided for part in parts)

        # One pinned block carries the clip matrix, the eye and the lights' places to the GPU.
        self._staging = torch.zeros((5 + len(self._is_point), 4)).pin_memory()
        self._view = self._staging.to(_DEVICE)
        self._context = dr.RasterizeCudaContext()
        self._image: Any = None
        self._to_clip = torch.compile(_to_clip, dynamic=False, fullgraph=True)
        self._shade = torch.compile(_shade, dynamic=False, fullgraph=True) if shade else None

    def aim(self, frame: int) -> None:
        camera, self._pose = self._workload.camera(frame), self._workload.pose_index(frame)
        view = self._staging.numpy()
        view[:4] = batches.clip_matrix(camera, self._size, self._origin)
        view[4, :3] = camera.eye - self._origin
        view[5:, :3] = batches.light_places(self._lights, camera, self._origin)

    def draw(self) -> None:
        positions, attributes = self._poses[self._pose]
        self._view.copy_(self._staging, non_blocking=True)
        clip = self._to_clip(positions, self._view)
        hits, slopes = dr.rasterize(
            self._context, clip, self._triangles, self._size[::-1], self._ranges, grad_db=False
        )
        if self._shade is not None:
            self._image = self._shade(
                hits,
                slopes if self._double_sided else None,
                dr.interpolate(attributes, hits, self._triangles)[0],
                self._surface_of,
                self._surfaces,
                self._view,
                self._powers,
                self._is_point,
            )
        torch.cuda.synchronize()

    def parts(self) -> dict[str, float]:
        return {}

    def picture(self) -> Array:
        packed: Array = self._image.cpu().numpy()
        return packed.view(np.uint8).reshape(*self._size[::-1], 4)

    def close(self) -> None:
        del self._poses, self._triangles, self._surface_of, self._context, self._image
        torch.cuda.empty_cache()
        torch.compiler.reset()  # PyTorch stops compiling a function that has met many shapes.


def _require_plain(workload: Workload, draws: DrawList) -> None:
    """Refuse a workload that `_shade` would not draw as gpupipe does."""
    if workload.options.get("samples", 1) > 1:
        raise Unsupported("it has no multisampling")
    if not all(mesh.is_surface for mesh in draws.meshes):
        raise Unsupported("it draws no points or lines")
    is_plain = all(
        isinstance(one, gp.BlinnPhong)
        and batches.is_simply_lit(one)
        and not (one.textures or one.is_layered)
        for one in draws.materials
    )
    if not is_plain or draws.lights.is_rich or any(m.colors is not None for m in draws.meshes):
        raise Unsupported(
            "this peer shades only opaque, untextured Blinn-Phong with no shadows "
            "(--plain repaints a model so)"
        )


def _upload(array: Any, dtype: Any = np.float32) -> Any:
    return torch.from_numpy(np.array(to_host(array), dtype, order="C")).to(_DEVICE)


def _to_clip(positions: Any, view: Any) -> Any:
    """Written out, since a matrix product with three columns is slower than one plain pass."""
    x, y, z = positions[:, 0:1], positions[:, 1:2], positions[:, 2:3]
    return (x * view[:4, 0] + y * view[:4, 1] + z * view[:4, 2] + view[:4, 3]).contiguous()


def _shade(
    hits: Any,
    slopes: Any,
    attributes: Any,
    surface_of: Any,
    surfaces: Any,
    view: Any,
    powers: Any,
    is_point: tuple[bool, ...],
) -> Any:
    """gp.BlinnPhong as packed sRGB. Vectors are lists of images, so that all of it fuses."""
    triangle = hits[..., 3].long()
    surface = surface_of[triangle].long()
    terms = [surfaces[:, column][surface] for column in range(7)]
    position = [attributes[..., axis] for axis in range(3)]
    normal = _unit([attributes[..., 3 + axis] for axis in range(3)])
    if slopes is not None:
        # The barycentrics' Jacobian has the sign of the triangle's area, negative for front faces.
        back = slopes[..., 0] * slopes[..., 3] > slopes[..., 1] * slopes[..., 2]
        normal = [torch.where(back, -part, part) for part in normal]
    to_eye = _unit([view[4, axis] - position[axis] for axis in range(3)])

    light = [terms[channel] * powers[0, channel] for channel in range(3)]
    for number, point in enumerate(is_point):
        to_light, falloff = [view[5 + number, axis] for axis in range(3)], 1.0
        if point:
            to_light = [to_light[axis] - position[axis] for axis in range(3)]
            falloff = 1 / dot(to_light, to_light)
            to_light = _unit(to_light)
        halfway = _unit([to_light[axis] + to_eye[axis] for axis in range(3)])
        gloss = dot(normal, halfway).clamp(min=0) ** terms[6]
        facing = dot(normal, to_light).clamp(min=0) * falloff
        for channel in range(3):
            reflected = terms[channel] / math.pi + terms[3 + channel] * gloss
            light[channel] = light[channel] + powers[1 + number, channel] * facing * reflected

    red, green, blue = [_srgb_byte(channel) for channel in light]
    opaque = -(1 << 24)  # An alpha of 255 in the top byte of an int32.
    return torch.where(triangle > 0, red + green * 256 + blue * 65536 + opaque, 0).int()


def _srgb_byte(linear: Any) -> Any:
    linear = linear.clamp(0, 1)
    srgb = torch.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
    return (srgb * 255 + 0.5).int()


def _unit(vector: list[Any]) -> list[Any]:
    scale = torch.rsqrt(dot(vector, vector))
    return [part * scale for part in vector]
