"""A GPU pipeline in software: Vertex, Raster, Fragment and Blend as raw CUDA kernels."""

from gpupipe import stages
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
from gpupipe.formats import load
from gpupipe.frame import Frame
from gpupipe.renderer import Renderer, backends, render
from gpupipe.scene import shapes
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Node, Scene
from gpupipe.scene.lights import AmbientLight, DirectionalLight, PointLight
from gpupipe.scene.materials import BlinnPhong, Lambert, Unlit
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.shapes import transform
from gpupipe.scene.texture import Texture

__all__ = [
    "AmbientLight",
    "ArgumentError",
    "BackendError",
    "BlinnPhong",
    "Camera",
    "CompileError",
    "DirectionalLight",
    "Error",
    "FileError",
    "Frame",
    "Lambert",
    "LaunchError",
    "Mesh",
    "Node",
    "OutOfMemoryError",
    "OutputError",
    "PointLight",
    "Renderer",
    "Scene",
    "Texture",
    "Unlit",
    "Warning",
    "backends",
    "load",
    "render",
    "shapes",
    "stages",
    "transform",
]
