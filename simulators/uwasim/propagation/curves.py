"""Sound speed as a curve through a profile's points, in the three ways that Bellhop offers."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from uwadata.arrays import Floats, Ints

Interpolation = Literal["linear", "spline", "pchip", "n2-linear"]
# Chords stay within this share of the curve's span of speeds, if so many of them are enough.
CHORD_ERROR, MOST_CHORDS = 1e-4, 600
N2_STEP = 0.01  # over this change of log speed, a cubic is within 0.00001 m/s of the curve


@dataclass(frozen=True, eq=False)
class Curve:
    """One cubic in each layer: c = polyval(cubics[layer], z - faces_m[layer])."""

    interpolation: Interpolation
    depth_m: Floats  # the points that were given
    speed_m_s: Floats
    faces_m: Floats
    cubics: Floats

    @classmethod
    def through(cls, depth_m: Floats, speed_m_s: Floats, interpolation: Interpolation) -> "Curve":
        """The spline is the not-a-knot one. With "n2-linear", 1 / c^2 is straight."""
        faces_m, speeds = depth_m, speed_m_s
        upper: Floats  # the gradient at the top of each layer
        lower: Floats
        if interpolation == "n2-linear":
            counts = np.ceil(np.abs(np.diff(np.log(speed_m_s))) / N2_STEP)
            faces_m = _divided(depth_m, counts)[0]
            speeds = np.interp(faces_m, depth_m, speed_m_s**-2) ** -0.5
            rate = -np.diff(speeds**-2) / np.diff(faces_m) / 2
            upper, lower = rate * speeds[:-1] ** 3, rate * speeds[1:] ** 3
        else:
            gradients = (_monotone if interpolation == "pchip" else _spline)(depth_m, speed_m_s)
            upper, lower = gradients[:-1], gradients[1:]
        thickness_m = np.diff(faces_m)
        mean = np.diff(speeds) / thickness_m
        cube = (upper + lower - 2 * mean) / thickness_m**2
        square = (mean - upper) / thickness_m - cube * thickness_m
        cubics = np.column_stack([cube, square, upper, speeds[:-1]])
        return cls(interpolation, depth_m, speed_m_s, faces_m, cubics)

    @property
    def sharpest_bend(self) -> Floats:
        """The largest magnitude of the second derivative in each layer."""
        cube, square = self.cubics.T[:2]
        return np.asarray(2 * np.abs([square, square + 3 * cube * np.diff(self.faces_m)]).max(0))

    def polyline(self) -> tuple[Floats, Floats]:
        """Depths and speeds on the curve, closest together where it bends most."""
        error_m_s = CHORD_ERROR * np.ptp(self.speed_m_s)
        counts = np.diff(self.faces_m) * np.sqrt(self.sharpest_bend / (8 * error_m_s))
        counts *= MOST_CHORDS / max(counts.sum(), MOST_CHORDS)
        depth_m, layer = _divided(self.faces_m, np.rint(counts))
        speed_m_s = np.polyval(self.cubics[layer].T, depth_m[:-1] - self.faces_m[layer])
        return depth_m, np.append(speed_m_s, self.speed_m_s[-1])


def _divided(faces_m: Floats, counts: Floats) -> tuple[Floats, Ints]:
    """The faces when each layer is cut into equal parts, and the layer that each part is from."""
    firsts = np.append(0, np.cumsum(np.maximum(counts, 1).astype(int)))
    layer = np.repeat(np.arange(len(counts)), np.diff(firsts))
    return np.interp(np.arange(firsts[-1] + 1), firsts, faces_m), layer


def _spline(depth_m: Floats, speed_m_s: Floats, ends: Any = "not-a-knot") -> Floats:
    """The gradient at each point."""
    from scipy.interpolate import CubicSpline  # late, as straight profiles do without it

    return np.asarray(CubicSpline(depth_m, speed_m_s, bc_type=ends)(depth_m, 1))


def _monotone(depth_m: Floats, speed_m_s: Floats) -> Floats:
    """Bellhop's PCHIP, which differs from SciPy's but for the gradients at its two ends.

    It takes the spline that has those, and limits its other gradients so that no layer overshoots.
    """
    from scipy.interpolate import PchipInterpolator

    first, last = PchipInterpolator(depth_m, speed_m_s)(depth_m[[0, -1]], 1)
    gradients = _spline(depth_m, speed_m_s, ((1, first), (1, last)))
    mean = np.diff(speed_m_s) / np.diff(depth_m)
    sides = 3 * np.array([mean[:-1], mean[1:]])
    gradients[1:-1] = gradients[1:-1].clip(sides.max(0).clip(max=0), sides.min(0).clip(min=0))
    return gradients
