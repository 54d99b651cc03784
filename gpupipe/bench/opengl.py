"""The OpenGL peer: Mesa's llvmpipe or a GPU's own driver, whichever EGL offers first."""

import os
from dataclasses import dataclass
from importlib import resources
from typing import Any, NamedTuple

import moderngl
import numpy as np

import gpupipe as gp
from gpupipe.bench import batches
from gpupipe.bench.workload import Workload
from gpupipe.scene.arrays import Array, Size, starts, to_host
from gpupipe.scene.draws import DrawList
from gpupipe.scene.materials import Material

_GL_SRGB8_ALPHA8 = 0x8C43
_GL_FRAMEBUFFER_SRGB = 0x8DB9


class Ids(NamedTuple):
    """(H,W) images that mean what a frame's outputs of the same names mean."""

    object_id: Array
    triangle_id: Array
    depth: Array


@dataclass
class _Draw:
    """A batch in OpenGL's buffers."""

    vertex_array: Any
    buffers: list[Any]  # Positions, then normals.
    material: Material
    objects: Array
    instanced: bool
    mirrored: bool


class _Resident:
    """A context of its own, with a scene in its buffers."""

    def __init__(self, draws: DrawList, size: Size, origin: Array, fragment_shader: str) -> None:
        settings: dict[str, Any] = {"backend": "egl"}
        self.context: Any = moderngl.create_context(330, standalone=True, **settings)
        self._size, self._origin, self._fragment_shader = size, origin, fragment_shader
        self._lights = draws.lights
        self.programs: dict[tuple[bool, bool], Any] = {}
        try:
            self.draws = [self._upload(batch) for batch in batches.batches(draws, origin)]
        except BaseException:
            self.context.release()
            raise

    def target(self, **texture_format: Any) -> Any:
        """Make a framebuffer, and draw into it from now on."""
        color = self.context.texture(self._size, 4, **texture_format)
        framebuffer = self.context.framebuffer([color], self.context.depth_renderbuffer(self._size))
        framebuffer.use()
        self.context.enable(moderngl.DEPTH_TEST)
        return framebuffer

    def look(self, camera: gp.Camera, **uniforms: Any) -> None:
        """Set the camera, and these uniforms, in every program."""
        to_clip = batches.clip_matrix(camera, self._size, self._origin).T  # GLSL is column-major.
        for program in self.programs.values():
            _set(program, to_clip=to_clip, **uniforms)

    def render(self, draw: _Draw) -> None:
        """Issue one draw call."""
        # Clip space has y down, which makes front faces clockwise.
        self.context.front_face = "ccw" if draw.mirrored else "cw"
        switch = self.context.disable if draw.material.double_sided else self.context.enable
        switch(moderngl.CULL_FACE)
        draw.vertex_array.render(instances=len(draw.objects) if draw.instanced else 1)

    def buffer(self, array: Any, dtype: Any = np.float32) -> Any:
        """The array, uploaded."""
        return self.context.buffer(np.ascontiguousarray(to_host(array), dtype))

    def _upload(self, batch: batches.Batch) -> _Draw:
        instanced = batch.transforms is not None
        program = self._program(instanced, batch.material.double_sided)
        buffers = [self.buffer(batch.positions), self.buffer(batch.normals)]
        inputs = [(buffers[0], "3f", "position"), (buffers[1], "3f", "normal")]
        if batch.transforms is not None:
            turns = batches.normal_matrices(batch.transforms)
            inputs.append((self.buffer(batch.transforms), "12f/i", "placement"))
            inputs.append((self.buffer(turns), "9f/i", "normal_turn"))
        used = [entry for entry in inputs if program.get(entry[2], None) is not None]
        array = self.context.vertex_array(program, used, self.buffer(batch.triangles, np.uint32))
        return _Draw(array, buffers, batch.material, batch.objects, instanced, batch.mirrored)

    def _program(self, instanced: bool, double_sided: bool) -> Any:
        if (instanced, double_sided) not in self.programs:
            defines = {
                "INSTANCED": int(instanced),
                "DOUBLE_SIDED": int(double_sided),
                "IDS": int(self._fragment_shader == "ids.glsl"),
                "LIGHTS": len(self._lights.places),
                "IS_POINT": ",".join("true" if w else "false" for w in self._lights.places[:, 3]),
            }
            header = "#version 330\n" + "".join(f"#define {k} {v}\n" for k, v in defines.items())
            folder = resources.files("gpupipe.bench")
            self.programs[instanced, double_sided] = self.context.program(
                vertex_shader=header + (folder / "vertex.glsl").read_text(),
                fragment_shader=header + (folder / self._fragment_shader).read_text(),
            )
        return self.programs[instanced, double_sided]


class OpenGL:
    """Draws a workload from resident buffers into an sRGB framebuffer, up to glFinish."""

    def __init__(self, workload: Workload, size: Size, threads: int | None = None) -> None:
        if threads is not None:
            os.environ["LP_NUM_THREADS"] = str(threads)  # llvmpipe reads it once, as it starts.
        draws = DrawList(workload.scene)
        batches.require_plain(draws)
        self._workload, self._lights = workload, draws.lights
        self._origin = batches.world_origin(workload.camera(0))
        self._gl = gl = _Resident(draws, size, self._origin, "shade.glsl")
        self.hardware = "{GL_RENDERER}, OpenGL {GL_VERSION}".format(**gl.context.info)
        self._framebuffer = gl.target(internal_format=_GL_SRGB8_ALPHA8)
        gl.context.enable_direct(_GL_FRAMEBUFFER_SRGB)
        self._poses = [[gl.buffer(array) for array in pose] for pose in workload.poses]
        self._surfaces = [batches.surface_terms(draw.material) for draw in gl.draws]
        for program in gl.programs.values():
            _set(program, ambient=draws.lights.ambient, powers=draws.lights.powers)

    def aim(self, frame: int) -> None:
        camera, self._pose = self._workload.camera(frame), self._workload.pose_index(frame)
        places = batches.light_places(self._lights, camera, self._origin)
        self._gl.look(camera, eye=camera.eye - self._origin, places=places)

    def draw(self) -> None:
        gl = self._gl
        if self._poses:
            for buffer, source in zip(gl.draws[0].buffers, self._poses[self._pose], strict=True):
                gl.context.copy_buffer(buffer, source)
        self._framebuffer.clear()
        for draw, terms in zip(gl.draws, self._surfaces, strict=True):
            _set(
                draw.vertex_array.program, base=terms[:3], highlight=terms[3:6], shininess=terms[6]
            )
            gl.render(draw)
        gl.context.finish()

    def parts(self) -> dict[str, float]:
        return {}

    def picture(self) -> Array:
        return _read(self._framebuffer.color_attachments[0], np.uint8)

    def close(self) -> None:
        self._gl.context.release()


def render_ids(scene: gp.Scene, camera: gp.Camera, size: Size) -> Ids:
    """What OpenGL's rasterizer sees of any scene, with every surface taken as opaque.

    To compare it with a frame, give both sides the camera from `batches.with_planes`.
    """
    camera = batches.with_planes(camera, scene)
    draws, origin = DrawList(scene), batches.world_origin(camera)
    gl = _Resident(draws, size, origin, "ids.glsl")
    try:
        framebuffer = gl.target(dtype="i4")
        framebuffer.clear()
        texture = framebuffer.color_attachments[0]
        texture.write(bytes(16 * size[0] * size[1]))  # glClear is undefined for integer textures.
        ahead = camera.rotation[2]
        gl.look(camera, depth_plane=[*ahead, ahead @ (origin - camera.eye)])
        for number, draw in enumerate(gl.draws, 1):
            draw.vertex_array.program["draw_number"].value = number
            gl.render(draw)
        numbers, instance, primitive, depth = _read(texture, np.int32).transpose(2, 0, 1)
    finally:
        gl.context.release()

    ids = Ids(np.full_like(numbers, -1), np.full_like(numbers, -1), depth.view(np.float32))
    for number, draw in enumerate(gl.draws, 1):
        shown = numbers == number
        member, triangle = instance[shown], primitive[shown]
        if not draw.instanced:  # The triangles of merged meshes are numbered straight through.
            firsts = starts(draws.triangle_counts[draw.objects])
            member = np.searchsorted(firsts, triangle, side="right") - 1
            triangle = triangle - firsts[member]
        ids.object_id[shown], ids.triangle_id[shown] = draw.objects[member], triangle
    return ids


def _set(program: Any, **uniforms: Any) -> None:
    for name, value in uniforms.items():
        uniform = program.get(name, None)
        if uniform is not None:  # The compiler drops those that it has no use for.
            uniform.write(np.asarray(value, np.float32).tobytes())


def _read(texture: Any, dtype: Any) -> Array:
    return np.frombuffer(texture.read(), dtype).reshape(texture.height, texture.width, 4)
