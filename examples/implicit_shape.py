"""In Shadertoy's manner: one square fills the view, and its shader marches a ray for each pixel."""

from pathlib import Path

import showroom

import gpupipe as gp

GYROID = """
// At most the distance to the shape: a thin gyroid sheet, cut to a ball, over a floor.
__device__ float distance(float3 p) {
    float3 q = 7 * p + splat(time);
    float sheet = sinf(q.x) * cosf(q.y) + sinf(q.y) * cosf(q.z) + sinf(q.z) * cosf(q.x);
    float2 outside = {max(fabsf(sheet) / 12 + 0.004f, 0.0f), max(length(p) - 1, 0.0f)};
    return min(length(outside) - 0.025f, p.y + 1.03f);
}

__device__ float3 normal_at(float3 p) {
    auto slope = [&](float3 step) { return distance(p + step) - distance(p - step); };
    return normalize(float3{slope({0.002f, 0, 0}), slope({0, 0.002f, 0}), slope({0, 0, 0.002f})});
}

// The closer a ray to the sun passes by the shape, the deeper the penumbra.
__device__ float sunlit_share(float3 p, float3 to_sun) {
    float share = 1;
    for (float t = 0.03f; t < 3; t += 0.04f) share = min(share, 14 * distance(p + t * to_sun) / t);
    return saturate(share);
}

__device__ void fragment(Fragment& f) {
    float2 at = (f.pixel - 0.5f * f.resolution) / f.resolution.y;
    float3 p = {0, 0.9f, 4.4f}, ray = normalize(float3{at.x, -at.y - 0.37f, -1.62f});
    for (int i = 0; i < 160 && distance(p) > 0.001f && p.z > -9; i++) p += distance(p) * ray;

    float3 n = normal_at(p), to_sun = normalize(float3{-0.7f, 0.8f, 0.45f});
    float sun = max(dot(n, to_sun), 0.0f) * sunlit_share(p, to_sun), r = length(p);
    float glint = powf(saturate(dot(reflect(ray, n), to_sun)), 40);
    bool is_floor = p.y < -1.025f;
    float3 paint = is_floor ? ground : mix(core, rim, smoothstep(0.8f, 1.02f, r));
    float sky = (0.22f + 0.12f * n.y) * smoothstep(0.3f, 1.1f, r);
    float3 color = paint * (sky + sun) + splat(is_floor ? 0 : glint * sun);
    f.color = extend(mix(color, night, smoothstep(1.1f, 4, r)), 1);
}
"""


def main(folder: Path, width: int = 960) -> None:
    colors = {"core": "#d83850", "rim": "#ffd8a0", "ground": "#586078", "night": showroom.NIGHT}
    scene = gp.Scene()
    shader = gp.Shader(GYROID, {"time": 0.6} | colors)
    scene.add(gp.shapes.plane(), gp.Unlit(shader=shader), gp.transform(scale=10))
    camera = gp.Camera.orthographic((0, 0, 1), (0, 0, 0))
    # The shape's edges are no triangle's, so only shading every sample smooths them.
    frame = gp.render(scene, camera, size=(width, width // 2), samples=4, supersample=True)
    showroom.save(folder / "implicit_shape.webp", {"": frame.color})


if __name__ == "__main__":
    showroom.run(main)
