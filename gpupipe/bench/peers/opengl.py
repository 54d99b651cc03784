"""The OpenGL peer: Mesa's llvmpipe or a GPU's own driver, whichever EGL offers first."""

import dataclasses
import os
from contextlib import ExitStack
from typing import Any

import moderngl
import numpy as np

import gpupipe as gp
from gpupipe.bench.peers import batches, gl_materials
from gpupipe.bench.peers.gl_scene import MAPS, Draw, GlScene, Pass
from gpupipe.bench.workloads.workload import Workload
from gpupipe.common.arrays import Array, Size
from gpupipe.common.color import parse_color
from gpupipe.drawing.draws import DrawList
from gpupipe.drawing.lighting import LightTable

_GL_FRAMEBUFFER_SRGB = 0x8DB9
_SHADOW_UNIT, _PANORAMA_UNIT = len(MAPS), len(MAPS) + 1
_SHADOW_LIFT = 2.5  # Texels, as in kernels/shading/shadows.cuh.


class _ShadowMap:
    """A sun's depth map, of gpupipe's size and seen through gpupipe's camera."""

    def __init__(self, gl: GlScene, draws: DrawList, origin: Array) -> None:
        draws.measure()
        self._box, self._origin = draws.box, origin
        (shadow,) = draws.lights.shadows(self._box)
        self.light, self._size = shadow.light, (shadow.size, shadow.size)
        self._casters = [draw for draw in gl.draws if draw.material.blocks_light]
        self._pass = Pass(gl, None, DEPTH_ONLY=1)
        self.texture = gl.context.depth_texture(self._size)  # It compares, and filters the results.
        self._framebuffer = gl.context.framebuffer(depth_attachment=self.texture)

    def aim(self, lights: LightTable) -> dict[str, Any]:
        """Follow the light, and give the uniforms that read the map."""
        (camera,) = lights.shadows(self._box)[0].cameras
        far = 2 * float((np.mean(self._box, axis=0) - camera.eye) @ camera.rotation[2])
        camera = dataclasses.replace(camera, near=0, far=far)
        to_clip = batches.clip_matrix(camera, self._size, self._origin)
        self._pass.set(to_clip=to_clip.T)
        return {
            "to_shadow": (0.5 * (to_clip + to_clip[3])).T,
            "shadow_lift": _SHADOW_LIFT / camera.intrinsics(self._size).fx,
            "shadow_side": float(self._size[0]),
        }

    def draw(self) -> None:
        self._framebuffer.use()
        self._framebuffer.clear()
        for draw in self._casters:
            self._pass.render(draw, both_sides=True)


class OpenGL:
    """Draws a workload from resident buffers into an sRGB picture, up to glFinish."""

    def __init__(self, workload: Workload, size: Size, threads: int | None = None) -> None:
        if threads is not None:
            os.environ["LP_NUM_THREADS"] = str(threads)  # llvmpipe reads it once, as it starts.
        draws = DrawList(workload.scene)
        self._is_simple = not workload.options and gl_materials.is_sunlit_lambert(draws)
        if not self._is_simple:
            gl_materials.require_drawable(draws)
        self._workload, self._size, self._draws = workload, size, draws
        self._origin = batches.world_origin(workload.camera(0))
        self._gl = gl = GlScene(draws, self._origin)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.hardware = "{GL_RENDERER}, OpenGL {GL_VERSION}".format(**gl.context.info)
            self._make_targets(workload.options.get("samples", 1))
            self._make_passes()
            self._poses = [[gl.buffer(array) for array in pose] for pose in workload.poses]
            on_failure.pop_all()
        self._background = parse_color(workload.options.get("background", (0, 0, 0, 0))).tolist()

    def aim(self, frame: int) -> None:
        camera, self._pose = self._workload.camera(frame), self._workload.pose_index(frame)
        if self._workload.sun:
            self._workload.move(frame)
            self._draws.catch_up(self._workload.scene)
        if self._shadow:
            self._pass.set(**self._shadow.aim(self._draws.lights))
        to_clip = batches.clip_matrix(camera, self._size, self._origin)
        self._pass.set(
            to_clip=to_clip.T,  # GLSL is column-major.
            eye=camera.eye - self._origin,
            places=batches.light_places(self._draws.lights, camera, self._origin),
        )

    def draw(self) -> None:
        context = self._gl.context
        if self._poses:
            targets = self._gl.draws[0].inputs
            for (buffer, *_), source in zip(targets, self._poses[self._pose], strict=True):
                context.copy_buffer(buffer, source)
        if self._shadow:
            self._shadow.draw()
        self._samples.use()
        self._samples.clear(*self._background)
        for draw, uniforms, textures in self._calls:
            for unit, texture in textures.items():
                texture.use(unit)
            if draw.material.is_see_through:
                context.enable(moderngl.BLEND)
            self._pass.render(draw, **uniforms)
        context.disable(moderngl.BLEND)
        if self._samples is not self._picture:
            context.copy_framebuffer(self._picture, self._samples)
        context.finish()

    def parts(self) -> dict[str, float]:
        return {}

    def picture(self) -> Array:
        return read_texture(self._picture.color_attachments[0], np.uint8)

    def close(self) -> None:
        self._gl.context.release()

    def _make_targets(self, samples: int) -> None:
        gl, srgb = self._gl, gl_materials.GL_SRGB8_ALPHA8
        gl.context.enable_direct(_GL_FRAMEBUFFER_SRGB)
        gl.context.blend_func = moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA
        if self._is_simple:  # lambert.glsl applies the sRGB curve itself.
            self._samples = self._picture = gl.framebuffer(self._size)
        elif samples == 1:
            self._samples = self._picture = gl.framebuffer(self._size, internal_format=srgb)
        else:  # With no depth buffer to copy into, only the colours are resolved.
            self._samples = gl.framebuffer(self._size, samples, internal_format=srgb)
            resolved = gl.context.texture(self._size, 4, internal_format=srgb)
            self._picture = gl.context.framebuffer([resolved])

    def _make_passes(self) -> None:
        gl, lights = self._gl, self._draws.lights
        self._shadow = _ShadowMap(gl, self._draws, self._origin) if lights.has_shadows else None
        if self._is_simple:
            for draw in gl.draws:
                draw.defines.update(gl_materials.lambert_defines(draw.material, lights))
        around = lights.environment(any(isinstance(one, gp.PBR) for one in self._draws.materials))
        self._pass = Pass(
            gl,
            "lambert.glsl" if self._is_simple else "shade.glsl",
            LIGHTS=len(lights.places),
            IS_POINT=",".join("true" if w else "false" for w in lights.places[:, 3]),
            SHADOWED_LIGHT=self._shadow.light if self._shadow else -1,
            HAS_RANGES=int(lights.inverse_ranges.any()),
            PANORAMA=("all", "pbr", "metals").index(around.reach) + 1 if around else 0,
        )
        units = {name: unit for unit, name in enumerate([*MAPS.values(), "shadow_map", "panorama"])}
        self._pass.set(
            ambient=lights.ambient, powers=lights.powers, per_range=lights.inverse_ranges, **units
        )
        if around:
            levels = around.environment.reflections
            self._panorama = gl.context.texture_array(levels.shape[2::-1], 4, levels, dtype="f4")
            self._panorama.use(_PANORAMA_UNIT)
            self._pass.set(panorama_turn=around.turn.T, panorama_power=around.power)
        materials = {draw.material for draw in gl.draws}
        maps = {one: gl_materials.upload_textures(gl.context, one) for one in materials}
        if self._shadow:
            self._shadow.texture.use(_SHADOW_UNIT)
        self._calls = [
            (draw, gl_materials.uniforms(draw.material), maps[draw.material])
            for draw in sorted(gl.draws, key=self._turn)
        ]

    def _turn(self, draw: Draw) -> float:
        """Opaque batches go first, and the others from back to front. That sorting is not timed."""
        if not draw.material.is_see_through:
            return -np.inf
        row, camera = draw.objects[0], self._workload.camera(0)
        middle = self._draws.meshes[self._draws.mesh_index[row]].bounds.mean(axis=0)
        return -float(camera.rotation[2] @ self._draws.transforms[row] @ np.append(middle, 1))


def read_texture(texture: Any, dtype: Any) -> Array:
    """Its texels, as (H,W,4)."""
    return np.frombuffer(texture.read(), dtype).reshape(texture.height, texture.width, 4)
