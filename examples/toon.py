"""Toon shading: a shader replaces how a material answers light, and another draws the outline."""

from pathlib import Path

import showroom

import gpupipe as gp
from gpupipe.scene.demo import knot

BANDS = """
__device__ float3 light(const Fragment& f, Beam beam) {
    float facing = dot(f.normal, beam.direction);
    float band = 0.5f * smoothstep(0.1f, 0.13f, facing) + 0.5f * smoothstep(0.6f, 0.63f, facing);
    float glint = smoothstep(0.984f, 0.988f, dot(f.normal, normalize(beam.direction + f.to_eye)));
    return (xyz(f.color) * band + splat(0.6f * glint)) * beam.color;
}
"""
# A swollen copy of the mesh, of which only the far side is kept, shows as a rim around it.
OUTLINE = """
__device__ void vertex(Vertex& v) { v.position += thickness * v.normal; }
__device__ void fragment(Fragment& f) { f.color.w = f.facing < 0; }
"""


def main(folder: Path, width: int = 960) -> None:
    bands, outline = gp.Shader(BANDS), gp.Shader(OUTLINE, {"thickness": 0.06})
    ink = gp.Unlit("#201828", alpha_mode="mask", shader=outline)
    scene, mesh = gp.Scene(), knot(400, 48, fluting=0)
    for x, turn, color in ((-7.2, 35, "#ff7058"), (0, 0, "#ffc840"), (7.2, -35, "#48c8c0")):
        place = gp.transform((x, 0, 0), (0, turn, 0))
        scene.add(mesh, gp.Lambert(color, shader=bands), place)
        scene.add(mesh, ink, place)
    scene.add(gp.AmbientLight(color="#c8b8ff", intensity=0.42))
    scene.add(gp.DirectionalLight((0.6, -0.7, -0.6), intensity=2.3))
    camera = gp.Camera.orthographic((0, 0.3, 10), (0, 0.3, 0), height=8.4)
    frame = gp.render(scene, camera, size=(width, width * 3 // 8), samples=4, background="#f6eedc")
    showroom.save(folder / "toon.webp", {"": frame.color})


if __name__ == "__main__":
    showroom.run(main)
