"""A node of a scene's tree, and how transforms compose down it."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from gpupipe.common import journal
from gpupipe.common.arrays import Array, check_last_row, frozen, numeric
from gpupipe.errors import ArgumentError
from gpupipe.scene.camera import Camera
from gpupipe.scene.lights import Light
from gpupipe.scene.materials import DEFAULT_MATERIALS, Material
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.shader import ShadedMesh

if TYPE_CHECKING:
    from gpupipe.scene.graph import Scene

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
            raise ArgumentError(
                f"a scene takes a Mesh or a light or a Camera or a Scene, not {kind}"
            )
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

    @light.setter
    def light(self, value: Light) -> None:
        if self.light is None or not isinstance(value, Light):
            raise ArgumentError("only a node's light can be replaced, and only by another light")
        with journal.lock:
            self._content = value
            journal.record(self, "light")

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
        with journal.lock:
            self._material = self._checked_material(value)
            journal.record(self, "material")

    @property
    def transform(self) -> Array:
        """(4,4) or (N,4,4) float64, acting on column vectors. Assign to change it."""
        return self._transform

    @transform.setter
    def transform(self, value: Any) -> None:
        new = _checked_transform(value)
        with journal.lock:
            old, self._transform = self._transform, new
            if old.size != new.size:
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
        content: "Content | Scene | None" = None,
        material: Material | None = None,
        transform: Any = None,
        name: str = "",
    ) -> "Node":
        """Add `content` below this node, with `material`, `transform`, `name` as in `Scene.add`."""
        if self not in self._scene._nodes:
            raise ArgumentError("this node was removed from its scene, so it takes no children")
        return self._scene._add(self, content, material, transform, name)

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
    check_last_row(matrix, "a transform")
    return frozen(matrix)
