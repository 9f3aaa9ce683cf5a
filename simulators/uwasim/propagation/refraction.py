"""Eigenrays in layered water: every launch angle at which a family of rays meets the receiver.

For a ray of a given angle, each family reaches the receiver's range after some fractional number
of cycles. An eigenray is where that number is whole. So: sample it over a fan of rays, refine the
fan where it folds back (a caustic), and polish each crossing of a whole number.
"""

from dataclasses import dataclass

import numpy as np

from uwadata.arrays import Bools, Complexes, Floats, Ints
from uwasim.propagation.arcs import Layers, Rays
from uwasim.propagation.eigenrays import (
    HAIR_M,
    RAY_FAMILIES,
    Eigenrays,
    caustic_phases,
    check_path_count,
    crossings,
    headings,
    tube_amplitude,
)
from uwasim.propagation.environment import Environment

LEVEL_RAD = 1e-12  # stands in for zero as an angle
FAN_RAYS = 400
FOLD_ROUNDS, FOLD_SPLIT = 4, 6


@dataclass(frozen=True)
class _Fan:
    """Rays in order of steepness, and the cycles that take each family to the receiver."""

    rays: Rays
    cycles: Floats  # rays x families
    cycles_rate: Floats  # the derivative with respect to log_slope

    @classmethod
    def of(cls, rays: Rays, layers: Layers, range_m: float) -> "_Fan":
        x, dx_dp = layers.travel(rays)
        cycle_m = 2 * x.sum(1, keepdims=True)
        cycles = (range_m - x @ RAY_FAMILIES.T) / cycle_m
        spread = dx_dp @ RAY_FAMILIES.T + 2 * cycles * dx_dp.sum(1, keepdims=True)
        return cls(rays, cycles, -spread * rays.slowness_rate_s_m[:, None] / cycle_m)

    @property
    def smooth(self) -> Bools:
        """Whether each ray crosses the same layers as the next."""
        return np.asarray(np.diff(self.rays.corner_m_s) == 0)

    def folds(self) -> Ints:
        """The gaps in which a family folds back, near enough to a whole number to hide a pair."""
        rate, before = self.cycles_rate, self.cycles[:-1]
        width = np.diff(self.rays.log_slope)[:, None]
        reach = np.maximum(np.abs(rate[:-1]), np.abs(rate[1:])) * np.minimum(width, 1) * 2
        near = np.abs(before - np.maximum(np.rint(before), 0)) < reach
        return np.flatnonzero(self.smooth & (near & (rate[:-1] * rate[1:] < 0)).any(1))

    def merge(self, other: "_Fan") -> "_Fan":
        corner_m_s = np.concatenate([self.rays.corner_m_s, other.rays.corner_m_s])
        log_slope = np.concatenate([self.rays.log_slope, other.rays.log_slope])
        order = np.lexsort((log_slope, corner_m_s))
        return _Fan(
            Rays(corner_m_s, log_slope)[order],
            np.concatenate([self.cycles, other.cycles])[order],
            np.concatenate([self.cycles_rate, other.cycles_rate])[order],
        )


def refracted_eigenrays(
    environment: Environment, max_launch_rad: float, min_reflection: float
) -> Eigenrays:
    """Eigenrays of circular arcs, with the amplitude of a ray tube.

    |a|^2 = c_source c_receiver p / (r |dr/dp| sin(launch) sin(arrival))
    """
    source_m, receiver_m = environment.source_depth_m, environment.receiver_depth_m
    shallow_m, deep_m = sorted((source_m, receiver_m))
    shallow_m = min(shallow_m, deep_m - HAIR_M)
    range_m = max(environment.range_m, HAIR_M)
    layers = Layers.of(environment.profile, shallow_m, deep_m, environment.water_depth_m)
    downwards = source_m <= receiver_m
    ends_m_s = environment.profile.speed_at([shallow_m, deep_m][:: 1 if downwards else -1])
    wavelength_m = ends_m_s[0] / environment.frequency_hz

    fan = _search(layers, range_m, ends_m_s[0] / np.cos(max_launch_rad))
    max_cycles = _max_cycles(fan.rays, layers, environment, min_reflection, wavelength_m)
    gap, family, cycles = _brackets(fan, max_cycles, environment)
    crossed = crossings(family, cycles)
    rays = _polish(fan, gap, family, cycles, layers, range_m)

    _, spread, delay_s, _ = (layers.travel(rays, timed=True) * crossed).sum(2)
    reversals, turns = crossed[:, ::2] // 2, layers.turns(rays)[:, ::2]
    surface, bottom = (reversals * ~turns).T
    # Each turn is followed by one caustic, which the ray has yet to reach while dr/dp < 0.
    caustics = (reversals * turns).sum(1) - (spread < 0)
    at_surface, at_seabed = _reflections(rays, environment)
    reflection = at_seabed**bottom * at_surface**surface
    slowness, sines = rays.slowness_s_m, rays.sine(ends_m_s[:, None])
    tube_m2 = range_m * np.abs(spread) * sines.prod(0) / (slowness * ends_m_s.prod())
    speeds_m_s = np.append(ends_m_s, environment.profile.speed_at([0, environment.water_depth_m]))
    angles_deg = rays.grazing_deg(speeds_m_s[:, None])
    launch_deg, arrival_deg = angles_deg[:2] * headings(family, downwards)
    grazing_deg = np.where([surface, bottom], angles_deg[2:], np.nan)[..., None]
    amplitude = tube_amplitude(tube_m2, environment) * reflection * caustic_phases(caustics)
    is_kept = np.abs(reflection) >= min_reflection
    if environment.is_lossless:
        is_kept &= delay_s * ends_m_s[0] <= environment.longest_ray_m(min_reflection)
    kept = np.flatnonzero(is_kept)
    found = Eigenrays(delay_s, amplitude, surface, bottom, launch_deg, arrival_deg, *grazing_deg)
    return found[kept[delay_s[kept].argsort()]]


def _reflections(rays: Rays, environment: Environment) -> tuple[Complexes | float, Complexes]:
    """The coefficients at the surface and at the seabed, for rays that reach them."""

    def slowness(depth_m: float) -> tuple[Floats, Floats]:
        speed_m_s = environment.profile.speed_at(depth_m)
        return rays.slowness_s_m, np.maximum(rays.sine(speed_m_s), LEVEL_RAD) / speed_m_s

    is_open = environment.surface == "vacuum"  # whose powers are then exact, and quick
    at_surface = -1.0 if is_open else environment.surface_reflection(*slowness(0))
    return at_surface, environment.bottom_reflection(*slowness(environment.water_depth_m))


def _search(layers: Layers, range_m: float, max_apex_m_s: float) -> _Fan:
    """A fan so fine that the cycles rise or fall steadily from one ray to the next."""
    corners = layers.corner_speeds()
    corners = corners[corners < max_apex_m_s]
    apexes = np.append(corners[1:], max_apex_m_s)[: len(corners)]
    widths_rad = np.arctan2(np.sqrt((apexes - corners) * (apexes + corners)), corners)
    # Rays crowd towards each corner, as their range changes fastest there.
    counts = np.full(len(corners), max(4, FAN_RAYS // max(1, len(corners))))
    counts[-1:] = np.maximum(counts[-1:], FAN_RAYS // 4)
    corner, place = _expand(counts)
    angle_rad = np.maximum(widths_rad[corner] * (place / (counts[corner] - 1)) ** 2, LEVEL_RAD)
    fan = _Fan.of(Rays(corners[corner], np.log(np.tan(angle_rad))), layers, range_m)

    fractions = np.arange(1, FOLD_SPLIT) / FOLD_SPLIT
    for _ in range(FOLD_ROUNDS):
        if not (gaps := fan.folds()).size:
            break
        low, high = (np.exp(fan.rays.log_slope[side, None]) for side in (gaps, gaps + 1))
        log_slope = np.log(low + (high - low) * fractions).ravel()
        between = Rays(fan.rays.corner_m_s[gaps].repeat(len(fractions)), log_slope)
        fan = fan.merge(_Fan.of(between, layers, range_m))
    return fan


def _expand(counts: Ints) -> tuple[Ints, Ints]:
    """For groups of these sizes, each member's group and its place in the group."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]


def _max_cycles(
    rays: Rays, layers: Layers, environment: Environment, min_reflection: float, wavelength_m: float
) -> Floats:
    """For each gap between rays, the most cycles that are worth following."""
    turns = layers.turns(rays)
    at_surface, at_seabed = map(np.abs, _reflections(rays, environment))
    kept = np.where(turns[:, 2], 1, at_seabed) * np.where(turns[:, 0], 1, at_surface)
    kept = np.clip(np.maximum(kept[:-1], kept[1:]), 1e-9, 1 - 1e-15)
    # The margin allows for a coefficient that peaks between two rays.
    cycles = 1.2 * np.log(max(min_reflection, 1e-300)) / np.log(kept) + 1
    if environment.is_lossless:
        most = environment.longest_ray_m(min_reflection) / environment.water_depth_m
        cycles = np.where(turns[:-1].any(1), cycles, np.minimum(cycles, 0.6 * most + 1))
    # On a duct's axis ray theory has ever more rays in ever less water. None fits in a wavelength.
    first = np.flatnonzero(rays.corner_m_s == rays.corner_m_s[:1])
    if first.size and turns[0].any():
        span_m = layers.travel(rays[first], timed=True)[3].sum(1)
        cycles[first[:-1][span_m[:-1] < wavelength_m]] = 0
    return np.asarray(cycles)


def _brackets(fan: _Fan, max_cycles: Floats, environment: Environment) -> tuple[Ints, Ints, Ints]:
    """The gap in the fan, the family and the whole number of cycles of each eigenray."""
    before, after = fan.cycles[:-1], fan.cycles[1:]
    fewest = np.maximum(np.floor(np.minimum(before, after)) + 1, 0)
    most = np.floor(np.minimum(np.maximum(before, after), max_cycles[:, None]))
    counts = np.maximum(most - fewest + 1, 0) * fan.smooth[:, None]
    check_path_count(counts.sum(), environment)
    cell, place = _expand(counts.astype(int).ravel())
    gap, family = np.divmod(cell, len(RAY_FAMILIES))
    return gap, family, fewest.ravel()[cell].astype(int) + place


def _polish(
    fan: _Fan, gap: Ints, family: Ints, cycles: Ints, layers: Layers, range_m: float
) -> Rays:
    """Newton's method on log range against log slope, which bisects if it leaves its bracket."""
    crossed, corner_m_s = crossings(family, cycles), fan.rays.corner_m_s[gap]
    low, high = fan.rays.log_slope[gap], fan.rays.log_slope[gap + 1]
    before, after = fan.cycles[gap, family], fan.cycles[gap + 1, family]
    share = np.clip((cycles - before) / (after - before), 1e-3, 1 - 1e-3)
    log_slope = np.log((1 - share) * np.exp(low) + share * np.exp(high))
    todo = np.arange(len(gap))
    for _ in range(60):
        if not todo.size:
            break
        rays = Rays(corner_m_s[todo], log_slope[todo])
        x, dx_dp = (layers.travel(rays) * crossed[todo]).sum(2)
        miss = np.log(x / range_m)
        steeper = (miss > 0) == (after > before)[todo]
        low[todo[steeper]], high[todo[~steeper]] = rays.log_slope[steeper], rays.log_slope[~steeper]
        with np.errstate(divide="ignore", invalid="ignore"):
            guess = rays.log_slope - miss * x / (dx_dp * rays.slowness_rate_s_m)
        inside = (low[todo] < guess) & (guess < high[todo])
        unsettled = np.abs(miss) > 1e-11
        guess = np.where(inside, guess, (low[todo] + high[todo]) / 2)
        todo = todo[unsettled]
        log_slope[todo] = guess[unsettled]
    return Rays(corner_m_s, log_slope)
