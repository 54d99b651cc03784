"""Animation: tracks of keyframes, clips that play them together, and skins that follow joints."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from gpupipe.common.arrays import Array, choice, finite, numeric
from gpupipe.errors import ArgumentError
from gpupipe.scene.posed import PosedMesh
from gpupipe.scene.properties import PROPERTIES, NodeContent

if TYPE_CHECKING:
    from gpupipe.scene.node import Node

INTERPOLATIONS = ("step", "linear", "cubic")
# The parts of a node's transform, each with the value that changes nothing.
NEUTRAL_PARTS = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


class Track:
    """How one property of `target` changes over time, as in a glTF animation channel.

    `path` is a node's "translation", "rotation" (a quaternion x, y, z, w) or "scale", a
    `PosedMesh`'s morph "weights", or something that a node holds, such as "material.color" or
    "light.intensity". `values` has a row for each of `times`, in seconds. `interpolation` is
    "step", "linear" or "cubic", for which it has three: the slope coming in, the value, and the
    slope going out.
    """

    def __init__(
        self, target: Any, path: str, times: Any, values: Any, interpolation: str = "linear"
    ) -> None:
        self.target = target
        self.path = choice(path, "path", (*NEUTRAL_PARTS, "weights", *PROPERTIES))
        self.interpolation = choice(interpolation, "interpolation", INTERPOLATIONS)
        width = _width(target, path)
        self.times = _keys(times, "times")
        if self.times.ndim != 1 or not len(self.times) or (np.diff(self.times) < 0).any():
            raise ArgumentError("times must be one or more numbers, in rising order")
        shape = (len(self.times), 3 if interpolation == "cubic" else 1, width)
        self.values = _keys(values, "values")
        if width == 1 and self.values.ndim == 1:
            self.values = self.values[:, None]
        if self.values.size != np.prod(shape) or self.values.shape[-1:] != (width,):
            raise ArgumentError(
                f"{len(self.times)} {interpolation} keys of {path} need {shape[0] * shape[1]} rows "
                f"of {width} values, not an array of shape {self.values.shape}"
            )
        self.values = self.values.reshape(shape)


class Clip:
    """`tracks` that play together, under a `name`. What none drives stays as it was at first."""

    def __init__(self, tracks: Iterable[Track], name: str = "") -> None:
        self.tracks, self.name = tuple(tracks), name
        self.duration = max((float(track.times[-1]) for track in self.tracks), default=0.0)
        nodes = list(dict.fromkeys(t.target for t in self.tracks if t.path in NEUTRAL_PARTS))
        self._rows = {node: row for row, node in enumerate(nodes)}
        self._rest = np.reshape([node.transform for node in nodes], (-1, 4, 4))
        self._rest_parts = _decompose(self._rest)
        morphed = (track.target for track in self.tracks if track.path == "weights")
        self._rest_weights = {mesh: mesh.morph_weights for mesh in morphed}
        self._rest_properties: dict[Node, dict[str, Any]] = {}
        for track in self.tracks:
            if track.path in PROPERTIES:
                rest = NodeContent.of(track.target).value(track.path)
                self._rest_properties.setdefault(track.target, {})[track.path] = rest
        # A rig has hundreds of tracks, mostly with the same times. Those are sampled as one array.
        alike: dict[object, list[Track]] = {}
        for track in self.tracks:
            key = track.path, track.interpolation, track.values.shape, track.times.tobytes()
            alike.setdefault(key, []).append(track)
        self._bundles = [(b, np.stack([t.values for t in b], axis=2)) for b in alike.values()]

    def apply(self, time: float) -> None:
        """Set the targets for `time`, in seconds. Outside its keys, a track holds still."""
        parts = {path: rest.copy() for path, rest in self._rest_parts.items()}
        properties: dict[Node, dict[str, Array]] = {}
        for tracks, keys in self._bundles:
            path, values = tracks[0].path, _sample(tracks[0], keys, time)
            if path == "weights":
                for track, weights in zip(tracks, values, strict=True):
                    track.target.pose(morph_weights=weights)
            elif path in PROPERTIES:
                for track, value in zip(tracks, values, strict=True):
                    properties.setdefault(track.target, {})[path] = value
            else:
                rows = [self._rows[track.target] for track in tracks]
                parts[path][rows] = rotation_matrices(values) if path == "rotation" else values
        self._place(compose(*parts.values()))
        _set_properties(properties)

    def rewind(self) -> None:
        """Put the targets back as they were when the clip was made."""
        self._place(self._rest)
        for mesh, weights in self._rest_weights.items():
            mesh.pose(morph_weights=weights)
        _set_properties(self._rest_properties)

    def retargeted(self, copies: dict[Any, Any]) -> "Clip":
        """The same clip, for the `copies` of its targets. Those that have none are left out."""
        tracks = []
        for track in self.tracks:
            target = copies.get(track.target)
            if target and (track.path not in PROPERTIES or NodeContent.of(target).has(track.path)):
                tracks.append(copy(track))
                tracks[-1].target = target
        return Clip(tracks, self.name)

    def __repr__(self) -> str:
        return f"Clip({self.name!r}, {self.duration:g} s)"

    def _place(self, transforms: Array) -> None:
        for node, transform in zip(self._rows, transforms, strict=True):
            node.transform = transform


class Skin:
    """Makes the `PosedMesh` of `node` follow the nodes `joints`.

    `inverse_binds` is (J,4,4), from the mesh's space to each joint's. Left out, the mesh is bound
    to the joints as they stand now.
    """

    def __init__(self, node: "Node", joints: Sequence["Node"], inverse_binds: Any = None) -> None:
        if not isinstance(node.mesh, PosedMesh):
            raise ArgumentError(f"a skin needs a node that holds a gp.PosedMesh, not {node!r}")
        self.node, self.joints, self._mesh = node, tuple(joints), node.mesh
        if inverse_binds is None:
            inverse_binds = np.linalg.pinv(self._joint_places({}))
        self.inverse_binds = finite(inverse_binds, "inverse_binds", (len(self.joints), 4, 4))
        self.follow({})

    def follow(self, worlds: dict["Node", Array]) -> None:
        """Pose the mesh as the joints now stand. Skins share their work through `worlds`."""
        self._mesh.pose(self._joint_places(worlds) @ self.inverse_binds)

    def _joint_places(self, worlds: dict["Node", Array]) -> Array:
        """(J,4,4): the joints in the mesh's space."""
        places = np.reshape([_world(joint, worlds) for joint in self.joints], (-1, 4, 4))
        own = _world(self.node, worlds)
        # A mesh that is scaled to nothing does not show, so any pose will do.
        return np.asarray(np.linalg.inv(own) @ places if np.linalg.det(own) else places)


def rotation_matrices(quaternions: Array) -> Array:
    """(...,3,3) from one or many quaternions (x, y, z, w)."""
    x, y, z, w = quaternions.T
    squared = x * x + y * y + z * z + w * w
    s = 2 / np.where(squared > 0, squared, 1)  # Rounded or blended ones are not of unit length.
    columns = [
        [1 - s * (y * y + z * z), s * (x * y + z * w), s * (x * z - y * w)],
        [s * (x * y - z * w), 1 - s * (x * x + z * z), s * (y * z + x * w)],
        [s * (x * z + y * w), s * (y * z - x * w), 1 - s * (x * x + y * y)],
    ]
    return np.array(columns).T


def compose(translation: Array, rotation: Array, scale: Array) -> Array:
    """(...,4,4): scale, turn by the (3,3) `rotation`, then translate. Takes one or many of each."""
    matrix = np.zeros((*translation.shape[:-1], 4, 4))
    matrix[..., :3, :3] = rotation * scale[..., None, :]
    matrix[..., :3, 3] = translation
    matrix[..., 3, 3] = 1
    return matrix


def _width(target: Any, path: str) -> int:
    """How many numbers a track's value has, if it can drive this target."""
    if path in PROPERTIES:
        if not (hasattr(target, "transform") and NodeContent.of(target).has(path)):
            raise ArgumentError(f"{target!r:.60} has no {path} for a track to change")
        return PROPERTIES[path][0]
    if path == "weights":
        if not isinstance(target, PosedMesh):
            raise ArgumentError(f"a track of weights needs a gp.PosedMesh, not {target!r:.60}")
        return len(target.morph_positions)
    if np.shape(getattr(target, "transform", ())) != (4, 4):
        raise ArgumentError(f"a {path} track needs a node of one instance, not {target!r:.60}")
    return len(NEUTRAL_PARTS[path])


def _set_properties(properties: dict["Node", dict[str, Array]]) -> None:
    """Nodes that share a material, and change it alike, go on sharing one."""
    made: dict[object, NodeContent] = {}
    for node, values in properties.items():
        look = NodeContent.of(node)
        key = look.material or look.content, *((p, v.tobytes()) for p, v in values.items())
        if key not in made:
            made[key] = look.changed(values)
        made[key].put_on(node)


def _decompose(transforms: Array) -> dict[str, Array]:
    """The arguments from which `compose` gives these transforms back."""
    linear = transforms[:, :3, :3]
    scale = np.linalg.norm(linear, axis=1)
    scale[np.linalg.det(linear) < 0, 0] *= -1
    flat = scale[:, None] == 0
    rotation = np.where(flat, np.eye(3), linear / np.where(flat, 1, scale[:, None]))
    return {"translation": transforms[:, :3, 3], "rotation": rotation, "scale": scale}


def _sample(like: Track, keys: Array, time: float) -> Array:
    """(N,W) from (K,1 or 3,N,W) keys at the times of `like`. See glTF 2.0's appendix C."""
    times, values = like.times, keys[:, keys.shape[1] // 2]
    at = int(times.searchsorted(time, "right")) - 1
    if at < 0 or at == len(times) - 1 or like.interpolation == "step":
        return np.asarray(values[max(at, 0)])
    span = times[at + 1] - times[at]
    t, a, b = (time - times[at]) / span, values[at], values[at + 1]
    if like.interpolation == "cubic":  # Hermite's spline.
        slopes = keys[at, 2] * (1 - t) - keys[at + 1, 0] * t
        return np.asarray(a + (b - a) * t * t * (3 - 2 * t) + slopes * span * t * (1 - t))
    return _slerp(a, b, t) if like.path == "rotation" else np.asarray(a + (b - a) * t)


def _slerp(a: Array, b: Array, t: float) -> Array:
    """Turn from a to b at a steady rate. The result's length is left to `rotation_matrices`."""
    a, b = (q / np.linalg.norm(q, axis=1, keepdims=True).clip(1e-30) for q in (a, b))
    cosine = (a * b).sum(axis=1, keepdims=True)
    angle = np.arccos(np.minimum(abs(cosine), 1)).clip(1e-9)
    nearer = np.where(cosine < 0, -b, b)  # q and −q are one rotation: go the short way round.
    return np.asarray(np.sin((1 - t) * angle) * a + np.sin(t * angle) * nearer)


def _world(node: "Node", known: dict["Node", Array]) -> Array:
    """A node's (4,4) place in the world, or its first instance's. Ancestors are worked out once."""
    chain: list[Node] = []
    above: Node | None = node
    while above is not None and above not in known:
        chain.append(above)
        above = above.parent
    world = np.eye(4) if above is None else known[above]
    for link in reversed(chain):
        world = known[link] = world @ link.transform.reshape(-1, 4, 4)[0]
    return world


def _keys(value: Any, name: str) -> Array:
    keys = numeric(value, name).astype(np.float64)
    if not np.isfinite(keys).all():
        raise ArgumentError(f"a track's {name} must be finite")
    return keys
