"""Bellhop's arrivals file, which may come from any channel: a sloping bottom, say."""

import re

import numpy as np

from uwadata.arrays import Floats
from uwadata.errors import UserError
from uwadata.output import PathLike
from uwasim.propagation.bellhop.files import BELLHOP_POSITIONS, choose_one, text_of
from uwasim.propagation.eigenrays import Eigenrays

MAX_BYTES = 500_000_000
# A row: magnitude, phase (degrees), delay (s), the delay's imaginary part, which is absorption,
# launch angle, arrival angle, surface bounces, bottom bounces.
ROW_LOW = np.array([0, -1e9, 0, -1e4, -180, -180, 0, 0])
ROW_HIGH = np.array([1e6, 1e9, 1e5, 1e4, 180, 180, 1e6, 1e6])
_MOST_BEAMS_APART = 5
_REMAKE = "Have Bellhop write it again, with run type 'A' and a rectilinear grid of receivers."


class _Numbers:
    """A file's numbers in order. Compilers differ in where they break the lines."""

    def __init__(self, text: str) -> None:
        try:
            self.left: Floats = np.fromstring(text, sep=" ")
        except ValueError:
            raise UserError(f"It holds text that is not a number. {_REMAKE}") from None

    def take(self, count: int) -> Floats:
        if count > len(self.left):
            raise UserError(f"It is cut short. {_REMAKE}")
        taken, self.left = self.left[:count], self.left[count:]
        return taken

    def count(self, least: int = 0) -> int:
        (count,) = self.take(1)
        if not (count >= least and count.is_integer()):
            raise UserError(f"It has {count:g} where a count belongs. {_REMAKE}")
        return int(count)


def read_arrivals(
    path: PathLike,
    *,
    source_depth_m: float | None = None,
    receiver_depth_m: float | None = None,
    range_m: float | None = None,
) -> Eigenrays:
    """Read the eigenrays in a text .arr file, from any two-dimensional run of Bellhop.

    Parameters
    ----------
    path
        The .arr file.
    source_depth_m, receiver_depth_m, range_m
        Positions in metres, which choose among the file's. Each is needed if the file has several.

    Returns
    -------
    Eigenrays
        The rays, without absorption in the water. Where Bellhop shared one ray among neighbouring
        beams, their rows are merged. The grazing angles are NaN.

    Examples
    --------
    >>> rays = uwasim.read_arrivals("slope.arr", range_m=2000)  # doctest: +SKIP
    >>> rays.delay_s, rays.level_db  # doctest: +SKIP
    """
    with text_of(path, MAX_BYTES, "Use Bellhop's run type 'A', not the binary 'a'.") as text:
        tag = re.match(r"""\s*['"]?([23])D['"]?""", text)
        if tag and tag[1] == "3":
            raise UserError("It is from a 3-D run, which is not supported. Use 2-D Bellhop.")
        numbers = _Numbers(text[tag.end() :] if tag else text)
        (frequency_hz,) = numbers.take(1)
        if tag:
            listed = [numbers.take(numbers.count(1)) for _ in BELLHOP_POSITIONS]
        else:  # older releases give the three counts first
            listed = [
                numbers.take(count) for count in [numbers.count(1) for _ in BELLHOP_POSITIONS]
            ]
        wanted = (source_depth_m, receiver_depth_m, range_m)
        chosen = tuple(map(_index, BELLHOP_POSITIONS, listed, wanted))
        for source in range(len(listed[0])):
            numbers.count()  # the most arrivals at any receiver
            for receiver in range(len(listed[1]) * len(listed[2])):
                block = numbers.take(numbers.count() * len(ROW_LOW))
                if (source, *divmod(receiver, len(listed[2]))) == chosen:
                    rows = block.reshape(-1, len(ROW_LOW))
        if numbers.left.size:
            raise UserError(f"It has more rows than it announces. {_REMAKE}")
        if not (1 <= frequency_hz < 1e9 and ((rows >= ROW_LOW) & (rows <= ROW_HIGH)).all()):
            raise UserError(f"It has an impossible frequency, level, delay or angle. {_REMAKE}")
        return _merge_beams(rows[rows[:, 0] > 0], frequency_hz)


def _index(key: str, listed_m: Floats, wanted_m: float | None) -> int:
    if wanted_m is None and len(listed_m) == 1:
        return 0
    # The tolerance takes in a position as `choose_one` shows it, to six figures.
    if wanted_m is not None and np.isclose(listed_m, wanted_m, rtol=1e-5, atol=1e-4).any():
        return int(np.nanargmin(np.abs(listed_m - wanted_m)))
    raise choose_one(key, listed_m)


def _merge_beams(rows: Floats, frequency_hz: float) -> Eigenrays:
    """One path for each eigenray, which Bellhop shares out among the beams on either side of it.

    Left apart, the shares would be scattered independently by the simulator, and lose power.
    """
    kinds = np.column_stack([rows[:, 6:], rows[:, 5] > 0])
    order = np.lexsort((rows[:, 4], *kinds.T))
    magnitude, phase_deg, delay_s, _, launch_deg, arrival_deg, surface, bottom = rows[order].T
    phasor = np.exp(1j * np.radians(phase_deg))
    # Over a slope, distinct rays may be as alike as two shares, but they are more beams apart.
    gaps_deg = np.diff(np.unique(launch_deg))
    widest_deg = min(2, _MOST_BEAMS_APART * gaps_deg.min(initial=2))
    starts = np.ones(len(rows), bool)
    starts[1:] = (
        np.diff(kinds[order], axis=0).any(1)
        | (np.diff(launch_deg) > widest_deg)
        | (np.abs(np.diff(delay_s)) > 1 / frequency_hz)
        | (np.abs(np.diff(phasor)) > 1)  # 60 degrees, which sets a caustic's 90 apart
    )
    first = np.flatnonzero(starts)
    total = np.add.reduceat(magnitude, first)
    delay_s, launch_deg, arrival_deg, phasor = (
        np.add.reduceat(magnitude * values, first) / total
        for values in (delay_s, launch_deg, arrival_deg, phasor)
    )
    amplitude = total * np.exp(1j * np.angle(phasor))
    bounces = surface[first].astype(int), bottom[first].astype(int)
    return Eigenrays(delay_s, amplitude, *bounces, launch_deg, arrival_deg)[delay_s.argsort()]
