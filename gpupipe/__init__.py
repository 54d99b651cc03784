"""A GPU pipeline in software: Vertex, Raster, Fragment and Blend as raw CUDA kernels."""

from importlib import import_module
from types import ModuleType

from gpupipe import stages
from gpupipe.cluster.renderer import ClusterRenderer
from gpupipe.dataset import render_dataset
from gpupipe.errors import (
    ArgumentError,
    BackendError,
    CompileError,
    Error,
    FileError,
    LaunchError,
    OutOfMemoryError,
    OutputError,
    Warning,
)
from gpupipe.formats import from_trimesh, load
from gpupipe.formats.cameras import load_cameras
from gpupipe.raytrace.tracer import RayTracer
from gpupipe.renderer.engines import backends
from gpupipe.renderer.frame import Frame
from gpupipe.renderer.frames import Frames
from gpupipe.renderer.renderer import Renderer, render
from gpupipe.scene import shapes
from gpupipe.scene.animation import Clip, Skin, Track
from gpupipe.scene.camera import Camera
from gpupipe.scene.cameras import Cameras
from gpupipe.scene.graph import Scene
from gpupipe.scene.lights import (
    AmbientLight,
    DirectionalLight,
    EnvironmentLight,
    PointLight,
    SpotLight,
)
from gpupipe.scene.materials import PBR, BlinnPhong, Lambert, Unlit
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.node import Node
from gpupipe.scene.posed import PosedMesh
from gpupipe.scene.shader import Shader
from gpupipe.scene.shapes import transform
from gpupipe.scene.sprites import Lines, Points
from gpupipe.scene.texture import Texture
from gpupipe.video import render_video
from gpupipe.viewer import view

__all__ = [
    "PBR",
    "AmbientLight",
    "ArgumentError",
    "BackendError",
    "BlinnPhong",
    "Camera",
    "Cameras",
    "Clip",
    "ClusterRenderer",
    "CompileError",
    "DirectionalLight",
    "EnvironmentLight",
    "Error",
    "FileError",
    "Frame",
    "Frames",
    "Lambert",
    "LaunchError",
    "Lines",
    "Mesh",
    "Node",
    "OutOfMemoryError",
    "OutputError",
    "PointLight",
    "Points",
    "PosedMesh",
    "RayTracer",
    "Renderer",
    "Scene",
    "Shader",
    "Skin",
    "SpotLight",
    "Texture",
    "Track",
    "Unlit",
    "Warning",
    "backends",
    "load",
    "load_cameras",
    "render",
    "render_dataset",
    "render_video",
    "shapes",
    "stages",
    "transform",
    "view",
]

Scene.from_trimesh = staticmethod(from_trimesh)


def __getattr__(name: str) -> ModuleType:
    """`gp.lab` is imported on first use, which keeps `import gpupipe` quick."""
    if name == "lab":
        return import_module("gpupipe.lab")
    raise AttributeError(f"module 'gpupipe' has no attribute {name!r}")
