"""Hashes of what decides a frame, so that a resumed job can tell whether it is the same job.

They follow the contents alone: not where a model was read from, nor how it came to be as it is.
"""

import hashlib
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from gpupipe.common.arrays import to_host
from gpupipe.scene.environment import Environment
from gpupipe.scene.graph import Scene
from gpupipe.scene.mesh import Mesh
from gpupipe.scene.shader import Shader
from gpupipe.scene.texture import Pixels

_OF_A_MESH = ("positions", "triangles", "normals", "uvs", "uvs2", "colors", "tangents", "sprite")


def fingerprint(value: Any) -> str:
    """SHA-256 of a scene, of cameras, or of plain data."""
    return _digest(value, {}).hex()


def _digest(value: Any, known: dict[int, tuple[Any, bytes]]) -> bytes:
    """`known` spares hashing a mesh or an image again for each node that shares it."""
    if value is None or isinstance(value, str | int | float):
        return hashlib.sha256(repr(value).encode()).digest()
    if id(value) in known:
        return known[id(value)][1]
    if isinstance(value, tuple | list):
        return hashlib.sha256(b"".join([b"[", *(_digest(part, known) for part in value)])).digest()
    if (parts := _parts(value)) is not None:
        known[id(value)] = value, _digest(parts, known)
        return known[id(value)][1]
    array = np.ascontiguousarray(to_host(value))
    result = hashlib.sha256(f"{array.dtype.str}{array.shape}".encode())
    result.update(array.data)
    return result.digest()


def _parts(value: Any) -> list[Any] | None:
    """What an object is made of, less its caches and counters. None for an array."""
    if isinstance(value, np.ndarray):
        return None
    if isinstance(value, Scene):
        numbers = {node: number for number, node in enumerate(value.nodes)}
        return [
            (node.parent and numbers[node.parent], str(node.name), node.transform)
            + ((node.mesh, node.material) if node.mesh else (node.light,))
            for node in numbers
        ]
    if isinstance(value, Mesh):  # A posed mesh gives its positions as they are now.
        return [getattr(value, name) for name in _OF_A_MESH]
    if isinstance(value, Shader):
        uniforms = [(name, value[name]) for name in value.uniform_types]
        return [value.code, uniforms, list(value.varying_types.items()), value.sets_normals]
    if isinstance(value, Pixels | Environment):
        return [part for part in value.__getstate__().values() if isinstance(part, np.ndarray)]
    if is_dataclass(value):  # Materials, textures, lights, cameras and backgrounds.
        return [type(value).__name__, *(getattr(value, field.name) for field in fields(value))]
    return None
