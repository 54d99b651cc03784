"""A vertex shader raises an island from a height map. Its shadows follow the raised shape."""

from pathlib import Path

import numpy as np
import showroom

import gpupipe as gp

ISLAND = """
__device__ void vertex(Vertex& v) {
    v.position.z = relief * max(sample(heights, v.uv).x - sea_level, 0.0f);
}

__device__ void fragment(Fragment& f) {
    float height = sample(heights, f.uv, f.uv_across, f.uv_down).x - sea_level;
    float3 land = mix(sand, grass, smoothstep(0.01f, 0.04f, height));
    land = mix(rock, land, smoothstep(0.62f, 0.85f, f.normal.y));
    land = mix(land, splat(0.9f), smoothstep(0.4f, 0.46f, height * (0.6f + 0.5f * f.normal.y)));
    float3 water = mix(shallows, deep, smoothstep(0, 0.16f, -height));
    f.color = extend(height > 0 ? land : water, 1);
}
"""
PAINTS = {"sand": "#e4d4a0", "grass": "#5c8c40", "rock": "#80746c"}
WATERS = {"shallows": "#48c0c0", "deep": "#144070"}


def height_map(side: int = 512) -> np.ndarray:
    """Noise whose long waves are the tall ones, sinking towards the edges. From 0 to 1."""
    waves = np.fft.fft2(np.random.default_rng(4).normal(size=(side, side)))
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(side, 1 / side)] * 2))
    noise = np.fft.ifft2(waves / (frequency + 3) ** 2.5).real
    y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    heights = (noise - noise.min()) * (1 - x * x - y * y).clip(0) ** 2
    return heights / heights.max()


def main(folder: Path, width: int = 960) -> None:
    heights = gp.Texture(height_map(), wrap="clamp")
    shader = gp.Shader(
        ISLAND, {"heights": heights, "relief": 0.4, "sea_level": 0.25} | PAINTS | WATERS
    )
    scene = gp.Scene()
    scene.add(gp.shapes.plane(511), gp.Lambert(shader=shader), gp.transform(rotate=showroom.LYING))
    open_sea = gp.transform((0, -0.001, 0), showroom.LYING, scale=2)
    scene.add(gp.shapes.plane(), gp.Lambert(WATERS["deep"]), open_sea)
    scene.add(gp.AmbientLight(color="#b0c8ff", intensity=0.35))
    scene.add(gp.DirectionalLight((1, -0.6, -0.2), color="#ffe8c8", intensity=3.4, shadows=True))
    camera = gp.Camera.perspective((0, 1.75, 1.75), (0, 0.04, 0.04), fov_y=27)
    frame = gp.render(scene, camera, size=(width, width // 2), samples=4)
    showroom.save(folder / "displacement.webp", {"": frame.color})


if __name__ == "__main__":
    showroom.run(main)
