"""Users' own CUDA code in the Vertex and Fragment stages."""

import numpy as np
import pytest

import gpupipe as gp
from gpupipe.devices import nvrtc
from gpupipe.devices.sources import Module
from gpupipe.pipeline.resources import shaders
from tests.support import AHEAD, assert_same_frame, draw, pixel_camera, quad, renderer, scene_of

# One shader with every hook, so that the tests share its compiled kernels.
CODE = """
__device__ void vertex(Vertex& v) {
    v.position += shift;
    v.position.z += amount * v.position.x * v.position.x;
    v.along = v.uv.x;
    v.number = make_float2(v.index, 1);
}
__device__ float banded(float x) { return bands > 0 ? ceilf(x * bands) / bands : x; }
__device__ void fragment(Fragment& f) {
    f.color *= sample(image, f.uv, f.uv_across, f.uv_down);
    f.color.w *= step(cut, f.along) * f.number.y;
    f.emissive = glow * make_float3(f.along, f.pixel.y / f.resolution.y, -f.position.z);
}
__device__ float3 light(const Fragment& f, Beam beam) {
    return xyz(f.color) * beam.color * banded(min(max(dot(f.normal, beam.direction), 0), 1.0));
}
"""
SUN = gp.DirectionalLight((0, -1, -1), intensity=np.pi)


def make_shader(**changes):
    uniforms = {"shift": (0, 0, 0), "amount": 0, "bands": 0, "cut": 0, "glow": 0}
    uniforms["image"] = gp.Texture(np.ones((1, 1)))
    return gp.Shader(CODE, uniforms | changes, {"along": "float", "number": "float2"})


def test_a_vertex_shader_moves_geometry_into_view_and_its_normals_follow(kernels):
    grid, paint = gp.shapes.plane(16), gp.Lambert(shader=make_shader(shift=(0, -8, -3), amount=0.5))
    out_of_view = gp.Mesh(grid.positions + np.array([0, 8, 0]), grid.triangles)
    frame = draw(kernels, scene_of((out_of_view, paint), SUN))
    bent = grid.positions + np.c_[np.zeros((17 * 17, 2)), 0.5 * grid.positions[:, 0] ** 2 - 3]
    assert frame.depth.any()
    assert_same_frame(
        frame, draw("numpy", scene_of((gp.Mesh(bent, grid.triangles), gp.Lambert()), SUN))
    )


def test_a_fragment_shader_reads_varyings_textures_and_its_place(kernels):
    image = np.random.default_rng(0).random((8, 8, 3))
    shader = make_shader(glow=1, image=gp.Texture(image))
    scene = scene_of(quad(gp.Lambert(shader=shader), scale=4, at=(4, -4)), gp.AmbientLight())
    y, x = (np.mgrid[:8, :8] + 0.5) / 8
    linear = draw(kernels, scene, pixel_camera((8, 8)), (8, 8)).linear
    np.testing.assert_allclose(linear[..., :3], image + np.stack([x, y, 2 + 0 * x], -1), atol=1e-4)


def test_a_light_function_replaces_the_materials(kernels):
    scene = scene_of((gp.shapes.sphere(16), gp.Lambert(shader=make_shader(bands=4))), SUN)
    assert set(draw(kernels, scene, None).linear[..., 0].round(4).flat) == {0, 0.25, 0.5, 0.75, 1}


def test_a_shaders_alpha_feeds_a_mask(kernels):
    paint = gp.Lambert(shader=make_shader(cut=0.25), alpha_mode="mask")
    frame = draw(kernels, scene_of(quad(paint, scale=4, at=(4, -4))), pixel_camera((8, 8)), (8, 8))
    assert (frame.object_id == [-1, -1, 0, 0, 0, 0, 0, 0]).all()


def test_changing_a_uniform_shows_and_recompiles_nothing(kernels, monkeypatch):
    shader, made = make_shader(), renderer(kernels)
    scene = scene_of(
        quad(gp.Lambert(shader=shader)), quad(gp.Lambert(shader=make_shader(shift=(2, 0, 0)))), SUN
    )
    before = made.render(scene, AHEAD)
    monkeypatch.setattr(made._engine.device, "_compile", None)
    shader["shift"], shader["image"] = (-1, 0, 0), gp.Texture(np.zeros((1, 1)))
    after = made.render(scene, AHEAD)
    np.testing.assert_array_equal(after.object_id == 0, np.roll(before.object_id == 0, -8, axis=1))
    assert (
        not after.color[after.object_id == 0, :3].any() and after.color[after.object_id == 1].all()
    )
    assert after.timings["compile"] == 0


def test_a_vertex_shader_runs_after_skinning(kernels):
    flat = gp.shapes.plane()
    posed = gp.PosedMesh(flat, np.zeros((4, 1), int), np.ones((4, 1)))
    posed.pose(gp.transform(scale=(2, 1, 1))[None])
    frame = draw(kernels, scene_of((posed, gp.Lambert(shader=make_shader(shift=(1, 0, -2))))))
    np.testing.assert_array_equal(
        frame.depth, draw("numpy", scene_of(quad(scale=(2, 1, 1), at=(1, 0)))).depth
    )


@pytest.mark.parametrize(
    "code, message",
    [
        (
            "\n__device__ void fragment(Fragment& f) {\n    f.colour.x = 1;\n}",
            r"(?s)my toon, line 3: .*colour.*\n +f\.colour\.x = 1;",
        ),
        (
            "__device__ void vertex(Vertex& v) {\n v.normal.x = 1; }",
            r"(?s)line 2.*sets_normals=True",
        ),
    ],
)
def test_a_compile_error_points_at_the_users_line(kernels, code, message):
    with pytest.raises(gp.CompileError, match=message):
        draw(kernels, scene_of(quad(gp.Unlit(shader=gp.Shader(code, name="my toon")))))


def test_shaders_compile_for_a_gpu_and_its_errors_point_at_the_line_too():
    text = (
        shaders.definition(make_shader(), "PBR", "Mine")
        + "#define USER_SHADERS(X) X(0, Mine)\n#define VERTEX_SHADER Mine"
    )
    for file in ("blend/blend.cu", "vertex/deform.cu"):
        assert nvrtc.compile(
            Module(file, ("FULL_SHADING", "TEXTURED"), prelude=text), "sm_90"
        ).cubin
    broken = gp.Shader("__device__ void vertex(Vertex& v) {\n oops; }")
    with pytest.raises(gp.CompileError) as raised:
        nvrtc.compile(
            Module("vertex/deform.cu", prelude=shaders.definition(broken, "Unlit", "Mine")), "sm_90"
        )
    assert str(shaders.explained(raised.value, [broken])).startswith("shader, line 2: ")


@pytest.mark.parametrize(
    "call, cause",
    [
        (
            lambda: draw("numpy", scene_of(quad(gp.Lambert(shader=make_shader())))),
            "numpy backend cannot run CUDA",
        ),
        (lambda: gp.Shader("// void vertex(Vertex& v) {}"), "defines none"),
        (lambda: gp.Shader(CODE, {"a b": 1}), "no C identifier"),
        (lambda: gp.Shader(CODE, {"light": 1}), "already means"),
        (lambda: gp.Shader(CODE, varyings={"color": "float3"}), "already means"),
        (lambda: gp.Shader(CODE, {"m": np.eye(3)}), "1 to 4 numbers"),
        (lambda: gp.Shader(CODE, varyings={"v": "vec3"}), "unknown type of varying"),
        (lambda: make_shader().__setitem__("tiem", 1), "unknown uniform 'tiem'"),
        (lambda: make_shader().__setitem__("shift", 1), "is a float3, not a float"),
        (lambda: gp.Unlit(shader=make_shader()), "need a lit material"),
    ],
)
def test_mistakes_name_their_cause(call, cause):
    with pytest.raises(gp.Error, match=cause):
        call()


@pytest.mark.parametrize("turn", [0, 30])
def test_automatic_framing_follows_a_vertex_shader(kernels, turn):
    code = "__device__ void vertex(Vertex& v) { v.position = v.position * size + splat(size); }"
    shader, made = gp.Shader(code, {"size": 1}), renderer(kernels)
    box, place = gp.shapes.box(), gp.transform(rotate=(0, turn, 0))
    scene = scene_of((box, gp.Unlit(shader=shader), place))
    for size in (8, 0.25):
        shader["size"] = size
        moved = scene_of((gp.Mesh(box.positions * size + size, box.triangles), None, place))
        np.testing.assert_array_equal(made.render(scene).depth, draw("numpy", moved, None).depth)
