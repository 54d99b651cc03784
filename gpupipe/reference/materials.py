"""How each material turns light into colour. The twin of kernels/shaders/interface.cuh."""

from dataclasses import dataclass

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.reference.surface import unit
from gpupipe.reference.texture import mix
from gpupipe.reference.vertex import dot
from gpupipe.scene.materials import PBR, BlinnPhong, Material


@dataclass
class Fragment:
    """Points of one material. A value that is the same for all may have a last axis of 1."""

    position: Array  # In world space, relative to the eye.
    normal: Array
    to_eye: Array
    color: Array
    emissive: Array
    metallic: Array
    roughness: Array
    occlusion: Array
    transmission: Array


def light(material: Material, f: Fragment, direction: Array) -> Array:
    """What leaves for the eye, of a beam that would light a white, matt surface to 1."""
    n_l, half = np.maximum(dot(f.normal, direction), 0), unit(direction + f.to_eye)
    n_h, reflected = dot(f.normal, half), f.color[:3]
    if isinstance(material, BlinnPhong):
        highlight = n_h.clip(0, 1) ** material.shininess * (material.shininess + 8) / 8
        reflected = reflected + material.linear_specular[:, None] * highlight
    elif isinstance(material, PBR):  # glTF 2.0, appendix B.
        a2, n_v = np.maximum(f.roughness**2, 0.002) ** 2, abs(dot(f.normal, f.to_eye))
        off = np.cross(f.normal, half, axis=0)
        distribution = a2 / (dot(off, off) + a2 * n_h**2 + 1e-12) ** 2
        masking = (n_l + np.sqrt(a2 + (1 - a2) * n_l**2)) * (n_v + np.sqrt(a2 + (1 - a2) * n_v**2))
        grazing = _schlick(dot(f.to_eye, half))
        diffuse = reflected * _diffuse_share(f) * (1 - mix(0.04, 1, grazing))
        reflected = diffuse + mix(_head_on(f), 1, grazing) * distribution / masking
    return np.asarray(reflected * n_l)


def ambient(material: Material, f: Fragment, diffuse: Array, reflected: Array) -> Array:
    """What leaves for the eye, of the light from all around."""
    if not isinstance(material, PBR):
        return np.asarray(f.color[:3] * diffuse * f.occlusion)
    r, n_v = f.roughness, dot(f.normal, f.to_eye).clip(0, 1)
    a = np.minimum((1 - r) ** 2, 2 ** (-9.28 * n_v)) * (1 - r) + 0.0425 - 0.0275 * r
    scale, bias = 1.04 - 0.572 * r - 1.04 * a, np.maximum(1.04 * a + 0.022 * r - 0.04, 0)
    matt = f.color[:3] * _diffuse_share(f) * (1 - (0.04 * scale + bias))
    return np.asarray((matt * diffuse + (_head_on(f) * scale + bias) * reflected) * f.occlusion)


def transmitted(f: Fragment) -> Array:
    """What thin glass lets through from behind."""
    unreflected = 1 - mix(0.04, 1, _schlick(abs(dot(f.normal, f.to_eye))))
    return np.asarray(f.color[:3] * f.transmission * (1 - f.metallic) * unreflected)


def _schlick(cosine: Array) -> Array:
    return np.asarray((1 - cosine.clip(0, 1)) ** 5)


def _head_on(f: Fragment) -> Array:
    return mix(0.04, f.color[:3], f.metallic)


def _diffuse_share(f: Fragment) -> Array:
    return np.asarray((1 - f.metallic) * (1 - f.transmission))
