"""The scene: a tree of nodes that place meshes, lights and cameras."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from gpupipe.errors import ArgumentError
from gpupipe.scene import journal
from gpupipe.scene.animation import Clip, Skin
from gpupipe.scene.arrays import Array, frozen, number, numeric
from gpupipe.scene.bounds import tight_bounds
from gpupipe.scene.camera import Camera
from gpupipe.scene.lights import Light
from gpupipe.scene.materials import DEFAULT_MATERIALS, Material
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.shader import ShadedMesh

Content: TypeAlias = Mesh | Light | Camera

IDENTITY = frozen(np.eye(4))
MAX_INSTANCES = 1 << 28


class Node:
    """A mesh, a light, a camera or nothing, placed relative to its parent. `Scene.add` makes them.

    A transform of shape (N,4,4) makes N instances of the node and of everything below it.
    """

    def __init__(
        self,
        scene: "Scene",
        parent: "Node | None",
        content: Content | None,
        material: Material | None,
        transform: Any,
        name: str,
    ) -> None:
        if not (content is None or isinstance(content, Content)):
            kind = type(content).__name__
            raise ArgumentError(f"a scene takes a Mesh or a light or a Camera, not {kind}")
        self._scene, self._parent, self._content = scene, parent, content
        self._material = self._checked_material(material)
        self._transform = _checked_transform(transform)
        self._children: dict[Node, None] = {}  # An ordered set.
        self._recount()
        self._shaded: ShadedMesh | None = None
        self.name = name

    @property
    def mesh(self) -> Mesh | None:
        """The mesh that this node places, if any."""
        return self._content if isinstance(self._content, Mesh) else None

    @property
    def light(self) -> Light | None:
        """The light that this node places, if any."""
        return self._content if isinstance(self._content, Light) else None

    @property
    def camera(self) -> Camera | None:
        """The camera that this node carries, if any, as it now stands in the world."""
        if not isinstance(own := self._content, Camera):
            return None
        world = self.world_transforms()[0]
        eye, (_, down, ahead) = world @ np.append(own.eye, 1), own.rotation @ world[:, :3].T
        rotation = Camera.perspective((0, 0, 0), ahead, -down).rotation  # Scale does not count.
        return replace(own, eye=frozen(eye), rotation=rotation)

    @property
    def scene(self) -> "Scene":
        """The scene that it was added to."""
        return self._scene

    @property
    def parent(self) -> "Node | None":
        """The node above, or None at the top."""
        return self._parent

    @property
    def children(self) -> tuple["Node", ...]:
        """The nodes directly below."""
        return tuple(self._children)

    @property
    def material(self) -> Material:
        """The mesh's material. The default is light grey, or white under vertex colours."""
        if self._material is not None:
            return self._material
        return DEFAULT_MATERIALS[self.mesh is not None and self.mesh.colors is not None]

    @material.setter
    def material(self, value: Material | None) -> None:
        self._material = self._checked_material(value)
        journal.record(self, "material")

    @property
    def transform(self) -> Array:
        """(4,4) or (N,4,4) float64, acting on column vectors. Assign to change it."""
        return self._transform

    @transform.setter
    def transform(self, value: Any) -> None:
        old, self._transform = self._transform, _checked_transform(value)
        if old.size != self._transform.size:
            self._scene.version += 1
            for node in self.subtree():
                node._recount()
        journal.record(self, "transform")

    @property
    def instance_count(self) -> int:
        """How many times this node is placed, counting its ancestors' instances."""
        return self._count

    def drawn_mesh(self) -> Mesh:
        """The mesh as the rasterizer will meet it: after any vertex shader."""
        mesh, shader = self.mesh, self.material.shader
        assert mesh is not None
        if shader is None or not shader.moves_vertices:
            return mesh
        if self._shaded is None or self._shaded.shader is not shader:
            self._shaded = ShadedMesh(mesh, shader)
        return self._shaded

    def world_transforms(self, known: "dict[Node, Array | None] | None" = None) -> Array:
        """(N,3,4) float64: each instance's place in the world. The ancestors' vary slowest.

        Calls that share a dict as `known` work out each ancestor only once.
        """
        known, chain, node = {} if known is None else known, [], self._parent
        while node is not None and node not in known:
            chain.append(node)
            node = node._parent
        above = None if node is None else known[node]  # None moves nothing.
        for node in reversed(chain):
            above = known[node] = above if node._transform is IDENTITY else node._placed(above)
        world = self._placed(above)
        if self._children and self._transform is not IDENTITY:
            known[self] = world
        return world

    def subtree(self) -> list["Node"]:
        """This node and everything below it."""
        nodes = [self]
        for node in nodes:
            nodes.extend(node._children)
        return nodes

    def add(
        self,
        content: Content | None = None,
        material: Material | None = None,
        transform: Any = None,
        name: str = "",
    ) -> "Node":
        """Add a node below this one. The arguments are those of `Scene.add`."""
        if self not in self._scene._nodes:
            raise ArgumentError("this node was removed from its scene, so it takes no children")
        child = Node(self._scene, self, content, material, transform, name)
        self._children[child] = None
        return self._scene._register(child)

    def __repr__(self) -> str:
        return f"Node({self.name!r}, {self._content!r})"

    def __getstate__(self) -> dict[str, Any]:
        """Pickle would recurse down a deep tree, so the scene keeps the lists of children."""
        state = vars(self) | {"_shaded": None}
        del state["_children"]
        if self._transform is IDENTITY:
            del state["_transform"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_children": {}, "_transform": IDENTITY} | vars(self) | state)
        # Copies of arrays are writable, but an edit in place would never reach a device.
        for part in (self, self._content, self._material):
            for value in getattr(part, "__dict__", {}).values():
                if isinstance(value, np.ndarray):
                    frozen(value)

    def _placed(self, above: Array | None) -> Array:
        own = self._transform.reshape(-1, 4, 4)[:, :3]
        return own if above is None else _compose(above, own)

    def _recount(self) -> None:
        above = 1 if self._parent is None else self._parent._count
        self._count: int = above * (self._transform.size // 16)

    def _checked_material(self, material: Material | None) -> Material | None:
        if material is None:
            return None
        if not isinstance(material, Material):
            raise ArgumentError(
                f"material must be one such as gp.Lambert('red'), not {material!r:.60}"
            )
        if self.mesh is None:
            raise ArgumentError("only a node with a mesh takes a material")
        check_texture_fits(self.mesh, material)
        return material


class Scene:
    """Everything that is rendered. Instances are numbered in the order in which they were added."""

    def __init__(self) -> None:
        self._nodes: dict[Node, None] = {}  # An ordered set.
        self.version = 0  # Counts the changes that renumber instances.
        self.animations: list[Clip] = []
        self.skins: list[Skin] = []
        self._playing: Clip | None = None

    @staticmethod
    def from_trimesh(geometry: Any, *, up: str = "y") -> "Scene":
        """A scene from a trimesh `Trimesh`, `PointCloud`, `Path3D` or `Scene`."""
        from gpupipe.formats import from_trimesh  # The readers import this module.

        return from_trimesh(geometry, up=up)

    def add(
        self,
        content: Content | None = None,
        material: Material | None = None,
        transform: Any = None,
        name: str = "",
    ) -> Node:
        """Add a mesh, a light, a camera, or an empty node to hang others from."""
        return self._register(Node(self, None, content, material, transform, name))

    def remove(self, node: Node) -> None:
        """Take out a node and everything below it. Later instances move down in number."""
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
        for node in self._nodes:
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
        if self._playing is not None and self._playing is not clip:
            self._playing.rewind()
        self._playing = clip
        if clip is not None:
            clip.apply(time % clip.duration if loop and clip.duration > 0 else time)
        worlds: dict[Node, Array] = {}
        for skin in self.skins:
            skin.follow(worlds)

    def was_edited(self, version: int, clock: int) -> bool | None:
        """Whether it changed after `version` and `journal.clock` were these. None if unknown."""
        if self.version != version:
            return True
        if (edits := journal.since(clock)[1]) is None:
            return None
        edited = {subject for subject, _ in edits} - {None}
        parts = (part for node in self._nodes for part in (node, node.mesh, node.material.shader))
        return bool(edited) and not edited.isdisjoint(parts)

    def __contains__(self, node: object) -> bool:
        return node in self._nodes

    @property
    def triangle_count(self) -> int:
        """The number of triangles, counted once per instance."""
        surfaces = ((n.mesh, n) for n in self._nodes if n.mesh and n.mesh.is_surface)
        return sum(mesh.triangle_count * node.instance_count for mesh, node in surfaces)

    @property
    def bounds(self) -> Array:
        """(2,3) float64: the least and the greatest world coordinates. Zeros if there are none."""
        self.check_size()
        meshes = {node: node.mesh for node in self._nodes if node.mesh}
        return tight_bounds([*zip(meshes.values(), placements(meshes), strict=True)])

    def check_size(self) -> None:
        """Refuse a scene whose nested instances multiply out past the limit."""
        check_instances(sum(n.instance_count for n in self._nodes if n.mesh or n.light))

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

    def _register(self, node: Node) -> Node:
        self._nodes[node] = None
        self.version += 1
        return node


def pick(key: int | str, names: Sequence[str], kind: str) -> int:
    """Which of some named things is meant by a name or a number. The number may be text."""
    if key in names:
        return names.index(key)
    if str(key) in map(str, range(len(names))):
        return int(key)
    listed = ", ".join(f"{index} {name!r:.60}" for index, name in enumerate(names[:20]))
    choices = f"choose from {listed}" if names else "the scene has none"
    raise ArgumentError(f"there is no {kind} {key!r}: {choices}")


def shaded_bounds(scene: Scene) -> Array | None:
    """The bounds after vertex shaders, which only drawing finds out. None if there are none."""
    nodes = [node for node in scene.nodes if node.mesh]
    if all(node.drawn_mesh() is node.mesh for node in nodes):
        return None
    return tight_bounds([*zip(map(Node.drawn_mesh, nodes), placements(nodes), strict=True)])


def placements(nodes: Iterable[Node]) -> list[Array]:
    """Each one's `world_transforms`, at a cost that does not grow with the depth of the tree."""
    known: dict[Node, Array | None] = {}
    return [node.world_transforms(known) for node in nodes]


def check_instances(count: int) -> None:
    """Refuse more instances than a scene can hold."""
    if count > MAX_INSTANCES:
        raise ArgumentError(
            f"that makes {count:,} instances, and the limit is {MAX_INSTANCES:,}: "
            "merge small meshes into larger ones"
        )


def check_texture_fits(mesh: Mesh, material: Material) -> None:
    """Refuse a texture that the mesh gives no way to place."""
    for slot, texture in material.textures.items():
        if getattr(mesh, name := "uvs2" if texture.uv_set else "uvs") is None:
            raise ArgumentError(
                f"the material has a {slot}, but the mesh has no {name} to place it by"
            )


def _compose(outer: Array, inner: Array) -> Array:
    """Every outer (3,4) after every inner one. Written out, since `@` rounds as each BLAS likes."""
    a, b = outer[:, None], inner[None]
    product = a[..., 0:1] * b[:, :, 0:1] + a[..., 1:2] * b[:, :, 1:2] + a[..., 2:3] * b[:, :, 2:3]
    product[..., 3] += a[..., 3]
    return np.reshape(product, (-1, 3, 4))


def _checked_transform(value: Any) -> Array:
    if value is None:
        return IDENTITY
    given = numeric(value, "transform")
    check_instances(given.size // 16)
    matrix = np.array(given, np.float64, order="C")
    if matrix.ndim not in (2, 3) or matrix.shape[-2:] != (4, 4):
        raise ArgumentError(f"transform must have shape (4, 4) or (N, 4, 4), not {matrix.shape}")
    if matrix.ndim == 2:  # As in each frame of an animation. Plain floats are quicker on so few.
        numbers = matrix.ravel().tolist()
        if numbers[12:] == [0, 0, 0, 1] and math.isfinite(sum(numbers)):
            return frozen(matrix)
    if not np.isfinite(matrix).all():
        raise ArgumentError("transform must be finite, but it holds a NaN or an infinity")
    if abs(matrix[..., 3, :] - IDENTITY[3]).max(initial=0) > 1e-6:
        raise ArgumentError(
            "a transform's last row must be (0, 0, 0, 1); matrices act on column vectors, "
            "so transpose one that has its translation there"
        )
    return frozen(matrix)
