"""The rays that join a source to a receiver, and how the solvers name them.

Between its shallower and its deeper end, a ray crosses the water in the middle once. It may also
go up and back at the shallower end, and down and back at the deeper end, which makes four
families. Each family may add any number of whole cycles of the water that it can reach.
"""

from dataclasses import dataclass, fields

import numpy as np

from uwadata.arrays import Array, Complexes, Floats, Ints
from uwadata.errors import UserError
from uwasim.propagation.environment import Environment

MAX_PATHS = 200_000
# How often each family crosses the water above, between and below the two ends, cycles aside.
RAY_FAMILIES = np.array([[0, 1, 0], [2, 1, 0], [0, 1, 2], [2, 1, 2]])


@dataclass(frozen=True, eq=False)
class Eigenrays:
    """One value a path, sorted by delay. H(f) = sum of amplitude exp(-2j pi f delay_s), f > 0.

    `amplitude` holds spreading (1 at 1 m), -1 a surface bounce, the seabed's coefficient and +j a
    caustic. It holds neither the carrier's phase nor absorption in the water. Angles are from the
    horizontal, and positive for a ray that is heading down. A turning point is not a bounce.
    """

    delay_s: Floats
    amplitude: Complexes
    surface_bounces: Ints
    bottom_bounces: Ints
    launch_angle_deg: Floats
    arrival_angle_deg: Floats

    def __len__(self) -> int:
        return len(self.delay_s)

    def __getitem__(self, paths: Array | slice) -> "Eigenrays":
        return Eigenrays(*(values[paths] for values in vars(self).values()))

    @property
    def level_db(self) -> Floats:
        """Each path's level, relative to the source's at 1 m."""
        return np.asarray(20 * np.log10(np.maximum(np.abs(self.amplitude), 1e-300)))

    def records(self) -> list[dict[str, float]]:
        """One dictionary of plain numbers a path, for JSON or a data frame."""
        columns: dict[str, Array] = {}
        for field in fields(self):
            values = getattr(self, field.name)
            if field.name == "amplitude":
                columns |= {"amplitude_re": values.real, "amplitude_im": values.imag}
            else:
                columns[field.name] = values
        rows = zip(*(values.tolist() for values in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]


def crossings(family: Ints, cycles: Array) -> Array:
    """How often paths cross the water above, between and below the ends: paths x 3."""
    return np.asarray(RAY_FAMILIES[family] + 2 * cycles[:, None])


def headings(family: Ints, source_is_shallower: bool) -> tuple[Ints, Ints]:
    """At the source and at the receiver: 1 for a ray that is heading down, else -1."""
    shallow, deep = 1 - RAY_FAMILIES[family, 0], 1 - RAY_FAMILIES[family, 2]
    return (shallow, deep) if source_is_shallower else (-deep, -shallow)


def check_path_count(count: float, environment: Environment) -> None:
    """Refuse a search that has no practical end."""
    if count > MAX_PATHS:
        raise UserError(
            f"Over {MAX_PATHS:,} rays may join the source to the receiver, "
            f"{environment.range_m:g} m away in {environment.water_depth_m:g} m of water. "
            "Shorten the range, give the bottom more attenuation, or narrow the launch angles."
        )
