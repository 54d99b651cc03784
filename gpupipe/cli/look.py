"""What all modes of `gpupipe render` share: the model, its light, and the renderer's options."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gpupipe.cli.options import load_model
from gpupipe.common.arrays import Size, choice
from gpupipe.drawing.settings import TONE_MAPPINGS
from gpupipe.errors import ArgumentError
from gpupipe.raytrace.tracer import RayTracer
from gpupipe.renderer.renderer import Renderer
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.scene.lights import DEFAULT_LIGHTS, DirectionalLight, DirectLight, EnvironmentLight
from gpupipe.scene.materials import PBR, Unlit

DEFAULT_SIZE = (1920, 1080)
_METHODS: dict[str, type[Renderer]] = {"raster": Renderer, "raytrace": RayTracer}
_SHADOW_LIGHTS = 8  # Each costs up to six more passes over the scene.
_STUDIO = 0.4  # Dim enough to leave the key light's shadows plain to see.


@dataclass
class SharedOptions:
    """The command's options that say what is drawn and how. None is an option that was left out."""

    model: Path
    root: Path | None
    up: str
    lights: str
    pose: tuple[float, int | str] | None  # A time, and the animation.
    shadows: bool
    size: Size | None
    method: str
    tone_mapping: str
    options: dict[str, Any]  # These go to the renderer as they are.

    def __post_init__(self) -> None:
        choice(self.tone_mapping, "tone mapping", ("auto", "none", *TONE_MAPPINGS))
        self.kind = _METHODS[choice(self.method, "method", _METHODS)]
        self.options = {name: value for name, value in self.options.items() if value is not None}
        if self.kind is Renderer and "bounces" in self.options:
            raise ArgumentError("only rays bounce: add --method raytrace, or leave out --bounces")
        if self.kind is RayTracer and "memory_limit" in self.options:
            raise ArgumentError(
                "a ray may hit any part of a scene, so all of it must fit in memory: "
                "leave out --memory-limit or --method raytrace"
            )

    def load(self) -> Scene:
        """The model, posed."""
        scene = load_model(self.model, self.root, self.up, self.lights)
        if self.pose is not None:
            scene.animate(*self.pose)
        return scene

    def light(self, scene: Scene, camera: Camera) -> None:
        """Give any shadows to the strongest lights, or else to a key light set up for `camera`."""
        if not self.shadows:
            return
        lamps = {node: node.light for node in scene.nodes if isinstance(node.light, DirectLight)}
        for node in sorted(lamps, key=lambda node: -lamps[node].power.max())[:_SHADOW_LIGHTS]:
            node.light = replace(lamps[node], shadows=True)
        if not lamps:
            key = next(light for light in DEFAULT_LIGHTS if isinstance(light, DirectionalLight))
            scene.add(replace(key, direction=key.direction @ camera.rotation, shadows=True))
            scene.add(EnvironmentLight(intensity=_STUDIO))

    def options_for(self, scene: Scene) -> dict[str, Any]:
        """All of the renderer's options but the size."""
        return self.options | {"tone_mapping": tone_curve(scene, self.tone_mapping)}

    def renderer(self, scene: Scene, **more: Any) -> Renderer:
        """One for this scene."""
        return self.kind(self.size or DEFAULT_SIZE, **self.options_for(scene), **more)


def tone_curve(scene: Scene, name: str) -> str | None:
    """The renderer's `tone_mapping` for the command's."""
    if name != "auto":
        return None if name == "none" else name
    # The curve acts on the whole picture, and what takes no light must keep its colours.
    kinds = {
        type(node.material) if mesh.is_surface or mesh.normals is not None else Unlit
        for node in scene.nodes
        if (mesh := node.mesh)
    }
    return "neutral" if PBR in kinds and Unlit not in kinds else None
