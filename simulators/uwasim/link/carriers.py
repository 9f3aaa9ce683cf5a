"""The map of subcarriers: which are pilots, which carry data, and which stay empty."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache

import numpy as np

from uwadata.arrays import Complexes, Ints
from uwasim.support.numerics import phasors

Pairs = tuple[tuple[float, float], ...]  # complex numbers, as settings hold them


class Role(IntEnum):
    """The numbers in a carrier map."""

    NULL = 0
    PILOT = 1
    DATA = 2
    OTHER = 3  # may hold anything, and is not read


@dataclass(frozen=True, eq=False)
class Carriers:
    """What each subcarrier holds. Indices rise and count from the carrier, so half are negative.

    The channel is estimated on `pilots`. With training blocks, those are all the subcarriers in
    use, and the pilots of a data block are only for `tracking` its phase.
    """

    pilots: Ints
    pilot_symbols: Complexes
    data: Ints
    nulls: Ints
    tracking: Ints
    equaliser_share: float

    @cached_property
    def equaliser_taps(self) -> int:
        """How many of the CIR's taps the equaliser believes. The rest it takes for noise."""
        return max(1, round(self.equaliser_share * len(self.pilots)))

    @cached_property
    def is_comb(self) -> bool:
        return not np.diff(self.pilots, 2).any()

    @cached_property
    def pilot_spacing(self) -> float:
        """The mean, if they are uneven."""
        return float(np.ptp(self.pilots) / (len(self.pilots) - 1))

    @cached_property
    def span(self) -> int:
        """How many subcarriers wide the CIR's band is."""
        return round(len(self.pilots) * self.pilot_spacing)

    @cached_property
    def middle_pilot(self) -> int:
        """The subcarrier that is the CIR's zero frequency."""
        return int(self.pilots[0]) + round(len(self.pilots) // 2 * self.pilot_spacing)

    @cached_property
    def block_energy(self) -> float:
        """That of a data block, whose data symbols have unit power."""
        in_block = self.symbols_on(np.setdiff1d(self.pilots, self.data))
        return len(self.data) + round(float(np.sum(abs(in_block) ** 2)), 2)

    def symbols_on(self, pilots: Ints) -> Complexes:
        return np.asarray(self.pilot_symbols[np.searchsorted(self.pilots, pilots)])


@lru_cache(maxsize=16)
def even_map(subcarriers: int, pilot_spacing: int | None, n_nulls: int) -> tuple[int, ...]:
    """Pilots on a comb, if any; a quarter of the nulls at each edge and the rest spread evenly."""
    roles = np.full(subcarriers, Role.DATA)
    if pilot_spacing:
        spanned = subcarriers - subcarriers % pilot_spacing
        roles[pilot_spacing // 2 : spanned : pilot_spacing] = Role.PILOT  # none on the very edge
        roles[spanned:] = Role.OTHER
    free, n_edge = np.flatnonzero(roles == Role.DATA), n_nulls // 4
    inner, n_inner = free[n_edge : len(free) - n_edge], n_nulls - 2 * n_edge
    roles[free] = Role.NULL
    if n_nulls < len(free):
        spread = (np.arange(n_inner) + 0.5) * len(inner) / max(n_inner, 1)
        roles[np.delete(inner, spread.astype(int))] = Role.DATA
    return tuple(roles.tolist())


@lru_cache(maxsize=16)
def mapped_carriers(
    roles: tuple[int, ...], symbols: Pairs | None, has_training: bool, equaliser_share: float
) -> Carriers:
    """`roles` run from the lowest subcarrier up, as do the `symbols`, one for each pilot."""
    index, role = np.arange(len(roles)) - len(roles) // 2, np.array(roles)
    nulls, comb, data = (index[role == each] for each in (Role.NULL, Role.PILOT, Role.DATA))
    pilots, tracking = (np.union1d(comb, data), comb) if has_training else (comb, comb[:0])
    if symbols is None:  # random phases keep the pilots' energy spread evenly over the block
        sent = phasors((np.random.default_rng(0).integers(4, size=len(pilots)) + 0.5) / 4)
    else:
        sent = as_complex(symbols)
    return Carriers(pilots, sent, data, nulls, tracking, equaliser_share)


def as_complex(pairs: Pairs) -> Complexes:
    return np.array(pairs, np.float32).reshape(-1, 2).view(np.complex64)[:, 0]
