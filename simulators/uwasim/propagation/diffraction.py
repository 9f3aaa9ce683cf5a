"""Eigenrays through a finely sampled profile, with levels that a wave of this length can have.

Each corner of a cast focuses the rays that turn just beyond it, to a line far thinner than a
Fresnel zone. A wave cannot follow that. So rays that arrive as one wave are merged, and a ray that
is level enough to turn gets the mean ray intensity about the receiver, over a width that
diffraction sets.
"""

import copy
import math
import pickle
from dataclasses import replace
from functools import lru_cache

import numpy as np

from uwadata.arrays import Floats
from uwasim.propagation.eigenrays import Eigenrays
from uwasim.propagation.environment import Environment, Profile
from uwasim.propagation.search import find_eigenrays

FINE_POINTS = 10  # a profile is finely sampled if it has more points in the water than this,
FINE_WAVELENGTHS = 100  # and most of its layers are thinner than this
BLUR = 0.25  # the Gaussian's standard deviation, over the Fresnel radius sqrt(wavelength range)
RAYS_A_BLUR = 3


def heard_eigenrays(environment: Environment) -> Eigenrays:
    """Those of `find_eigenrays`, without the false foci of a finely sampled profile."""
    if len(environment.profile.depth_m) <= FINE_POINTS and not environment.bathymetry:
        return find_eigenrays(environment)
    return copy.deepcopy(_remembered(pickle.dumps(environment)))


@lru_cache(maxsize=2)
def _remembered(pickled: bytes) -> Eigenrays:
    """These take long, and packets whose weather is only wind and noise all have the same."""
    environment = pickle.loads(pickled)
    profile = environment.profile
    wavelength_m = profile.speed_at(environment.source_depth_m) / environment.frequency_hz
    given_m = (profile.curve or profile).depth_m
    layers_m = np.diff(given_m[: given_m.searchsorted(environment.water_depth_m) + 1])
    is_fine = len(layers_m) >= FINE_POINTS and np.median(layers_m) < FINE_WAVELENGTHS * wavelength_m
    if not is_fine or profile.is_constant:
        return find_eigenrays(environment)
    # The blur marches through straight layers, so a curve gives way to its sampling.
    environment = replace(environment, profile=Profile(profile.depth_m, profile.speed_m_s))
    if not len(rays := find_eigenrays(environment)):
        return rays
    rays = _merged(rays[rays.launch_angle_deg.argsort()], environment.frequency_hz)
    blur_m = BLUR * math.sqrt(wavelength_m * environment.distance_m)
    gain = _blurring(rays, environment, min(blur_m, environment.water_depth_m / 8))
    return replace(rays, amplitude=rays.amplitude * gain)[rays.delay_s.argsort()]


def _merged(rays: Eigenrays, frequency_hz: float) -> Eigenrays:
    """The strongest of each run of neighbours with the same bounces and half a period between."""
    starts = np.ones(len(rays), bool)
    starts[1:] = (
        (np.diff(rays.surface_bounces) != 0)
        | (np.diff(rays.bottom_bounces) != 0)
        | (np.abs(np.diff(rays.delay_s)) > 0.5 / frequency_hz)
        | (np.diff(rays.launch_angle_deg) > 2)
    )
    return rays[np.lexsort((-np.abs(rays.amplitude), starts.cumsum()))[starts]]


def _blurring(rays: Eigenrays, environment: Environment, blur_m: float) -> Floats:
    """For rays in order of launch angle, the mean amplitude about the receiver over their own.

    A fan of rays is marched to the receiver's range. Each gives the energy that it brings near the
    receiver to the eigenray with the same bounces that left nearest to it.
    """
    from scipy.special import ndtr

    from uwasim.propagation.slopes import marched, section_of, spreading_of  # late: Numba

    section, launch_rad = section_of(environment, 0), np.radians(rays.launch_angle_deg)
    own = marched(section, launch_rad)
    apex_m_s = environment.profile.speed_at(section.source_depth_m) / np.abs(np.cos(launch_rad))
    is_bent = (own["turns"] > 0) | (apex_m_s < section.speed_m_s.max())
    is_bent &= np.abs(own["depth_m"] - environment.receiver_depth_m) < blur_m  # not one sent back
    if not is_bent.any():
        return np.ones(len(rays))
    gap_rad = blur_m / (RAYS_A_BLUR * environment.distance_m)
    margin_rad = max(math.radians(1), 12 * RAYS_A_BLUR * gap_rad)
    first_rad, last_rad = launch_rad[is_bent][[0, -1]]
    fan = marched(section, np.arange(first_rad - margin_rad, last_rad + margin_rad, gap_rad))

    # A tube that is wider than the blur spreads its energy over its own width.
    spread_m = np.hypot(blur_m, gap_rad * fan["width_m"] / 2)
    above_m = environment.receiver_depth_m
    below_m = environment.depth_at(environment.range_m) - above_m
    in_water = ndtr(above_m / blur_m) - ndtr(-below_m / blur_m)
    density = np.exp(-(((fan["depth_m"] - above_m) / spread_m) ** 2) / 2) / spread_m
    share = fan["arrives"] * gap_rad * density / (math.sqrt(2 * math.pi) * in_water * fan["cos"])

    apart_rad = np.abs(fan["launch_rad"][:, None] - launch_rad)
    for bounces in ("surface_bounces", "bottom_bounces"):
        apart_rad[fan[bounces][:, None] != own[bounces]] = np.inf
    is_taken = apart_rad.min(axis=1) < margin_rad
    per_width = np.bincount(apart_rad.argmin(axis=1), np.abs(share) * is_taken, len(rays))
    with np.errstate(divide="ignore"):
        blurred = spreading_of(own, 1 / per_width, environment)
    return np.where(is_bent, blurred / spreading_of(own, np.abs(own["width_m"]), environment), 1)
