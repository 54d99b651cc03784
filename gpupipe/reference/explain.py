"""Follows one pixel's fragments through the depth test and the Blend stage, and says why."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.drawing.background import Background
from gpupipe.reference import blend, raster
from gpupipe.reference.explanation import Explanation, Fragment, Sample
from gpupipe.reference.picture import Picture
from gpupipe.reference.probe import Hit, Probe
from gpupipe.scene.camera import Camera
from gpupipe.scene.materials import Material

Shade = Callable[[Array, Array, int], Array]  # From pixels, ids and a sample or -1 to colours.

_BLENDS = {
    "over": "is mixed with what lies behind, of which it lets {:.0%} through",
    "add": "adds its light to what lies behind",
    "multiply": "tints what lies behind, of which it lets {:.0%} through",
}


def explain(picture: Picture, camera: Camera, shade: Shade, x: int, y: int) -> Explanation:
    """The story of one pixel. The last of the settings' offsets must be the centre."""
    settings, probe = picture.settings, Probe(picture, camera, x, y)
    hits = [probe.hits(offset) for offset in settings.offsets]
    ids = np.unique(np.array([hit.id for some in hits for hit in some], np.int64))
    pixel = np.full(len(ids), y * settings.size[0] + x)
    at_center = shade(pixel, ids, -1)
    judge = _FragmentTests(picture, behind := _background_at(settings.background, x, y))

    samples, sums = [], np.zeros((1, 2, 3), np.float32)
    for plane, offset in enumerate(settings.offsets):
        is_sample = plane < settings.samples
        colors = shade(pixel, ids, plane) if is_sample and settings.supersample else at_center
        colors = colors[np.searchsorted(ids, [hit.id for hit in hits[plane]])]
        fragments, total = judge.follow(hits[plane], colors)
        samples.append(Sample((offset[0] / 16, offset[1] / 16), fragments))
        if is_sample:
            sums += total / settings.samples
    outputs, _ = blend.finish(replace(settings, background=behind), sums, picture.has_glints)
    return Explanation(
        x,
        y,
        color=tuple(outputs["color"][0].tolist()),
        linear=tuple(outputs["linear"][0].tolist()),
        center=samples[-1],
        samples=tuple(samples[: settings.samples]),
        background_share=float(sums[0, 1].mean()),
    )


class _FragmentTests:
    """Applies the rules that follow coverage, in the order in which the pipeline does."""

    def __init__(self, picture: Picture, behind: Background) -> None:
        self._picture, self._backdrop = picture, behind.depth
        self._nodes = [node for node in picture.draws.scene.nodes if node.mesh is not None]
        self._node_ends = np.cumsum([node.instance_count for node in self._nodes])

    def follow(self, hits: list[Hit], colors: Array) -> tuple[tuple[Fragment, ...], Array]:
        """One sample's fragments, nearest first, and the light and `through` that they sum to."""
        draws, fragments = self._picture.draws, []
        total = np.array([[0, 0, 0], [1, 1, 1]], np.float32)
        winner: tuple[Hit, Fragment] | None = None
        for hit, (light, through) in zip(hits, colors, strict=True):
            instance, row = map(int, self._picture.geometry.locate(np.array(hit.id)))
            material = draws.materials[draws.material_index[instance]]
            fate, reason = self._refuse(hit) or _test(hit, winner) or _mix(material, through)
            is_drawn = fate in ("won", "blended")
            fragment = Fragment(
                fate,
                reason,
                instance,
                row,
                self._nodes[np.searchsorted(self._node_ends, instance, side="right")].name,
                hit.depth,
                light=tuple(light.tolist()),
                through=tuple(through.clip(0).tolist()),
                weight=float(total[1].mean()) * is_drawn,
            )
            fragments.append(fragment)
            if is_drawn:
                total = blend.under(total[None], np.array([[light, through]]))[0]
            if fate == "won":
                winner = hit, fragment
        return tuple(fragments), total

    def _refuse(self, hit: Hit) -> tuple[str, str] | None:
        """The fate of a triangle that never meets the others."""
        view = self._picture.view
        if hit.refusal:
            return hit.refusal, {
                "back-facing": "shows its back, and its material is not double-sided",
                "near plane": f"is clipped: it lies before the near plane, at {view.near:.6g}",
                "fill rule": "has the sample exactly on a right or bottom edge, which is outside",
            }[hit.refusal]
        if not self._is_near_enough(hit, None):
            return "far plane", f"lies beyond the far plane, at {view.far:.6g}"
        if self._backdrop is not None and not self._is_near_enough(hit, self._backdrop):
            return "background", f"is no nearer than the background, at {self._backdrop[0]:.6g}"
        return None

    def _is_near_enough(self, hit: Hit, backdrop: Array | None) -> bool:
        key, none = np.array([hit.bits << raster.ID_BITS], np.uint64), np.zeros(0, np.int64)
        return len(raster.survivors(self._picture.view, key, none, key[:0], backdrop)[0]) > 0


def _test(hit: Hit, winner: tuple[Hit, Fragment] | None) -> tuple[str, str] | None:
    """The fate of a fragment that fails the depth test."""
    if winner is None:
        return None
    nearer, other = winner[0], f"object {winner[1].object_id}, triangle {winner[1].triangle_id}"
    if hit.bits == nearer.bits:
        return "tie", f"has the same depth as {other}, and the lower id wins"
    return "hidden", f"lies {hit.depth - nearer.depth:.3g} behind {other}"


def _mix(material: Material, through: Array) -> tuple[str, str]:
    """The fate of a fragment that nothing hides."""
    if through[0] < 0 and material.effective_alpha_mode == "dither":
        return "dithered", "is cut away: its alpha is under this pixel's dither threshold"
    if through[0] < 0:
        return "masked", f"is cut away: its alpha is under the cutoff, {material.alpha_cutoff:g}"
    if material.is_see_through:
        return "blended", _BLENDS[material.blend].format(through.mean())
    return "won", "is the nearest opaque fragment"


def _background_at(background: Background, x: int, y: int) -> Background:
    if not background.is_image:
        return background
    depth = None if background.depth is None else background.depth[y, x : x + 1]
    return Background(background.linear[y, x], background.color[y, x], depth)
