"""The scene: a tree of nodes that place meshes and lights."""

from typing import Any

import numpy as np

from gpupipe.errors import ArgumentError
from gpupipe.scene import journal
from gpupipe.scene.arrays import Array, frozen, numeric
from gpupipe.scene.bounds import tight_bounds
from gpupipe.scene.lights import Light
from gpupipe.scene.materials import DEFAULT_MATERIAL, DEFAULT_VERTEX_COLOR_MATERIAL, Material
from gpupipe.scene.mesh import Mesh

IDENTITY = frozen(np.eye(4))
MAX_INSTANCES = 1 << 28


class Node:
    """A mesh, a light or nothing, placed relative to its parent. `Scene.add` makes them.

    A transform of shape (N,4,4) makes N instances of the node and of everything below it.
    """

    def __init__(
        self,
        scene: "Scene",
        parent: "Node | None",
        content: Mesh | Light | None,
        material: Material | None,
        transform: Any,
        name: str,
    ) -> None:
        if not (content is None or isinstance(content, Mesh | Light)):
            raise ArgumentError(f"a scene takes a Mesh or a light, not {type(content).__name__}")
        self._scene, self._parent, self._content = scene, parent, content
        self._material = self._checked_material(material)
        self._transform = _checked_transform(transform)
        self._children: list[Node] = []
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
        painted = self.mesh is not None and self.mesh.colors is not None
        return DEFAULT_VERTEX_COLOR_MATERIAL if painted else DEFAULT_MATERIAL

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
        journal.record(self, "transform")

    @property
    def instance_count(self) -> int:
        """How many times this node is placed, counting its ancestors' instances."""
        count, node = 1, self
        while True:
            count *= node._transform.size // 16
            if node._parent is None:
                return count
            node = node._parent

    def world_transforms(self) -> Array:
        """(N,3,4) float64: each instance's place in the world. The ancestors' vary slowest."""
        world, node = self._transform.reshape(-1, 4, 4)[:, :3], self._parent
        while node is not None:
            if node._transform is not IDENTITY:
                world = _compose(node._transform.reshape(-1, 4, 4)[:, :3], world)
            node = node._parent
        return world

    def subtree(self) -> list["Node"]:
        """This node and everything below it."""
        nodes = [self]
        for node in nodes:
            nodes.extend(node._children)
        return nodes

    def add(
        self,
        content: Mesh | Light | None = None,
        material: Material | None = None,
        transform: Any = None,
        name: str = "",
    ) -> "Node":
        """Add a node below this one. The arguments are those of `Scene.add`."""
        if self not in self._scene._nodes:
            raise ArgumentError("this node was removed from its scene, so it takes no children")
        child = Node(self._scene, self, content, material, transform, name)
        self._children.append(child)
        return self._scene._register(child)

    def __repr__(self) -> str:
        return f"Node({self.name!r}, {self._content!r})"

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

    def add(
        self,
        content: Mesh | Light | None = None,
        material: Material | None = None,
        transform: Any = None,
        name: str = "",
    ) -> Node:
        """Add a mesh, a light, or an empty node to hang others from."""
        return self._register(Node(self, None, content, material, transform, name))

    def remove(self, node: Node) -> None:
        """Take out a node and everything below it. Later instances move down in number."""
        if node not in self._nodes:
            raise ArgumentError(f"{node!r} is not in this scene")
        if node.parent is not None:
            node.parent._children.remove(node)
        for gone in node.subtree():
            del self._nodes[gone]
        self.version += 1

    @property
    def nodes(self) -> tuple[Node, ...]:
        """All nodes, nested ones too, in the order in which they were added."""
        return tuple(self._nodes)

    def __contains__(self, node: object) -> bool:
        return node in self._nodes

    @property
    def triangle_count(self) -> int:
        """The number of triangles, counted once per instance."""
        return sum(n.mesh.triangle_count * n.instance_count for n in self._nodes if n.mesh)

    @property
    def bounds(self) -> Array:
        """(2,3) float64: the least and the greatest world coordinates. Zeros if there are none."""
        self.check_size()
        return tight_bounds([(n.mesh, n.world_transforms()) for n in self._nodes if n.mesh])

    def check_size(self) -> None:
        """Refuse a scene whose nested instances multiply out past the limit."""
        count = sum(node.instance_count for node in self._nodes if node.mesh or node.light)
        if count > MAX_INSTANCES:
            raise ArgumentError(
                f"the scene has {count:,} instances, and the limit is {MAX_INSTANCES:,}: "
                "merge small meshes into larger ones"
            )

    def __repr__(self) -> str:
        return f"Scene({len(self._nodes):,} nodes, {self.triangle_count:,} triangles)"

    def _register(self, node: Node) -> Node:
        self._nodes[node] = None
        self.version += 1
        return node


def check_texture_fits(mesh: Mesh, material: Material) -> None:
    """Refuse a texture that the mesh gives no way to place."""
    if material.texture is not None and mesh.uvs is None:
        raise ArgumentError("the material has a texture, but the mesh has no uvs to place it by")


def _compose(outer: Array, inner: Array) -> Array:
    """Every outer (3,4) after every inner one. Written out, since `@` rounds as each BLAS likes."""
    a, b = outer[:, None], inner[None]
    product = a[..., 0:1] * b[:, :, 0:1] + a[..., 1:2] * b[:, :, 1:2] + a[..., 2:3] * b[:, :, 2:3]
    product[..., 3] += a[..., 3]
    return np.reshape(product, (-1, 3, 4))


def _checked_transform(value: Any) -> Array:
    if value is None:
        return IDENTITY
    matrix = np.array(numeric(value, "transform"), np.float64, order="C")
    if matrix.ndim not in (2, 3) or matrix.shape[-2:] != (4, 4):
        raise ArgumentError(f"transform must have shape (4, 4) or (N, 4, 4), not {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise ArgumentError("transform must be finite, but it holds a NaN or an infinity")
    if abs(matrix[..., 3, :] - IDENTITY[3]).max(initial=0) > 1e-6:
        raise ArgumentError(
            "a transform's last row must be (0, 0, 0, 1); matrices act on column vectors, "
            "so transpose one that has its translation there"
        )
    return frozen(matrix)
