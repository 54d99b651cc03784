"""Draws what the viewer's clients ask for. Only one thread may call it at a time."""

from collections import OrderedDict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpupipe.common import journal
from gpupipe.common.arrays import Size, choice
from gpupipe.common.color import Color, parse_color
from gpupipe.drawing.viewpoints import camera_for
from gpupipe.renderer.engines import backends
from gpupipe.renderer.frame import Frame
from gpupipe.renderer.renderer import Renderer
from gpupipe.scene.camera import Camera
from gpupipe.scene.graph import Scene
from gpupipe.scene.materials import DEFAULT_MATERIALS, SHADINGS, Lit, Material
from gpupipe.scene.node import placements

LOOKS = ("original", *SHADINGS, "clay", "wireframe")
_NUMPY_TRIANGLES = 2_000_000  # Beyond this, one numpy frame would hold up every client for long.
_KEPT_RENDERERS = 6  # Each has the buffers for one size and output.


class Choices(NamedTuple):
    """What a client has picked."""

    output: str
    backend: str
    look: str
    fuse: bool


class ViewerRenderer:
    """The scene in each look, and renderers that share one copy of its geometry."""

    def __init__(
        self,
        scene: Scene,
        backend: str,
        samples: int,
        background: Color,
        exposure: float,
        tone_mapping: str | None,
    ) -> None:
        camera_for(scene, Camera.framing(np.zeros((2, 3))), (1, 1))  # Checks the scene.
        self.scene, self.samples = scene, samples
        opaque = parse_color(background, "background")[:3]  # JPEG has no alpha.
        first = Renderer(
            (1, 1), backend, samples, opaque, exposure=exposure, tone_mapping=tone_mapping
        )
        self.backend = first.backend
        self._roots = {first.backend: first}  # Each holds the scene on its device.
        self._renderers: OrderedDict[object, Renderer] = OrderedDict()
        self._looks: dict[str, tuple[object, Scene]] = {}

    @property
    def edition(self) -> tuple[int, int]:
        """Changes whenever the scene may have."""
        return self.scene.version, journal.clock

    def backends(self) -> list[str]:
        """Those to offer."""
        names = [name for name, problem in backends().items() if problem is None]
        if self.backend != "numpy" and self.scene.triangle_count > _NUMPY_TRIANGLES:
            names.remove("numpy")
        return names

    def render(self, choices: Choices, camera: Camera, size: Size, samples: int) -> Frame:
        """One frame, with the chosen output."""
        key = choices.backend, choices.fuse, size, samples, choices.output
        if key not in self._renderers:
            if (backend := choices.backend) not in self._roots:
                self._roots[backend] = self._roots[self.backend].with_options(backend=backend)
            self._renderers[key] = self._roots[backend].with_options(
                size=size, samples=samples, outputs=choices.output, fuse=choices.fuse
            )
            if len(self._renderers) > _KEPT_RENDERERS:
                self._renderers.popitem(last=False)
        self._renderers.move_to_end(key)
        return self._renderers[key].render(self._scene_as(choices.look), camera)

    def close(self) -> None:
        """Give the device's memory back."""
        for kept in (self._renderers, self._roots, self._looks):
            kept.clear()

    def _scene_as(self, look: str) -> Scene:
        if choice(look, "shading", LOOKS) == "original":
            return self.scene
        edition = self.edition
        if look not in self._looks or self._looks[look][0] != edition:
            self._looks[look] = edition, restyled(self.scene, look)
        return self._looks[look][1]


def restyled(scene: Scene, look: str) -> Scene:
    """A twin with the same meshes, ids and names, so that the user's own scene is never changed."""
    twin, materials = Scene(), dict[Material, Material]()
    nodes = [node for node in scene.nodes if node.mesh or node.light]
    for node, world in zip(nodes, placements(nodes), strict=True):
        if node.material not in materials:
            materials[node.material] = _restyled(node.material, look)
        places = np.insert(world, 3, (0, 0, 0, 1), axis=1)
        material = materials[node.material] if node.mesh else None
        twin.add(node.mesh or node.light, material, places, node.name)
    return twin


def _restyled(material: Material, look: str) -> Material:
    if look in SHADINGS:
        return replace(material, shading=look) if isinstance(material, Lit) else material
    return replace(
        DEFAULT_MATERIALS[False],
        wireframe="#203050" if look == "wireframe" else None,
        double_sided=material.double_sided,
        shader=material.shader,  # It may give the mesh its shape.
    )
