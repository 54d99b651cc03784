"""A vertex shader ripples a flat sheet, and hands each vertex's height on to be coloured."""

from pathlib import Path

import showroom

import gpupipe as gp

RIPPLES = """
__device__ void vertex(Vertex& v) {
    float r = length(v.position);
    v.height = sinf(16 * r - 4 * time) * expf(-1.6f * r * r);
    v.position.z += 0.11f * v.height;
}

__device__ void fragment(Fragment& f) {
    f.color = extend(mix(trough, crest, smoothstep(-0.3f, 1, f.height)), 1);
}
"""


def main(folder: Path, width: int = 960) -> None:
    uniforms = {"time": 0, "trough": "#0c3c8c", "crest": "#58e0d0"}
    shader = gp.Shader(RIPPLES, uniforms, varyings={"height": "float"})
    scene = gp.Scene()
    water = gp.PBR(roughness=0.25, shader=shader)
    scene.add(gp.shapes.plane(200), water, gp.transform(rotate=showroom.LYING))
    showroom.add_daylight(scene)
    camera = gp.Camera.perspective((1.9, 2.1, 2.6), (0, -0.2, 0), fov_y=34)

    renderer = gp.Renderer((width // 2, width * 3 // 8), samples=4, background=showroom.NIGHT)
    panels = {}
    for time in (0, 0.8):
        shader["time"] = time  # Nothing is compiled again.
        panels[f"time = {time}"] = renderer.render(scene, camera).color
    showroom.save(folder / "sine_wave.webp", panels)


if __name__ == "__main__":
    showroom.run(main)
