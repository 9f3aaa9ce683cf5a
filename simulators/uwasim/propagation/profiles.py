"""A sound-speed profile from a user's cast."""

import numpy as np

from uwadata.casts import Cast, Columns, read_cast
from uwadata.errors import UserError
from uwadata.output import PathLike
from uwasim.propagation.environment import Profile
from uwasim.propagation.water import sound_speed_m_s

MAX_POINTS = 2_000  # finding eigenrays takes time in the square of this
MAX_SCATTER_M_S = 2.0


def read_profile(
    path: PathLike, columns: Columns | None = None, salinity_ppt: float | None = None
) -> Profile:
    """Read an instrument's cast, or a table of sound speed or of temperature and salinity.

    `columns` says where the quantities are if the file does not, as in
    `{"depth": 1, "sound_speed": 4}`. `salinity_ppt` serves a cast that measured none.
    """
    return profile_of(read_cast(path, columns, salinity_ppt))


def profile_of(cast: Cast) -> Profile:
    """Readings at one depth are averaged. So are neighbours, in a cast of over 2,000 depths."""
    if (speed_m_s := cast.speed_m_s) is None:
        speed_m_s = sound_speed_m_s(cast.temperature_c, cast.salinity_ppt, cast.depth_m)
    first = np.unique(cast.depth_m, return_index=True)[1]
    scatter_m_s = np.maximum.reduceat(speed_m_s, first) - np.minimum.reduceat(speed_m_s, first)
    if len(first) > MAX_POINTS:
        first = first[np.linspace(0, len(first), MAX_POINTS, endpoint=False, dtype=int)]
    elif scatter_m_s.max() > MAX_SCATTER_M_S:
        depth_m = cast.depth_m[first[scatter_m_s.argmax()]]
        raise UserError(
            f"The profile's speeds at {depth_m:g} m differ by {scatter_m_s.max():.1f} m/s. "
            "Keep one row for each depth; for a step, put its two sides a little apart."
        )
    counts = np.diff(first, append=len(speed_m_s))
    return Profile(
        *(np.add.reduceat(values, first) / counts for values in (cast.depth_m, speed_m_s))
    )
