"""The rays that join a source to a receiver, and how the solvers name them.

Between its shallower and its deeper end, a ray crosses the water in the middle once. It may also
go up and back at the shallower end, and down and back at the deeper end, which makes four
families. Each family may add any number of whole cycles of the water that it can reach.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from uwadata.arrays import Array, Complexes, Floats, Ints
from uwadata.errors import UserError
from uwasim.propagation.environment import Environment

MAX_PATHS = 200_000
MAX_FOCUS = 10  # at a caustic, the amplitude over that of spherical spreading
HAIR_M = 1e-5  # stands in for zero as a range, or as the difference of two depths
GRAZING = ("surface_grazing_deg", "bottom_grazing_deg")
# How often each family crosses the water above, between and below the two ends, cycles aside.
RAY_FAMILIES = np.array([[0, 1, 0], [2, 1, 0], [0, 1, 2], [2, 1, 2]])


@dataclass(frozen=True, eq=False)
class Eigenrays:
    """The paths from a source to a receiver, sorted by delay.

    The channel is H(f) = sum of `amplitude` exp(-2j pi f `delay_s`), for f > 0. `len` counts the
    paths, and a slice, a mask or an array of indices selects some of them.

    Parameters
    ----------
    delay_s
        Each path's travel time in seconds, with shape (paths,).
    amplitude
        Each path's complex gain, with shape (paths,). It holds the spreading, which is 1 at 1 m,
        the boundary's coefficient at each bounce, and +j for each caustic. It holds neither the
        carrier's phase nor absorption in the water.
    surface_bounces, bottom_bounces
        The numbers of bounces, with shape (paths,). A turning point is not a bounce.
    launch_angle_deg, arrival_angle_deg
        The angles from the horizontal at the source and at the receiver, in degrees, with shape
        (paths,). They are positive for a ray that is heading down.
    surface_grazing_deg, bottom_grazing_deg
        The angle in degrees between the ray and the boundary at each bounce in turn, with shape
        (paths, bounces) and NaN after the last. Over a flat seabed, one column serves all of a
        path's bounces. A path whose angles are unknown has only NaN.

    Examples
    --------
    >>> rays = uwabench.load_rays("space08-sim").eigenrays
    >>> direct = rays[rays.surface_bounces + rays.bottom_bounces == 0]
    >>> len(direct), direct.delay_s.round(2).tolist()
    (1, [0.13])
    """

    delay_s: Floats
    amplitude: Complexes
    surface_bounces: Ints
    bottom_bounces: Ints
    launch_angle_deg: Floats
    arrival_angle_deg: Floats
    surface_grazing_deg: Floats = field(default_factory=lambda: np.empty(0))
    bottom_grazing_deg: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        if self.bottom_grazing_deg.ndim < 2:  # they were not given
            for name in GRAZING:
                object.__setattr__(self, name, np.full((len(self), 1), np.nan))

    def __len__(self) -> int:
        return len(self.delay_s)

    def __getitem__(self, paths: Array | slice) -> "Eigenrays":
        return Eigenrays(*(values[paths] for values in vars(self).values()))

    @property
    def level_db(self) -> Floats:
        """Each path's level in decibels, relative to the source's at 1 m, with shape (paths,)."""
        return np.asarray(20 * np.log10(np.maximum(np.abs(self.amplitude), 1e-300)))

    def records(self, grazing: bool = False) -> list[dict[str, Any]]:
        """Return a dictionary of plain numbers for each path, as `uwabench rays --json` prints.

        Parameters
        ----------
        grazing
            Whether to add the two lists of grazing angles.
        """
        columns: dict[str, list[Any]] = {}
        for name, values in vars(self).items():
            if name == "amplitude":
                columns |= {f"{name}_re": values.real.tolist(), f"{name}_im": values.imag.tolist()}
            elif name not in GRAZING:
                columns[name] = values.tolist()
            elif grazing:
                columns[name] = [angles[~np.isnan(angles)].tolist() for angles in values]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def padded(angles_deg: Sequence[Sequence[float]]) -> Floats:
    """Each path's list of grazing angles, in the form that `Eigenrays` holds them."""
    table = np.full((len(angles_deg), max([1, *map(len, angles_deg)])), np.nan)
    for row, angles in zip(table, angles_deg, strict=True):
        row[: len(angles)] = angles
    return table


def sum_over_bounces(values: Floats, bounces: Ints) -> Floats:
    """For each path, the total of a quantity that was worked out from its grazing angles."""
    is_given = ~np.isnan(values)
    return np.asarray(values.sum(1, where=is_given) * bounces / np.maximum(is_given.sum(1), 1))


def crossings(family: Ints, cycles: Array) -> Array:
    """How often paths cross the water above, between and below the ends: paths x 3."""
    return np.asarray(RAY_FAMILIES[family] + 2 * cycles[:, None])


def headings(family: Ints, source_is_shallower: bool) -> tuple[Ints, Ints]:
    """At the source and at the receiver: 1 for a ray that is heading down, else -1."""
    shallow, deep = 1 - RAY_FAMILIES[family, 0], 1 - RAY_FAMILIES[family, 2]
    return (shallow, deep) if source_is_shallower else (-deep, -shallow)


def tube_amplitude(area_m2: Floats, environment: Environment) -> Floats:
    """Of a ray tube with this area for each steradian, but never infinite at a caustic."""
    return np.asarray(1 / np.maximum(np.sqrt(area_m2), environment.distance_m / MAX_FOCUS))


def caustic_phases(n_caustics: Ints) -> Complexes:
    """Each caustic advances the phase by a quarter of a cycle."""
    return np.asarray(1j ** (n_caustics % 4))


def joined(first: Eigenrays, second: Eigenrays) -> Eigenrays:
    """The paths of both, sorted by delay."""
    columns: dict[str, Any] = {}
    for name in vars(first):
        both = getattr(first, name), getattr(second, name)
        columns[name] = padded([*both[0], *both[1]]) if name in GRAZING else np.concatenate(both)
    return Eigenrays(**columns)[columns["delay_s"].argsort()]


def check_path_count(count: float, environment: Environment) -> None:
    """Refuse a search that has no practical end."""
    if count > MAX_PATHS:
        raise UserError(
            f"Over {MAX_PATHS:,} rays may join the source to the receiver, "
            f"{environment.range_m:g} m away in {environment.water_depth_m:g} m of water. "
            "Shorten the range, give the bottom more attenuation, or narrow the launch angles."
        )
