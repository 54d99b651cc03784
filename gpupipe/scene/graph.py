"""The scene: a tree of nodes that place meshes, lights and cameras."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, ClassVar

import numpy as np

from gpupipe.common import journal
from gpupipe.common.arrays import Array, number
from gpupipe.common.host_memory import free_host_bytes
from gpupipe.errors import ArgumentError, OutOfMemoryError
from gpupipe.scene.animation import Clip, Skin
from gpupipe.scene.bounds import tight_bounds
from gpupipe.scene.camera import Camera
from gpupipe.scene.materials import Material
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.node import IDENTITY, Content, Node, check_instances, placements
from gpupipe.scene.posed import PosedMesh

_MANY = 1 << 20  # Instances. For fewer, it is not worth asking what memory is free.
_INSTANCE_BYTES = 400  # The least that measuring or drawing one takes on the host.


class Scene:
    """Everything that is rendered. Instances are numbered in the order in which they were added."""

    # A reader, so it lives above this package, in formats/. gpupipe/__init__.py puts it here.
    from_trimesh: ClassVar[Callable[..., "Scene"]]

    def __init__(self) -> None:
        self._nodes: dict[Node, None] = {}  # An ordered set.
        self.version = 0  # Counts the changes that renumber instances.
        self.animations: list[Clip] = []
        self.skins: list[Skin] = []
        self.file_transform: Array = IDENTITY  # What `gp.load` did to the file's coordinates.
        self._playing: Clip | None = None

    def add(
        self,
        content: "Content | Scene | None" = None,
        material: Material | None = None,
        transform: Any = None,
        name: str = "",
    ) -> Node:
        """Add `content`: a mesh, a light, a camera, or None for a node to hang others from.

        `transform` places it: (4,4), or (N,4,4) for N instances. `name` labels the node. Another
        scene comes in as a copy of its nodes and animations below one new node. The copy shares its
        meshes, and a `material` replaces those of all of them.
        """
        return self._add(None, content, material, transform, name)

    def remove(self, node: Node) -> None:
        """Take out `node` and everything below it. Later instances move down in number."""
        with journal.lock:
            if node not in self._nodes:
                raise ArgumentError(f"{node!r} is not in this scene")
            if node.parent is not None:
                del node.parent._children[node]
            for gone in node.subtree():
                del self._nodes[gone]
            self.version += 1

    @property
    def nodes(self) -> tuple[Node, ...]:
        """All nodes, nested ones too, in the order in which they were added."""
        return tuple(self._nodes)

    @property
    def cameras(self) -> dict[str, Camera]:
        """The nodes' cameras by name, in order, where they now stand."""
        cameras: dict[str, Camera] = {}
        for node in self.nodes:
            if camera := node.camera:
                name = node.name or "camera"
                while name in cameras:
                    name += f" {len(cameras)}"
                cameras[name] = camera
        return cameras

    def animate(self, time: float, clip: int | str | Clip | None = 0, loop: bool = False) -> None:
        """Pose the scene `time` seconds into one of `animations`, picked by number or name.

        Past its end, a clip holds still, or starts again if `loop`. With `clip=None`, the last
        clip's changes are undone, and skins follow their joints wherever those have been put.
        """
        time = number(time, "time", -np.inf)
        if not (clip is None or isinstance(clip, Clip)):
            clip = self.animations[pick(clip, [one.name for one in self.animations], "animation")]
        with journal.lock:  # A frame shows one pose, and not parts of two.
            if self._playing is not None and self._playing is not clip:
                self._playing.rewind()
            self._playing = clip
            if clip is not None:
                clip.apply(time % clip.duration if loop and clip.duration > 0 else time)
            worlds: dict[Node, Array] = {}
            for skin in self.skins:
                skin.follow(worlds)

    def was_edited(self, version: int, clock: int) -> bool | None:
        """Whether it changed since its `version` and the journal's `clock`. None if unknown."""
        if self.version != version:
            return True
        if (edits := journal.since(clock)[1]) is None:
            return None
        edited = {subject for subject, _ in edits} - {None}
        parts = (part for node in self.nodes for part in (node, node.mesh, node.material.shader))
        return bool(edited) and not edited.isdisjoint(parts)

    def __contains__(self, node: object) -> bool:
        return node in self._nodes

    @property
    def triangle_count(self) -> int:
        """The number of triangles, counted once per instance."""
        surfaces = ((n.mesh, n) for n in self.nodes if n.mesh and n.mesh.is_surface)
        return sum(mesh.triangle_count * node.instance_count for mesh, node in surfaces)

    @property
    def bounds(self) -> Array:
        """(2,3) float64: the least and the greatest world coordinates. Zeros if there are none."""
        return tight_bounds(self.placed_meshes())

    def placed_meshes(self, after_shaders: bool = False) -> list[tuple[Mesh, Array]]:
        """Each node's mesh, before or `after_shaders`, with its instances' (N,3,4) transforms."""
        with journal.lock:
            self.check_size()
            meshes = {n: n.drawn_mesh() if after_shaders else n.mesh for n in self.nodes if n.mesh}
            return [*zip(meshes.values(), placements(meshes), strict=True)]

    def check_size(self) -> None:
        """Refuse a scene whose nested instances multiply out past the limit, or past the memory."""
        count = sum(node.instance_count for node in self.nodes if node.mesh or node.light)
        check_instances(count)
        if count > _MANY and count * _INSTANCE_BYTES > (free := free_host_bytes()):
            raise OutOfMemoryError(
                f"the tables of {count:,} instances take {count * _INSTANCE_BYTES / 1e9:,.1f} GB, "
                f"and {free / 1e9:,.1f} GB are free: merge small meshes into larger ones"
            )

    def __repr__(self) -> str:
        return f"Scene({len(self._nodes):,} nodes, {self.triangle_count:,} triangles)"

    def __getstate__(self) -> dict[str, Any]:
        """The nodes come first, each after its parent, so no link leads to one not yet pickled."""
        return vars(self) | {"_nodes": (self.nodes, [node._children for node in self._nodes])}

    def __setstate__(self, state: dict[str, Any]) -> None:
        nodes, children = state["_nodes"]
        vars(self).update(state, _nodes=dict.fromkeys(nodes))
        for node, below in zip(nodes, children, strict=True):
            node._children = below

    def _add(
        self,
        parent: Node | None,
        content: "Content | Scene | None",
        material: Material | None,
        transform: Any,
        name: str,
    ) -> Node:
        with journal.lock:
            if isinstance(content, Scene):
                return self._add_copy(parent, content, material, transform, name)
            node = Node(self, parent, content, material, transform, name)
            if parent is not None:
                parent._children[node] = None
            self._nodes[node] = None
            self.version += 1
            return node

    def _add_copy(
        self,
        parent: Node | None,
        other: "Scene",
        material: Material | None,
        transform: Any,
        name: str,
    ) -> Node:
        nodes, skins = other.nodes, [skin for skin in other.skins if skin.node in other]
        for node in nodes:  # Refuse a material that does not fit before anything is added.
            if node.mesh:
                node._checked_material(material)
        # A pose belongs to its mesh. So each copy has meshes of its own, with the same arrays.
        copies: dict[Any, Any] = {n.mesh: copy(n.mesh) for n in nodes if _is_posed(n)}
        top = copies[None] = self._add(parent, None, None, transform, name)
        for node in nodes:
            content = copies[node.mesh] if _is_posed(node) else node._content
            own = (material or node._material) if node.mesh else None
            copies[node] = self._add(copies[node.parent], content, own, None, node.name)
            copies[node]._transform = node.transform  # It is checked already, and read-only.
            copies[node]._recount()
        self.skins += [
            Skin(copies[skin.node], [copies.get(j, j) for j in skin.joints], skin.inverse_binds)
            for skin in skins
        ]
        self.animations += [clip.retargeted(copies) for clip in other.animations]
        return top


def _is_posed(node: Node) -> bool:
    return isinstance(node.mesh, PosedMesh)


def pick(key: int | str, names: Sequence[str], kind: str) -> int:
    """Which of some named things is meant by a name or a number. The number may be text."""
    if key in names:
        return names.index(key)
    if str(key) in map(str, range(len(names))):
        return int(key)
    listed = ", ".join(f"{index} {name!r:.60}" for index, name in enumerate(names[:20]))
    choices = f"choose from {listed}" if names else "the scene has none"
    raise ArgumentError(f"there is no {kind} {key!r}: {choices}")
