"""OpenGL's rasterizer as an oracle: which triangle it sees at each pixel."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

import gpupipe as gp
from gpupipe.bench.peers import batches
from gpupipe.bench.peers.gl_scene import GlScene, Pass
from gpupipe.bench.peers.opengl import read_texture
from gpupipe.common.arrays import Array, Size, starts
from gpupipe.drawing.draws import DrawList

SHADER = str(Path(__file__).with_name("ids.glsl"))


class Ids(NamedTuple):
    """(H,W) images that mean what a frame's outputs of the same names mean."""

    object_id: Array
    triangle_id: Array
    depth: Array


def render_ids(scene: gp.Scene, camera: gp.Camera, size: Size) -> Ids:
    """What OpenGL's rasterizer sees of any scene, with every surface taken as opaque.

    To compare it with a frame, give both sides the camera from `batches.with_planes`.
    """
    camera = batches.with_planes(camera, scene)
    draws, origin = DrawList(scene), batches.world_origin(camera)
    gl = GlScene(draws, origin)
    try:
        framebuffer, ids_pass = gl.framebuffer(size, dtype="i4"), Pass(gl, SHADER, IDS=1)
        framebuffer.use()
        framebuffer.clear()
        texture = framebuffer.color_attachments[0]
        texture.write(bytes(16 * size[0] * size[1]))  # glClear is undefined for integer textures.
        ahead, to_clip = camera.rotation[2], batches.clip_matrix(camera, size, origin)
        ids_pass.set(to_clip=to_clip.T, depth_plane=[*ahead, ahead @ (origin - camera.eye)])
        for number, draw in enumerate(gl.draws, 1):
            ids_pass.render(draw, draw_number=number)
        numbers, instance, primitive, depth = read_texture(texture, np.int32).transpose(2, 0, 1)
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
