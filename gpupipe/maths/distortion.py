"""OpenCV's two models of lens distortion, from rays to the image and back."""

from typing import Any, NamedTuple

import numpy as np

from gpupipe.common.arrays import Array, finite, numeric
from gpupipe.errors import ArgumentError

WIDEST_ANGLE = 88  # Degrees off the axis. Rays are followed through a plane, so 90 is out of reach.


class Distortion(NamedTuple):
    """A point is (x, y) = (X, Y) / Z for a ray, and the same once the lens has moved it."""

    coefficients: tuple[float, ...]
    is_fisheye: bool

    @staticmethod
    def checked(coefficients: Any, is_fisheye: bool) -> "Distortion | None":
        """From what a user gave. None if the lens is a pinhole."""
        given = np.zeros(4) if coefficients is None else numeric(coefficients, "distortion").ravel()
        values = finite(given, "distortion", given.shape).tolist()
        if not is_fisheye and not any(values):
            return None
        if is_fisheye and len(values) != 4:
            raise ArgumentError(f"a fisheye has four coefficients, k1 to k4, not {len(values)}")
        if len(values) not in (4, 5, 8, 12, 14):
            raise ArgumentError(
                "distortion is (k1, k2, p1, p2[, k3[, k4, k5, k6[, s1, s2, s3, s4]]]), as in "
                f"OpenCV, but it has {len(values)} numbers"
            )
        if any(values[12:]):
            raise ArgumentError(
                "distortion by a tilted sensor (τx, τy) is not supported: "
                "calibrate without CALIB_TILTED_MODEL"
            )
        return Distortion(tuple(values + [0.0] * 12)[:12], bool(is_fisheye))

    def apply(self, points: Array) -> Array:
        """Where the lens puts these (2,...) rays."""
        x, y = points
        r2 = x * x + y * y
        if self.is_fisheye:
            return np.asarray(points * self._radial(r2))
        p1, p2, s1, s2, s3, s4 = self.coefficients[2:4] + self.coefficients[8:]
        aside = [
            2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + s2 * r2),
            2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + s4 * r2),
        ]
        return np.asarray(points * self._radial(r2) + aside)

    @np.errstate(all="ignore")
    def undo(self, points: Array) -> Array:
        """The rays that land on these (2,...) points, or NaN where none does."""
        radii, moved = self._profile()
        radius = np.maximum(np.hypot(*points), 1e-30)
        rays = points * (np.interp(radius, moved, radii) / radius)
        for _ in range(12):  # Newton's method, from the radial part's own inverse.
            miss = self.apply(rays) - points
            if not (abs(miss) > 1e-9).any():
                break
            (a, c), (b, d) = (
                (self.apply(rays + 1e-7 * axis) - points - miss) * 1e7
                for axis in np.eye(2).reshape(2, 2, *[1] * (points.ndim - 1))
            )
            rays = rays - [d * miss[0] - b * miss[1], a * miss[1] - c * miss[0]] / (a * d - b * c)
        is_found = (abs(miss).max(axis=0) < 1e-7) & (np.hypot(*rays) <= radii[-1])
        return np.where(is_found, rays, np.nan)

    def check_angle(self, points: Array) -> None:
        """Refuse a lens that would show these (2,...) points something too far off its axis."""
        (radii, moved), widest = self._profile(), np.tan(np.radians(WIDEST_ANGLE))
        if radii[-1] > widest and np.hypot(*points).max() > np.interp(widest, radii, moved):
            raise ArgumentError(
                f"this lens sees more than {WIDEST_ANGLE}° off its axis, which cannot be drawn: "
                "crop the image, by a smaller size with cx and cy to match"
            )

    @np.errstate(all="ignore")
    def _profile(self) -> tuple[Array, Array]:
        """Rays' distances from the axis, before and after the lens.

        Far out, a calibration's polynomial often folds back. No real lens does, so this ends there.
        """
        radii = np.tan(np.radians(np.linspace(0, WIDEST_ANGLE + 1, 2048)))
        moved = radii * self._radial(radii * radii)
        unfolded = 1 + np.logical_and.accumulate(np.diff(moved) > 0).sum()
        return radii[:unfolded], moved[:unfolded]

    def _radial(self, r2: Array) -> Array:
        """The factor by which a ray's distance from the axis changes."""
        k = self.coefficients
        if self.is_fisheye:
            radius = np.maximum(np.sqrt(r2), 1e-30)
            t2 = (angle := np.arctan(radius)) ** 2
            factor = angle / radius * (1 + t2 * (k[0] + t2 * (k[1] + t2 * (k[2] + t2 * k[3]))))
            return np.asarray(factor)
        above = 1 + r2 * (k[0] + r2 * (k[1] + r2 * k[4]))
        return np.asarray(above / (1 + r2 * (k[5] + r2 * (k[6] + r2 * k[7]))))
