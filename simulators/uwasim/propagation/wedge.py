"""Eigenrays in still water over one even slope, from the images on a circle about its apex.

In the wedge's own plane, the apex is at 0 and the surface lies along the real axis. Mirrored in its
faces, the wedge fills the plane with sectors, and a ray to the receiver's image in one is straight.
"""

import math

import numpy as np

from uwadata.arrays import Floats
from uwasim.propagation.eigenrays import HAIR_M, Eigenrays, tube_amplitude
from uwasim.propagation.environment import Environment

MOST_BOUNCES = 12  # on each boundary. A wedge that has more is left to the marching rays
_SECTOR = np.arange(-2 * MOST_BOUNCES, 2 * MOST_BOUNCES + 1)
_MIRROR = 1 - 2 * (_SECTOR % 2)
_HINGE = _SECTOR + _SECTOR % 2  # the face about which a sector is the wedge or its mirror image
# The faces on the way to each sector, with axes (boundary, sector, bounce). Odd ones are seabed.
_FACES = np.where(_SECTOR > 0, [[2], [1]], [[0], [-1]])[..., None] + np.outer(
    np.sign(_SECTOR), 2 * np.arange(MOST_BOUNCES)
)
_IS_CROSSED = (_FACES - 0.5 - _SECTOR[:, None]) * np.sign(_SECTOR)[:, None] < 0
_BOUNCES = _IS_CROSSED.sum(axis=2)
_PATH = _IS_CROSSED.nonzero()[1]
_FACE, _N_AT_SURFACE = _FACES[_IS_CROSSED], _BOUNCES[0].sum()


def wedge_eigenrays(
    environment: Environment, max_launch_rad: float, min_reflection: float
) -> Eigenrays | None:
    """None unless the water is still, and one facet of the seabed lies under the whole link."""
    seabed, range_m = environment.bathymetry, environment.range_m
    if not (seabed and len(seabed.range_m) == 2 and environment.profile.is_constant):
        return None
    (near_m, far_m), (first_m, last_m) = seabed.range_m.tolist(), seabed.depth_m.tolist()
    slope = (last_m - first_m) / (far_m - near_m)
    if not (near_m <= 0 < range_m <= far_m and abs(slope) > 1e-6):
        return None
    angle, outward, apex_m = (
        math.atan(abs(slope)),
        math.copysign(1, slope),
        near_m - first_m / slope,
    )
    source = complex(-outward * apex_m, environment.source_depth_m)
    receiver = complex(outward * (range_m - apex_m), environment.receiver_depth_m)
    turn = _HINGE * angle + _MIRROR * math.atan2(receiver.imag, receiver.real)
    line = abs(receiver) * np.exp(1j * turn) - source
    length_m, heading = np.abs(line), np.arctan2(line.imag, line.real)

    speed_m_s = float(environment.profile.speed_m_s[0])
    sine = np.abs(np.sin(heading[_PATH] - angle * _FACE))
    along, across, n = np.sqrt(1 - sine**2) / speed_m_s, sine / speed_m_s, _N_AT_SURFACE
    reflection = np.ones(len(_SECTOR), complex)
    np.multiply.at(reflection, _PATH[:n], environment.surface_reflection(along[:n], across[:n]))
    np.multiply.at(reflection, _PATH[n:], environment.bottom_reflection(along[n:], across[n:]))
    is_wanted = np.abs(reflection) >= min_reflection
    is_wanted &= np.abs(turn - math.atan2(source.imag, source.real)) < math.pi
    if is_wanted[[0, 1, -2, -1]].any():
        return None
    # The seabed is level past the facet's ends, and a ray that gets there never returns.
    radius_m = (np.abs((source.conjugate() * line).imag) / length_m)[_PATH] / sine
    radius_m[n:] *= math.cos(angle)
    bounce_m = apex_m + outward * radius_m
    is_wanted[_PATH[(bounce_m < near_m - HAIR_M) | (bounce_m > far_m + HAIR_M)]] = False
    ends = np.array([heading, _MIRROR * (heading - _HINGE * angle)])
    ends = np.arctan2(np.sin(ends), outward * np.cos(ends))
    if max_launch_rad < math.pi / 2:
        is_wanted &= np.abs(ends[0]) <= max_launch_rad

    grazing_deg = np.full(_FACES.shape, np.nan)
    grazing_deg[_IS_CROSSED] = np.degrees(np.arcsin(sine))
    kept = is_wanted.nonzero()[0]
    kept = kept[length_m[kept].argsort()]
    length_m, ends = length_m[kept], ends.take(kept, axis=1)
    return Eigenrays(
        length_m / speed_m_s,
        reflection[kept] * spreading(length_m, length_m, ends[0], environment),
        *_BOUNCES.take(kept, axis=1),
        *np.degrees(ends),
        *grazing_deg.take(kept, axis=1),
    )


def spreading(
    width_m: Floats, length_m: Floats, launch_rad: Floats, environment: Environment
) -> Floats:
    """The amplitude of a ray tube over a slope: 1 / sqrt(width x breadth), each for a radian.

    Its breadth is range / cos(launch), as if the section were revolved about the source. That is
    Bellhop's rule. A slope that is the same to either side would make it the ray's length. A cone
    focuses steep rays where a real slope cannot, so the breadth is kept within a factor of four of
    the length, and closer on a link that is shorter than four depths of water.
    """
    breadth_m = max(environment.range_m, HAIR_M) / np.abs(np.cos(launch_rad))
    factor = min(max(environment.range_m / environment.depth_at(0), 1), 4)
    breadth_m = np.minimum(np.maximum(breadth_m, length_m / factor), factor * length_m)
    return tube_amplitude(width_m * breadth_m, environment)
