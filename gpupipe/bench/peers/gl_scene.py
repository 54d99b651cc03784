"""A scene in OpenGL's buffers, and the programs that draw it."""

from dataclasses import dataclass
from importlib import resources
from typing import Any

import moderngl
import numpy as np

import gpupipe as gp
from gpupipe.bench.peers import batches
from gpupipe.common.arrays import Array, Size, to_host
from gpupipe.drawing.draws import DrawList
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.scene.materials import Material

# By texture unit, with their samplers' names.
MAPS = {
    "texture": "base_map",
    "metallic_roughness_texture": "finish_map",
    "normal_texture": "normal_map",
    "emissive_texture": "glow_map",
    "occlusion_texture": "occlusion_map",
}


def map_transform(material: Material) -> Array:
    """(2,3): that of its first texture, which the others must share."""
    return next((one.transform for one in material.textures.values()), np.eye(2, 3))


@dataclass
class Draw:
    """A batch in OpenGL's buffers."""

    inputs: list[tuple[Any, str, str]]  # Each one's buffer, format and name. Positions come first.
    indices: Any  # None for points.
    point_size: float
    defines: dict[str, object]
    material: Material
    objects: Array
    instanced: bool
    mirrored: bool


class GlScene:
    """A context of its own, with a scene in its buffers."""

    def __init__(self, draws: DrawList, origin: Array) -> None:
        settings: dict[str, Any] = {"backend": "egl"}
        self.context: Any = moderngl.create_context(330, standalone=True, **settings)
        self.context.enable(moderngl.DEPTH_TEST)
        try:
            self.draws = [self._upload(batch) for batch in batches.batches(draws, origin)]
        except BaseException:
            self.context.release()
            raise

    def framebuffer(self, size: Size, samples: int = 0, **texture_format: Any) -> Any:
        """A colour texture with a depth buffer."""
        color = self.context.texture(size, 4, samples=samples, **texture_format)
        depth = self.context.depth_renderbuffer(size, samples=samples)
        return self.context.framebuffer([color], depth)

    def buffer(self, array: Any, dtype: Any = np.float32) -> Any:
        """The array, uploaded."""
        return self.context.buffer(np.ascontiguousarray(to_host(array), dtype))

    def _upload(self, batch: batches.Batch) -> Draw:
        material, mesh, instanced = batch.material, batch.mesh, batch.transforms is not None
        maps = [slot for slot in MAPS if slot in material.textures]
        inputs = [(self.buffer(batch.positions), "3f", "position")]
        if mesh is None or mesh.is_surface:
            inputs.append((self.buffer(batch.normals), "3f", "normal"))
            indices, point_size = self.buffer(batch.triangles, np.uint32), 0.0
        else:
            indices, point_size = None, 2 * mesh.sprite[1] / SUBPIXELS
        if mesh is not None:
            for array, dtype, layout, name in (
                (mesh.uvs, np.float32, "2f", "uv"),
                (mesh.tangents, np.float32, "4f", "tangent"),
                (mesh.colors, np.float16, "4f2", "tint"),
            ):
                if array is not None:
                    inputs.append((self.buffer(array, dtype), layout, name))
        if batch.transforms is not None:
            turns = batches.normal_matrices(batch.transforms)
            inputs.append((self.buffer(batch.transforms), "12f/i", "placement"))
            inputs.append((self.buffer(turns), "9f/i", "normal_turn"))
        switches = {
            "INSTANCED": instanced,
            "DOUBLE_SIDED": material.double_sided,
            "LIT": indices is not None and not isinstance(material, gp.Unlit),
            "LAMBERT": type(material) is gp.Lambert,
            "GLOWS": bool(np.any(getattr(material, "linear_emissive", 0))),
            "HAS_TANGENTS": "normal_texture" in maps
            and mesh is not None
            and mesh.tangents is not None,
            "MOVES_MAPS": not np.array_equal(map_transform(material), np.eye(2, 3)),
            "PBR": isinstance(material, gp.PBR),
            "TINTED": mesh is not None and mesh.colors is not None,
            "MAPPED": bool(maps),
            "MASKED": material.is_cutout,
            "BLENDED": material.is_see_through,
        } | {f"HAS_{slot.upper()}": slot in maps for slot in MAPS}
        defines: dict[str, object] = {name: int(is_on) for name, is_on in switches.items()}
        return Draw(
            inputs, indices, point_size, defines, material, batch.objects, instanced, batch.mirrored
        )


class Pass:
    """One way to draw the scene: a program for each kind of batch. It may write depth alone."""

    def __init__(self, scene: GlScene, fragment_shader: str | None, **defines: object) -> None:
        self._context, self._fragment_shader = scene.context, fragment_shader
        self._programs: dict[str, Any] = {}
        self._arrays = {}
        for draw in scene.draws:
            program = self._program({"IDS": 0, "DEPTH_ONLY": 0} | draw.defines | defines)
            used = [entry for entry in draw.inputs if program.get(entry[2], None) is not None]
            self._arrays[id(draw)] = self._context.vertex_array(program, used, draw.indices)

    def set(self, **uniforms: Any) -> None:
        """Set these uniforms in every program."""
        for program in self._programs.values():
            _set(program, uniforms)

    def render(self, draw: Draw, both_sides: bool = False, **uniforms: Any) -> None:
        """Issue one draw call."""
        context, array = self._context, self._arrays[id(draw)]
        _set(array.program, uniforms)
        # Clip space has y down, which makes front faces clockwise.
        context.front_face = "ccw" if draw.mirrored else "cw"
        switch = context.disable if both_sides or draw.material.double_sided else context.enable
        switch(moderngl.CULL_FACE)
        if draw.point_size:
            context.point_size = draw.point_size
        mode = moderngl.POINTS if draw.point_size else moderngl.TRIANGLES
        array.render(mode, instances=len(draw.objects) if draw.instanced else 1)

    def _program(self, defines: dict[str, object]) -> Any:
        header = "#version 330\n" + "".join(f"#define {k} {v}\n" for k, v in defines.items())
        if header not in self._programs:
            folder, name = resources.files("gpupipe.bench.peers"), self._fragment_shader
            self._programs[header] = self._context.program(
                vertex_shader=header + (folder / "vertex.glsl").read_text(),
                fragment_shader=name and header + (folder / name).read_text(),
            )
        return self._programs[header]


def _set(program: Any, uniforms: dict[str, Any]) -> None:
    for name, value in uniforms.items():
        uniform = program.get(name, None)
        if uniform is not None:  # The compiler drops those that it has no use for.
            dtype = np.int32 if isinstance(value, int) else np.float32
            uniform.write(np.asarray(value, dtype).tobytes())
