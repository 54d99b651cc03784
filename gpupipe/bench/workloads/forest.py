"""Foliage: small, textured cards with holes in them, dozens deep."""

import dataclasses
import math
from typing import Any

import numpy as np

import gpupipe as gp
from gpupipe.bench.workloads.fields import field, meadow
from gpupipe.bench.workloads.workload import Workload, fly_over

_LEAVES = 3000  # On a tree. Each is two triangles.
_SKY = "#9db8d6"


def forest(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """Copies of a tree of alpha-masked leaves, seen from just above them."""
    rng = np.random.default_rng(seed)
    count = max(1, round(triangles / (2 * _LEAVES)))
    places, side = field(count, spacing=3, rng=rng)
    turns = rng.uniform(0, 360, (count, 1)) * (0, 1, 0)
    transforms = gp.transform(places, turns, rng.uniform(0.8, 1.2, (count, 1)))
    side = max(side, 24)
    scene = meadow(side, "#4d5a33")
    leaf = gp.BlinnPhong(texture=_leaf(), alpha_mode="mask", shininess=16)
    scene.add(_crown(rng), leaf, transforms)
    path = fly_over(side, altitude=max(0.2, 7 / side), pitch=38)
    return Workload("forest", scene, path, options={"background": _SKY})


def forest_msaa(triangles: int, seed: int = 0, xp: Any = np) -> Workload:
    """The forest with 4 samples a pixel."""
    options = {"background": _SKY, "samples": 4}
    return dataclasses.replace(forest(triangles, seed), name="forest_msaa", options=options)


def _crown(rng: np.random.Generator) -> gp.Mesh:
    """Square cards that face every way, all through a ball."""
    outward, along, other = rng.normal(size=(3, _LEAVES, 3))
    across = np.cross(along, other)
    outward, along, across = (
        v / np.linalg.norm(v, axis=1)[:, None] for v in (outward, along, across)
    )
    middles = 2 * outward * np.cbrt(rng.random((_LEAVES, 1))) + (0, 3.2, 0)
    uvs = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    corners = middles[:, None] + 0.3 * (uvs - 0.5) @ np.stack([along, across], axis=1)
    triangles = 4 * np.arange(_LEAVES)[:, None, None] + np.array([(0, 1, 2), (0, 2, 3)])
    return gp.Mesh(corners.reshape(-1, 3), triangles.reshape(-1, 3), uvs=np.tile(uvs, (_LEAVES, 1)))


def _leaf(side: int = 256) -> Any:
    """A pointed leaf with a paler midrib, which fills about half of its square."""
    u, v = np.meshgrid(*[(np.arange(side) + 0.5) / side] * 2)
    width = 0.38 * np.sin(math.pi * u) - abs(v - 0.5)
    green = np.array([58, 112, 44]) + 40 * np.exp(-((20 * (v - 0.5)) ** 2))[..., None]
    return np.dstack([green, 255 * np.clip(0.5 + width * side / 2, 0, 1)]).round().astype(np.uint8)
