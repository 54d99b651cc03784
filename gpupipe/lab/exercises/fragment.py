"""The Fragment stage's exercises."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gpupipe import stages
from gpupipe.common.arrays import Array
from gpupipe.lab.exercises.base import Exercise, unwritten
from gpupipe.lab.job import Job
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.reference import fragment
from gpupipe.reference.maps import apply_maps
from gpupipe.reference.materials import Fragment
from gpupipe.reference.surface import Surface, unit
from gpupipe.reference.vertex import dot
from gpupipe.scene.materials import Lit
from gpupipe.stages import Fragments

# The structs of kernels/lab/blinn_phong.cu.
_VECTORS = ("position", "to_eye", "normal", "color", "specular")
_SURFACE = np.dtype([*[(name, "f4", 3) for name in _VECTORS], ("shininess", "f4")])
_LIGHT = np.dtype([("place", "f4", 3), ("power", "f4", 3), ("is_point", "i4")])


class Interpolation(Exercise):
    name, stage, kernel = "interpolation", "fragment", "correct_weights"
    summary = "Make interpolation perspective-correct"
    tolerance = 1e-3

    def __init__(self, job: Job, fragments: Fragments) -> None:
        self.job, self._fragments, self._surfaces = job, fragments, job.surfaces(fragments)
        count = len(fragments.x)
        self._weights = np.zeros((count, 3), np.float32)
        corner_w = np.ones((len(job.triangles), 3), np.float32)
        for rows, _, surface in self._surfaces:
            self._weights[rows] = surface.weights.T
            corner_w[fragments.triangle[rows]] = surface.rule.w(surface.clip[2]).T
        corner_w[corner_w == 0] = 1e-20  # A corner in the eye's own plane.
        self._w = corner_w[fragments.triangle]
        self._on_screen = _summing_to_one(self._weights * self._w)
        self.threads, self.answer = (count,), unwritten((count, 3), np.float32)
        triangle = fragments.triangle.astype(np.int32)
        self.arguments = [self._on_screen, triangle, corner_w, self.answer, count]

    def finish(self, answer: Array) -> Array:
        picture, colors = self.job.picture, np.zeros((len(answer), 2, 3), np.float32)
        for rows, material, surface in self._surfaces:
            surface.weights = np.nan_to_num(answer[rows].T).clip(-1e3, 1e3)
            shaded = fragment.shade(
                picture.lighting, picture.view, picture.settings, material, surface
            )
            colors[rows] = shaded.transpose(2, 0, 1)
        return colors

    def expected(self) -> Array:
        return self._weights

    def places(self) -> tuple[Array, Array]:
        return self.job.pixel_of(self._fragments), self._fragments.triangle

    def hints(self, answer: Array, wrong: Array) -> Iterator[str]:
        screen, w = self._on_screen, self._w
        mistakes = {
            "These are still the weights on screen. Divide each by its corner's w, then scale "
            "the three to add up to 1.": screen,
            "The weights do not add up to 1: divide them by their sum.": screen / w,
            "The weights are multiplied by w. Divide by it: far corners count for less.": (
                _summing_to_one(screen * w)
            ),
            "w is interpolated as if it were linear on screen. Only 1/w is: divide by the sum of "
            "weight / w.": screen / w * (screen * w).sum(axis=1, keepdims=True),
        }
        return self.resembling(answer, wrong, mistakes)


class BlinnPhongShading(Exercise):
    """Lights every lit material as Blinn-Phong, with no shadows, spot cones or panorama."""

    name, stage, kernel = "blinn-phong", "fragment", "shade"
    summary = "Light each fragment with Blinn-Phong"
    tolerance, relative_tolerance = 5e-4, 2e-3

    def __init__(self, job: Job, fragments: Fragments) -> None:
        self.job, self._fragments, count = job, fragments, len(fragments.x)
        surfaces, is_lit = np.zeros(count, _SURFACE), np.zeros(count, bool)
        self._emissive, self._alpha = np.zeros((count, 3)), np.ones((count, 1))
        for rows, material, surface in job.surfaces(fragments):
            if isinstance(material, Lit):
                is_lit[rows], surfaces[rows] = True, self._describe(rows, material, surface)
        self._rows, self._surfaces = np.flatnonzero(is_lit), surfaces[is_lit]

        view, table = job.picture.view, job.picture.lighting.table
        places = table.places[:, :3]
        places = places @ np.reshape(view.rotation, (3, 3)) if table.in_view_space else places
        self._lights = np.zeros(len(places), _LIGHT)
        self._lights["place"] = places - np.array(view.eye) * table.places[:, 3:]
        self._lights["power"], self._lights["is_point"] = table.powers, table.places[:, 3]
        self._ambient = table.ambient.astype(np.float32).reshape(1, 3)
        self.threads, self.answer = (len(self._rows),), unwritten((len(self._rows), 3), np.float32)
        self.arguments = [
            *(self._surfaces, len(self._rows), self._lights, len(places)),
            *(self._ambient, self.answer),
        ]

    def finish(self, answer: Array) -> Array:
        colors, rows = stages.fragment(self.job, self._fragments), self._rows
        colors[rows, 0] = (np.nan_to_num(answer) + self._emissive[rows]) * self._alpha[rows]
        return colors

    def expected(self) -> Array:
        return self._shaded()

    def places(self) -> tuple[Array, Array]:
        return self.job.pixel_of(self._fragments)[self._rows], self._fragments.triangle[self._rows]

    def hints(self, answer: Array, wrong: Array) -> Iterator[str]:
        if np.isnan(answer).any():
            yield "powf of a negative number is NaN: clamp n·h to zero first, with fmaxf."
        mistakes = {
            "There is only ambient light: add each of `lights`.": "unlit",
            "The normal is not of length 1: normalize it first.": "short normal",
            "Lights behind a surface darken it: clamp n·l to zero, with fmaxf.": "no clamp",
            "Point lights do not fade: divide their power by the squared distance.": "no falloff",
            "The lights are π times too bright: divide by π.": "no pi",
            "The highlight lacks its factor (s + 8) / 8.": "no factor",
            "h is not of length 1: normalize l + to_eye.": "short half",
        }
        answers = {advice: self._shaded(mistake) for advice, mistake in mistakes.items()}
        yield from self.resembling(answer, wrong, answers)

    def _describe(self, rows: Array, material: Lit, surface: Surface) -> Array:
        is_flat = material.shading == "flat"
        f = Fragment(
            *fragment.locate(self.job.picture.view, surface, surface.weights, is_flat),
            material.linear_color[:, None].repeat(len(rows), axis=1),
            material.linear_emissive[:, None],
            *np.ones((4, 1)),
        )
        apply_maps(material, surface, SUBPIXELS, f)
        self._emissive[rows] = f.emissive.T
        if material.effective_alpha_mode == "blend":
            self._alpha[rows, 0] = f.color[3].clip(0, 1)
        records = np.zeros(len(rows), _SURFACE)
        records["position"], records["to_eye"] = f.position.T, f.to_eye.T
        # The reference has normalized it already. Undo that, as if the corners' normals diverged.
        records["normal"] = (f.normal * (0.7 + 0.3 * dot(surface.weights, surface.weights))).T
        records["color"] = f.color[:3].T
        records["specular"] = getattr(material, "linear_specular", 0)
        records["shininess"] = getattr(material, "shininess", 1)
        return records

    def _shaded(self, mistake: str = "") -> Array:
        s: dict[str, Any] = {name: self._surfaces[name].T.astype(float) for name in _VECTORS}
        shininess = self._surfaces["shininess"]
        normal = s["normal"] if mistake == "short normal" else unit(s["normal"])
        total = s["color"] * self._ambient.T
        for light in self._lights if mistake != "unlit" else ():
            place, power, is_point = light["place"], light["power"], light["is_point"]
            offset = place[:, None] - s["position"] * is_point
            half = unit(offset) + s["to_eye"]
            half = half / 2 if mistake == "short half" else unit(half)
            highlight = dot(normal, half).clip(0) ** shininess
            highlight *= 1 if mistake == "no factor" else (shininess + 8) / 8
            arriving = dot(normal, unit(offset)).clip(-1 if mistake == "no clamp" else 0)
            arriving /= 1 if mistake == "no falloff" else dot(offset, offset)
            arriving /= 1 if mistake == "no pi" else np.pi
            total += (s["color"] + s["specular"] * highlight) * power[:, None] * arriving
        return np.asarray(total.T, np.float32)


def _summing_to_one(weights: Array) -> Array:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
