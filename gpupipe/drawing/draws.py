"""A scene flattened into tables, one row per instance, and kept up to date as it is edited."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from gpupipe.common import journal
from gpupipe.common.arrays import Array, starts
from gpupipe.drawing.lighting import light_table
from gpupipe.scene.bounds import placed_boxes, shared_origins
from gpupipe.scene.graph import Scene
from gpupipe.scene.materials import Material, Unlit
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.node import Node, check_texture_fits, placements
from gpupipe.scene.shader import ShadedMesh, Shader

_VACANT = Unlit()  # Holds a place in the list of materials, so that the others keep their numbers.


@dataclass
class Edits:
    """What changed in a draw list, short of its numbering."""

    moved: list[slice] = field(default_factory=list)  # Instances with new transforms.
    restyled: list[slice] = field(default_factory=list)  # Instances with new materials.
    reshaped: set[int] = field(default_factory=set)  # Meshes with new positions or normals.
    relit: bool = False
    retuned: list[Shader] = field(default_factory=list)  # Shaders with new uniforms.


OPAQUE, CUTOUT, LAYERED = range(3)  # As in kernels/layouts/passes.cuh.


class DrawList:
    """Row i describes the instance whose `object_id` is i."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._version, self._clock = scene.version, journal.clock
        scene.check_size()
        nodes = [node for node in scene.nodes if node.mesh is not None]
        counts = [node.instance_count for node in nodes]
        first = starts(counts).tolist()
        self._rows = {node: slice(first[i], first[i + 1]) for i, node in enumerate(nodes)}
        self._light_nodes = [node for node in scene.nodes if node.light is not None]

        mesh_numbers: dict[Mesh, int] = {}
        numbers = [mesh_numbers.setdefault(node.drawn_mesh(), len(mesh_numbers)) for node in nodes]
        self.meshes = list(mesh_numbers)
        self.mesh_index: Array = np.repeat(np.array(numbers, np.int32), counts)
        self._shaped_by: dict[object, list[int]] = {}  # The meshes that an object's edits move.
        for mesh, number in mesh_numbers.items():
            for cause in (mesh.base, mesh.shader) if isinstance(mesh, ShadedMesh) else (mesh,):
                self._shaped_by.setdefault(cause, []).append(number)
        self.transforms = np.concatenate([np.zeros((0, 3, 4)), *placements(nodes)])
        self.materials: list[Material] = []
        self._material_numbers: dict[Material, int] = {}
        self._vacant: list[int] = []
        numbers = [self._number_material(node) for node in nodes]
        self.material_index: Array = np.repeat(np.array(numbers, np.int32), counts)
        self.lights = light_table(self._light_nodes)

        sizes = np.array([mesh.triangle_count for mesh in self.meshes], np.int64)
        self.triangle_counts = sizes[self.mesh_index]
        self.triangle_count = int(self.triangle_counts.sum())  # Each point and line counts as one.
        self.is_sprite = np.array([not mesh.is_surface for mesh in self.meshes], bool)[
            self.mesh_index
        ]

        # These follow from the meshes' bounds, and are filled by `measure`.
        self.origins = np.zeros((len(self.meshes), 3))
        self.box: list[list[float]] = []  # Holds all instances, perhaps loosely. Empty if none.
        self._mesh_boxes = np.zeros((len(self.meshes), 2, 3))
        self._boxes = np.zeros((2, 3, len(self.transforms)))

    def is_current(self, scene: Scene) -> bool:
        """Whether this is `scene` as it stands. The whole cost of a scene in a warm frame."""
        return (
            scene is self.scene and self._clock == journal.clock and self._version == scene.version
        )

    def catch_up(self, scene: Scene) -> Edits | None:
        """Apply the edits made since the last call, or give None if a new list is needed."""
        self._clock, entries = journal.since(self._clock)
        if entries is None or scene is not self.scene or self._version != scene.version:
            return None
        edits = Edits()
        moved: set[Node] = set()
        for subject, what in entries:
            if subject is None:
                continue
            if what == "uniform" and any(material.shader is subject for material in self.materials):
                edits.retuned.append(subject)
            if subject in self._shaped_by:
                if what == "paint":
                    return None
                edits.reshaped.update(self._shaped_by[subject])
            elif subject in scene and what == "transform":
                _add_subtree(moved, subject)
            elif what == "light":
                edits.relit |= subject in scene
            elif subject in self._rows:
                drawn = (
                    self.meshes[self.mesh_index[self._rows[subject]][0]]
                    if subject.instance_count
                    else None
                )
                if subject.drawn_mesh() is not drawn:
                    return None
                self.material_index[self._rows[subject]] = self._number_material(subject)
                edits.restyled.append(self._rows[subject])
        if edits.restyled:
            self._release_materials()
        placed = [node for node in moved if node in self._rows]
        for node, transforms in zip(placed, placements(placed), strict=True):
            self.transforms[self._rows[node]] = transforms
            edits.moved.append(self._rows[node])
        if edits.relit or not moved.isdisjoint(self._light_nodes):
            self.lights, edits.relit = light_table(self._light_nodes), True
        return edits

    def measure(self, edits: Edits | None = None) -> None:
        """Work out `origins` and `box`: from nothing, or again after `edits`."""
        if edits is None or edits.reshaped:
            for number in range(len(self.meshes)) if edits is None else edits.reshaped:
                self._mesh_boxes[number] = self.meshes[number].bounds
            self.origins = shared_origins(self._mesh_boxes)
            stale = [slice(None)]
        elif not (stale := coalesce(edits.moved)):
            return
        for rows in stale:
            boxes = self._mesh_boxes[self.mesh_index[rows]]
            self._boxes[:, :, rows] = placed_boxes(boxes, self.transforms[rows])
        low = self._boxes[0].min(axis=1, initial=np.inf).tolist()
        high = self._boxes[1].max(axis=1, initial=-np.inf).tolist()
        self.box = [low, high] if low[0] <= high[0] else []

    def materials_in_use(self) -> list[Material]:
        """`materials`, less those that edits have left unused."""
        counts = np.bincount(self.material_index, minlength=len(self.materials))
        return [self.materials[number] for number in np.flatnonzero(counts)]

    def per_instance(self, of_material: Callable[[Material], bool]) -> Array:
        """A yes or no for each instance, asked once of each material."""
        return np.array([of_material(m) for m in self.materials], bool)[self.material_index]

    def opacities(self) -> Array:
        """How each instance is drawn: OPAQUE, CUTOUT or LAYERED. Only surfaces can be cutouts."""
        is_cutout = self.per_instance(lambda material: material.is_cutout) & ~self.is_sprite
        is_layered = self.per_instance(lambda material: material.is_layered)
        return np.select([is_cutout, is_layered], [CUTOUT, LAYERED], OPAQUE)

    def _number_material(self, node: Node) -> int:
        material = node.material
        assert node.mesh is not None
        check_texture_fits(node.mesh, material)
        if material not in self._material_numbers:
            if not self._vacant:
                self._vacant.append(len(self.materials))
                self.materials.append(_VACANT)
            number = self._material_numbers[material] = self._vacant.pop()
            self.materials[number] = material
        return self._material_numbers[material]

    def _release_materials(self) -> None:
        """Let go of those that no instance has any more, and with them of their textures."""
        uses = np.bincount(self.material_index, minlength=len(self.materials))
        self._vacant = np.flatnonzero(uses == 0).tolist()
        for number in self._vacant:
            self._material_numbers.pop(self.materials[number], None)
            self.materials[number] = _VACANT


def _add_subtree(nodes: set[Node], top: Node) -> None:
    """The set holds whole subtrees, so one that is in it already needs no second walk."""
    waiting = [top]
    for node in waiting:
        if node not in nodes:
            nodes.add(node)
            waiting.extend(node.children)


def coalesce(ranges: list[slice]) -> list[slice]:
    """A few ranges as they are, and many as one that spans them, which costs less in Python."""
    if len(ranges) <= 16:
        return ranges
    return [slice(min(r.start for r in ranges), max(r.stop for r in ranges))]
