"""Finding every ray from a source to a receiver: by mirror images, unless the water refracts."""

import math
from functools import cache

import numpy as np

from uwadata.arrays import Array
from uwadata.errors import UserError
from uwasim.propagation.boundaries import is_solid
from uwasim.propagation.eigenrays import (
    RAY_FAMILIES,
    Eigenrays,
    check_path_count,
    crossings,
    headings,
)
from uwasim.propagation.environment import Environment
from uwasim.propagation.refraction import refracted_eigenrays

FIRST_CYCLES = 16
LEAST_SPREADING = 0.03  # of the rays that are kept between lossless boundaries


def find_eigenrays(
    environment: Environment, *, max_launch_deg: float = 90, min_reflection: float = 0.005
) -> Eigenrays:
    """Find every ray that joins an environment's source to its receiver.

    Parameters
    ----------
    environment
        The two ends, the water and its boundaries.
    max_launch_deg
        Rays that leave more steeply than this, up or down, are left out. It is in degrees from
        the horizontal.
    min_reflection
        Rays whose bounces together keep less than this share of their amplitude are left out.
        Between boundaries that lose nothing, rays end instead when they are 33 times as long as
        the link, or as the water is deep.

    Returns
    -------
    Eigenrays
        The rays, sorted by delay. A shadow zone may have none.

    Examples
    --------
    >>> water, sand = uwasim.Profile.constant(1500), uwasim.Bottom(1650, 1900, 0.8)
    >>> bay = uwasim.Environment(60, 900, 13_000, 20, 50, water, sand)
    >>> rays = uwasim.find_eigenrays(bay, max_launch_deg=5)
    >>> (1000 * rays.delay_s).round(1).tolist(), rays.surface_bounces.tolist()
    ([600.3, 600.9, 601.8], [0, 0, 1])
    """
    if not (0 < max_launch_deg <= 90 and 0 <= min_reflection <= 1):
        raise UserError(
            f"max_launch_deg is {max_launch_deg:g} and min_reflection is {min_reflection:g}. "
            "The first must be above 0 and at most 90, and the second from 0 to 1."
        )
    if environment.is_lossless:
        min_reflection = max(min_reflection, LEAST_SPREADING)
    solve = image_eigenrays if environment.profile.is_constant else refracted_eigenrays
    if environment.is_sloping:
        from uwasim.propagation.slopes import sloped_eigenrays  # late, as it needs Numba

        solve = sloped_eigenrays
    rays = solve(environment, math.radians(max_launch_deg), min_reflection)
    if (curve := environment.profile.curve) is None:
        return rays
    from uwasim.propagation.curved_rays import curved_eigenrays  # late, as it needs Numba

    rays = curved_eigenrays(rays, curve, environment, min_reflection)
    return rays[np.abs(rays.launch_angle_deg) <= max_launch_deg] if max_launch_deg < 90 else rays


@cache
def _images(n_cycles: int, source_is_shallower: bool) -> tuple[Array, ...]:
    """Crossings, bounces, the surface's sign and the angles' signs: all that needs no geometry."""
    cycles, family = np.divmod(np.arange(n_cycles * len(RAY_FAMILIES)), len(RAY_FAMILIES))
    crossed = crossings(family, cycles)
    surface, bottom = crossed[:, 0] // 2, crossed[:, 2] // 2
    touches = np.where([surface, bottom], 1, np.nan)
    to_degrees = np.degrees(np.vstack([headings(family, source_is_shallower), touches]))
    return crossed.astype(float), surface, bottom, (-1.0) ** surface, to_degrees


def image_eigenrays(
    environment: Environment, max_launch_rad: float, min_reflection: float
) -> Eigenrays:
    """Each image at distance d gives a delay d / c and an amplitude R^surface R^bottom / d."""
    source_m, receiver_m = environment.source_depth_m, environment.receiver_depth_m
    shallow_m, deep_m = sorted((source_m, receiver_m))
    # A ray that is exactly level would make the seabed's coefficient 0 / 0.
    parts_m = np.array([shallow_m, deep_m - shallow_m + 1e-12, environment.water_depth_m - deep_m])
    speed_m_s = float(environment.profile.speed_m_s[0])
    n_cycles = FIRST_CYCLES
    while True:
        crossed, surface, bottom, sign, to_degrees = _images(n_cycles, source_m <= receiver_m)
        height_m = crossed @ parts_m
        distance_m = np.hypot(height_m, environment.range_m)
        grazing_rad = np.arctan2(height_m, environment.range_m)
        per_metre = (1 / speed_m_s) / distance_m
        slowness = environment.range_m * per_metre, height_m * per_metre
        reflection = environment.bottom_reflection(*slowness) ** bottom
        if environment.surface != "vacuum":  # whose `sign` is applied at the end, so undo it
            reflection *= sign * environment.surface_reflection(*slowness) ** surface
        wanted = np.abs(reflection) >= min_reflection
        if max_launch_rad < math.pi / 2:
            wanted &= grazing_rad <= max_launch_rad
        if environment.is_lossless:
            wanted &= distance_m <= environment.longest_ray_m(min_reflection)
        kept = wanted.nonzero()[0]
        goes_on = len(kept) and kept[-1] >= len(wanted) - 2 * len(RAY_FAMILIES)
        limits = grazing_rad[-1], max_launch_rad, n_cycles, min_reflection
        if not (goes_on or _may_recover(environment, *limits)):
            break
        n_cycles *= 5
        check_path_count(n_cycles * len(RAY_FAMILIES), environment)
    kept = kept[height_m[kept].argsort(kind="stable")]
    distance_m, angles_deg = distance_m[kept], (to_degrees * grazing_rad).take(kept, axis=1)
    return Eigenrays(
        delay_s=distance_m / speed_m_s,
        amplitude=reflection[kept] * (sign[kept] / distance_m),
        surface_bounces=surface[kept],
        bottom_bounces=bottom[kept],
        launch_angle_deg=angles_deg[0],
        arrival_angle_deg=angles_deg[1],
        surface_grazing_deg=angles_deg[2, :, None],
        bottom_grazing_deg=angles_deg[3, :, None],
    )


def _may_recover(
    environment: Environment, low_rad: float, high_rad: float, n_cycles: int, min_reflection: float
) -> bool:
    """Whether steeper rays may be kept. A solid reflects well again near a critical angle."""
    if not (is_solid(environment.bottom) or is_solid(environment.surface)) or low_rad > high_rad:
        return False
    grazing_rad = np.linspace(low_rad, high_rad, 2000, endpoint=False)
    slowness = (
        np.array([np.cos(grazing_rad), np.sin(grazing_rad)]) / environment.profile.speed_m_s[0]
    )
    kept = environment.surface_reflection(*slowness) * environment.bottom_reflection(*slowness)
    cycles = environment.range_m * np.tan(grazing_rad) / (2 * environment.water_depth_m)
    return bool((np.abs(kept) ** np.maximum(cycles - 1, n_cycles) >= min_reflection).any())
