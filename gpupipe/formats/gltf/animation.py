"""glTF's animations and skins."""

import re
from collections.abc import Iterator

import numpy as np

from gpupipe.errors import ArgumentError
from gpupipe.formats.gltf.accessors import read_floats
from gpupipe.formats.gltf.document import Entry
from gpupipe.formats.gltf.pointers import Holders, node_target, pointer_of, property_target
from gpupipe.scene.animation import NEUTRAL_PARTS, Clip, Skin, Track
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.node import Node
from gpupipe.scene.posed import PosedMesh
from gpupipe.scene.properties import PROPERTIES, NodeContent

_INTERPOLATIONS = {"STEP": "step", "LINEAR": "linear", "CUBICSPLINE": "cubic"}


def read_skin(skin: Entry, node: Node, joints: list[Node]) -> Skin:
    """The skin, for the mesh of one node."""
    skin.document.spend(256 * len(joints), skin)
    unbind = np.tile(np.eye(4), (len(joints), 1, 1))
    if "inverseBindMatrices" in skin:
        stored = read_floats(skin.link("inverseBindMatrices", "accessors"), "MAT4")
        if len(stored) < len(joints):
            raise skin.error(f"it has {len(joints)} joints, but {len(stored)} bind matrices")
        unbind[:] = stored[: len(joints)].reshape(-1, 4, 4).transpose(0, 2, 1)
    if not np.isfinite(unbind).all():
        raise skin.error("a bind matrix is not finite")
    return Skin(node, joints, unbind)


def weighted_nodes(top: Entry) -> set[str]:
    """The places of the nodes whose morph weights are animated. They cannot share a mesh."""
    return {
        node.place
        for animation in top.children("animations")
        for _, node, path in _channels(animation)
        if path == "weights"
    }


def read_clips(
    top: Entry, placed: dict[str, Node], shown: dict[str, list[Mesh]], holders: Holders
) -> list[Clip]:
    """All the animations. `placed` and `shown` hold each node of the scene, and its meshes."""
    clips = []
    for animation in top.children("animations"):
        tracks = list(_property_tracks(animation, holders))
        moved: dict[str, tuple[Entry, set[str]]] = {}
        for channel, node, path in _channels(animation):
            sampler = channel.link("sampler", "samplers", animation)
            if path == "weights":
                meshes = [m for m in shown.get(node.place, []) if isinstance(m, PosedMesh)]
                tracks += [_track(sampler, m, path) for m in meshes if len(m.morph_positions)]
            elif node.place in placed:
                tracks.append(_track(sampler, placed[node.place], path))
                moved.setdefault(node.place, (node, set()))[1].add(path)
        # A matrix does not tell which axis was mirrored, so hold the file's own parts steady.
        for node, driven in moved.values():
            tracks += [
                Track(placed[node.place], path, [0], node.numbers(path, neutral))
                for path, neutral in NEUTRAL_PARTS.items()
                if path not in driven and "matrix" not in node
            ]
        clips.append(Clip(tracks, animation.name))
    return clips


def _channels(animation: Entry) -> Iterator[tuple[Entry, Entry, str]]:
    """Each channel that moves or morphs a node, with the node and the path."""
    for channel in animation.children("channels"):
        found = node_target(channel.child("target"))
        if found and found[1] in (*NEUTRAL_PARTS, "weights"):
            yield channel, *found


def _property_tracks(animation: Entry, holders: Holders) -> Iterator[Track]:
    """The tracks of the channels that point at a material, a light or a camera."""
    for channel in animation.children("channels"):
        target = channel.child("target")
        if not (pointer := pointer_of(target)) or node_target(target):
            continue
        if (found := property_target(target)) is None:
            what = re.sub(r"/\d+", "", pointer)
            animation.document.source.leave_out(f"the animation of {what:.120}")
            continue
        sampler = channel.link("sampler", "samplers", animation)
        for node in holders.get(found.owner, ()):
            if NodeContent.of(node).has(found.path):
                yield _track(sampler, node, found.path, found.factor)


def _track(sampler: Entry, target: Node | PosedMesh, path: str, factor: float = 1) -> Track:
    if (kind := sampler.text("interpolation", "LINEAR")) not in _INTERPOLATIONS:
        raise sampler.error(f"unknown interpolation {kind!r:.40}")
    times = read_floats(sampler.link("input", "accessors"), "SCALAR")[:, 0]
    output = sampler.link("output", "accessors")
    if isinstance(target, PosedMesh):
        values, count = read_floats(output, "SCALAR"), len(target.morph_positions)
        values = values if len(values) % count else values.reshape(-1, count)
    else:
        width = PROPERTIES[path][0] if path in PROPERTIES else len(NEUTRAL_PARTS[path])
        values = read_floats(output, f"VEC{width}" if width > 1 else "SCALAR") * factor
    sampler.document.spend(16 * (times.size + values.size), sampler)
    try:
        return Track(target, path, times, values, _INTERPOLATIONS[kind])
    except ArgumentError as error:
        raise sampler.error(str(error)) from None
