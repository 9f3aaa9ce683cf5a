"""Eigenrays over a seabed that slopes. Importing this takes half a second, as it needs Numba."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from uwadata.arrays import Array, Complexes, Floats
from uwadata.errors import UserError
from uwasim.propagation.eigenrays import HAIR_M, Eigenrays, caustic_phases
from uwasim.propagation.environment import Environment
from uwasim.propagation.marching import MOST_SEARCH_STEPS, RAY, SPARE, Section, aim, march
from uwasim.propagation.wedge import spreading, wedge_eigenrays

FIRST_GAP_RAD = math.radians(3)
SLIVER = 0.03  # of the depth at the receiver, or of a facet if that is less
MOST_PASSES = 8
MOST_RAYS = 20_000
_STEEP_DEPTHS = np.arange(-39.9, 40, 0.2)  # of the images that a fan near the vertical aims at
_NO_LOGS = np.empty((0, 0, 2)), np.empty((0, 2))
_SINES = np.linspace(1e-6, 1, 49)
_COSINES = np.sqrt(1 - _SINES**2)


def section_of(environment: Environment, min_reflection: float, more_ranges_m: Any = ()) -> Section:
    """The channel for `march`, which stops at `more_ranges_m` too."""
    range_m, water_m = max(environment.range_m, HAIR_M), environment.water_depth_m
    seabed = environment.seabed
    ranges_m = np.unique(np.concatenate([seabed.range_m, (0, range_m), more_ranges_m]))
    floor_m = seabed.depth_at(ranges_m)
    run_m, fall_m = ranges_m[1:] - ranges_m[:-1], floor_m[1:] - floor_m[:-1]
    facet_m = np.hypot(run_m, fall_m)
    faces_m = environment.profile.corners_between(0, water_m * 1.001)  # so the seabed comes first
    speeds_m_s = environment.profile.speed_at(faces_m)
    source, receiver = ranges_m.searchsorted([0, range_m]).tolist()
    return Section(
        depth_m=faces_m,
        speed_m_s=speeds_m_s,
        gradient_hz=(speeds_m_s[1:] - speeds_m_s[:-1]) / (faces_m[1:] - faces_m[:-1]),
        corner_range_m=ranges_m,
        corner_depth_m=floor_m,
        facet_cos=run_m / facet_m,
        facet_sin=fall_m / facet_m,
        kept=_most_kept(environment, np.array([[speeds_m_s.min()], [speeds_m_s.max()]])),
        source_layer=int(faces_m.searchsorted(environment.source_depth_m)) - 1,
        source_corner=source,
        receiver_corner=receiver,
        source_depth_m=float(environment.source_depth_m),
        sliver_m=SLIVER * min(floor_m[receiver], max(facet_m.mean(), 1.0)),
        least_kept=float(min_reflection),
        longest_m=environment.longest_ray_m(max(min_reflection, 1e-3)),
        thinnest_m=min(speeds_m_s[0] / environment.frequency_hz, water_m / 100),
    )


def _reflections(environment: Environment) -> tuple[Callable[[Floats, Floats], Complexes], ...]:
    """In the order of `SURFACE` and `SEABED`."""
    return environment.surface_reflection, environment.bottom_reflection


def _most_kept(environment: Environment, speeds_m_s: Floats) -> Floats:
    """The most that each boundary reflects from one of `_SINES` to the next, at either speed."""
    along, across = _COSINES / speeds_m_s, _SINES / speeds_m_s
    kept = np.abs([reflect(along, across) for reflect in _reflections(environment)]).max(axis=1)
    kept[:, :-1] = np.maximum(kept[:, :-1], kept[:, 1:])
    return np.asarray(kept)


def sloped_eigenrays(
    environment: Environment, max_launch_rad: float, min_reflection: float
) -> Eigenrays:
    """They include rays that a slope sends back, from beyond the receiver or behind the source."""
    images = wedge_eigenrays(environment, max_launch_rad, min_reflection)
    if images is not None:
        return images
    return marched_eigenrays(environment, max_launch_rad, min_reflection)


def marched_eigenrays(
    environment: Environment, max_launch_rad: float, min_reflection: float
) -> Eigenrays:
    section = section_of(environment, min_reflection)
    rays = _hits(section, _fan_rad(section, max_launch_rad), environment)
    most = max(1, rays["surface_bounces"].max(initial=0), rays["bottom_bounces"].max(initial=0))
    bounces = np.full((len(rays), 2, most, 2), np.nan)
    march(section, rays, bounces, np.empty((len(rays), 0, 2)))
    arrival_rad = np.arctan2(rays["sin"], rays["cos"])
    return traced_eigenrays(rays, arrival_rad, bounces, environment, min_reflection)


def traced_eigenrays(
    rays: Array, arrival_rad: Floats, bounces: Floats, place: Environment, min_reflection: float
) -> Eigenrays:
    """From a tracer's records, and its log with axes (ray, boundary, bounce, quantity)."""
    speed_m_s, sine = bounces.transpose(3, 1, 0, 2)
    coefficients, is_bounce = np.ones(sine.shape, complex), sine >= 0
    for side, reflect in enumerate(_reflections(place)):
        here_m_s, across = speed_m_s[side][is_bounce[side]], sine[side][is_bounce[side]]
        along = np.sqrt(1 - across**2)
        coefficients[side][is_bounce[side]] = reflect(along / here_m_s, across / here_m_s)
    reflection = coefficients.prod(axis=(0, 2))
    gain = spreading_of(rays, np.abs(rays["width_m"]), place)
    n_surface, n_bottom = is_bounce.sum(axis=2)
    eigenrays = Eigenrays(
        rays["delay_s"],
        gain * reflection * caustic_phases(rays["caustics"]),
        n_surface,
        n_bottom,
        np.degrees(rays["launch_rad"]),
        np.degrees(arrival_rad),
        *np.degrees(np.arcsin(sine)),
    )
    kept = np.flatnonzero(np.abs(reflection) >= min_reflection)
    return eigenrays[kept[eigenrays.delay_s[kept].argsort()]]


def _fan_rad(section: Section, max_launch_rad: float) -> Floats:
    """The launch angles that the search starts from."""
    if section.source_corner and max_launch_rad == math.pi / 2:
        max_launch_rad = math.pi
    n_rays = 2 * math.ceil(max_launch_rad / FIRST_GAP_RAD)
    fan_rad = np.arange(1 - n_rays, n_rays, 2) * (max_launch_rad / (n_rays - 1))
    range_m = section.corner_range_m[section.receiver_corner]
    water_m = section.corner_depth_m[section.source_corner]
    if range_m < water_m:  # then the eigenrays crowd towards the vertical
        steep_rad = np.arctan2(water_m * _STEEP_DEPTHS, range_m)
        fan_rad = np.union1d(fan_rad, steep_rad[np.abs(steep_rad) < max_launch_rad])
    return fan_rad


def marched(section: Section, launch_rad: Floats, passes: Any = 0, spare: int = 0) -> Array:
    """Records of `RAY` for these launch angles, and then some unused ones."""
    n_rays = len(launch_rad)
    rays = np.zeros(n_rays + spare, RAY)
    rays["launch_rad"][:n_rays], rays["passes"] = launch_rad, passes
    march(section, rays[:n_rays], np.empty((n_rays, 0, 0, 2)), np.empty((n_rays, 0, 2)))
    return rays


def _hits(section: Section, fan_rad: Floats, environment: Environment) -> Array:
    """The rays that hit the receiver, at their first pass of its range or at a later one."""
    found, n_found = np.empty(MOST_RAYS, RAY), 0
    for passes in range(MOST_PASSES if section.corner_range_m[-1] > environment.range_m else 1):
        stack = marched(section, fan_rad, passes, SPARE)
        if passes and not stack["arrives"].any():
            break
        n_more, steps = aim(section, stack, _receiver_m(environment), found[n_found:], _NO_LOGS)
        n_found += n_more
        if n_found == MOST_RAYS or steps >= MOST_SEARCH_STEPS:
            raise UserError(
                f"Too many rays join the source to the receiver, {environment.range_m:g} m away. "
                "Shorten the range, give the bottom more attenuation, or use fewer points for the "
                "bathymetry and the profile."
            )
    return found[:n_found]


def _receiver_m(environment: Environment) -> float:
    """Rays must pass on both sides of it, so it cannot lie on the seabed itself."""
    return min(environment.receiver_depth_m, environment.depth_at(environment.range_m) - 1e-4)


def spreading_of(rays: Array, width_m: Floats, environment: Environment) -> Floats:
    """The amplitude of marched rays whose tubes have this width, before any bounce's loss."""
    source_m_s = environment.profile.speed_at(environment.source_depth_m)
    width_m = width_m * source_m_s / rays["speed_m_s"]
    return spreading(width_m, rays["length_m"], rays["launch_rad"], environment)


def marched_course(
    environment: Environment, launch_angle_deg: float, ranges_m: Floats
) -> tuple[Floats, Floats]:
    """Ranges and depths along a ray, up to the pass that comes nearest to the receiver."""
    section = section_of(environment, 0, ranges_m)
    rays = marched(
        section, np.full(MOST_PASSES, math.radians(launch_angle_deg)), range(MOST_PASSES)
    )
    miss_m = np.where(rays["arrives"], np.abs(rays["depth_m"] - _receiver_m(environment)), np.inf)
    nearest = rays[[miss_m.argmin()]]
    course = np.empty((1, nearest["steps"][0], 2))
    march(section, nearest, np.empty((1, 0, 0, 2)), course)
    return np.append(0, course[..., 0]), np.append(environment.source_depth_m, course[..., 1])
