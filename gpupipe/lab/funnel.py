"""How many triangles each step of the pipeline removes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.lab.figures import Panel
from gpupipe.maths.subpixels import SUBPIXELS
from gpupipe.reference.picture import Picture
from gpupipe.reference.raster import DepthRule, ids_of
from gpupipe.reference.screen import all_fragments, id_chunks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COUNTERS = {
    "triangles_after_culling": "in meshlets that are not culled",
    "medium_triangles": "queued for warps",
    "large_triangles": "queued for tiles",
    "clipped_triangles": "queued for clipping",
}


@dataclass(eq=False, repr=False)
class Funnel(Panel):
    """`steps` has the triangles that each rule leaves. `stats` are the frame's own."""

    steps: dict[str, int]
    stats: dict[str, int]
    title: str = "Triangles left after each step"

    @property
    def removed(self) -> dict[str, int]:
        """The triangles that each step took away."""
        names, counts = list(self.steps), list(self.steps.values())
        return dict(zip(names[1:], (-np.diff(counts)).tolist(), strict=True))

    @property
    def counters(self) -> dict[str, int]:
        """The triangles that the kernels counted as they drew. The numpy backend has none."""
        return {name: self.stats[key] for key, name in _COUNTERS.items() if key in self.stats}

    def __repr__(self) -> str:
        lines = [self.title, *(f"  {name:32}{self._label(name)}" for name in self.steps)]
        if self.counters:
            lines.append("Counted by the kernels")
            lines += [f"  {name:32}{count:,}" for name, count in self.counters.items()]
        return "\n".join(lines)

    @property
    def aspect(self) -> float:
        return 0.06 * (len(self.steps) + len(self.counters) + 1)

    def draw(self, axes: "Axes") -> None:
        rules = axes.barh(list(self.steps), list(self.steps.values()), label="by the raster rules")
        axes.bar_label(rules, [self._label(name) for name in self.steps], padding=3, fontsize=9)
        if counters := self.counters:
            bars = axes.barh(list(counters), list(counters.values()), label="counted by kernels")
            axes.bar_label(bars, [f"{n:,}" for n in counters.values()], padding=3, fontsize=9)
            axes.legend(loc="lower right", frameon=False, fontsize=9)
        axes.set(xticks=[], xlim=(0, 1.8 * max(*self.steps.values(), 1)))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
        axes.invert_yaxis()

    def _label(self, step: str) -> str:
        removed = self.removed.get(step)
        return f"{self.steps[step]:,}" + (f"  (−{removed:,})" if removed else "")


def count_steps(picture: Picture) -> dict[str, int]:
    """Apply the reference's rules to every triangle. Each step's survivors go on to the next."""
    total, settings = picture.draws.triangle_count, picture.settings
    covers, passes = np.zeros((2, total), bool)
    for offset in settings.offsets[: settings.samples]:
        for _, ids in all_fragments(picture, offset):
            covers[ids] = True
        passes[ids_of(picture.rasterize(offset)[1])] = True
    in_view = facing = 0
    for ids in id_chunks(picture):
        _, clip, sides = picture.transform(ids)
        # A point or a line is wider than its vertices, so it may reach in from outside.
        is_in_view = _may_be_in_view(picture, clip) | covers[ids]
        in_view += int(is_in_view.sum())
        facing += int((is_in_view & (sides != 0)).sum())
    return {
        "in the scene": total,
        "in the frustum": in_view,
        "not back-facing": facing,
        "cover a sample": int(covers.sum()),
        "pass the depth test": int(passes.sum()),
    }


def _may_be_in_view(picture: Picture, clip: Array) -> Array:
    """False for triangles that are not finite, or lie wholly outside one of the six planes."""
    view, (x, y, depth) = picture.view, clip
    width, height = (side * SUBPIXELS * DepthRule(view).w(depth) for side in picture.settings.size)
    outside = np.array([x < 0, x > width, y < 0, y > height, depth < view.near, depth > view.far])
    return np.asarray(~outside.all(axis=1).any(axis=0) & np.isfinite(clip).all(axis=(0, 1)))
