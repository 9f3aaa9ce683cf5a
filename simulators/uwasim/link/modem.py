"""A zero-padded OFDM modem's settings, and its map of subcarriers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from uwadata.arrays import Complexes, Ints
from uwasim.support.numerics import phasors
from uwasim.support.settings import Settings, Toml, override

BITS_PER_SYMBOL = {"bpsk": 1, "qpsk": 2, "16qam": 4}


@dataclass(frozen=True)
class Carriers:
    """What each subcarrier holds. Indices count from the carrier, so half of them are negative."""

    pilots: Ints  # evenly spaced and rising
    pilot_symbols: Complexes
    data: Ints
    nulls: Ints

    @property
    def pilot_spacing(self) -> int:
        return int(self.pilots[1] - self.pilots[0])

    @property
    def middle_pilot(self) -> int:
        """The subcarrier that is the CIR's zero frequency."""
        return int(self.pilots[len(self.pilots) // 2])


class Modem(Settings):
    """A packet is a chirp, a pause, the blocks with their guards, a pause and a second chirp.

    The baseband sample rate is the bandwidth. The defaults are those taken for SPACE08.
    """

    carrier_hz: float = Field(13_000.0, gt=0, le=1e6)
    bandwidth_hz: float = Field(9765.625, ge=10)
    subcarriers: int = Field(1024, ge=64, le=16_384)
    pilot_spacing: int = Field(4, ge=2, le=16)
    nulls: int = Field(96, ge=4)
    guard_s: float = Field(0.0246, ge=0, le=2)
    pause_s: float | None = Field(None, ge=0, le=10)  # by each chirp; None is a block's period
    blocks: int = Field(20, ge=1, le=200)
    constellation: Literal["bpsk", "qpsk", "16qam"] = "qpsk"
    lead_taps: int = Field(32, ge=0)
    equaliser_share: float = Field(0.5, gt=0, le=1)
    offset_search: float = Field(0.5, ge=0, le=4)  # subcarrier spacings, each way

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.bandwidth_hz >= 2 * self.carrier_hz:
            raise ValueError(
                f"A band of {self.bandwidth_hz:g} Hz about {self.carrier_hz:g} Hz reaches below "
                "0 Hz. Lower modem.bandwidth_hz or raise modem.carrier_hz."
            )
        if self.n_pilots * (self.pilot_spacing - 1) <= self.nulls:
            raise ValueError("Pilots and nulls leave no subcarrier for data. Lower modem.nulls.")
        if self.equaliser_taps <= self.lead_taps:
            raise ValueError(
                f"The equaliser's {self.equaliser_taps} taps end before the first arrival, at tap "
                f"{self.lead_taps}. Raise modem.equaliser_share or lower modem.lead_taps."
            )
        return self

    @property
    def n_pilots(self) -> int:
        return self.subcarriers // self.pilot_spacing

    @property
    def equaliser_taps(self) -> int:
        """How many of the CIR's taps the equaliser believes. The rest it takes for noise."""
        return max(1, round(self.equaliser_share * self.n_pilots))

    @property
    def bits_per_symbol(self) -> int:
        return BITS_PER_SYMBOL[self.constellation]

    @property
    def n_bits(self) -> int:
        return len(self.carriers.data) * self.bits_per_symbol

    @property
    def period_samples(self) -> int:
        """From the start of one block to the start of the next."""
        return self.subcarriers + round(self.guard_s * self.bandwidth_hz)

    @property
    def chirp_samples(self) -> int:
        return self.subcarriers // 4

    @property
    def block_starts(self) -> range:
        """The sample at which each block is sent, counting from the start of the first chirp."""
        pause = self.period_samples if self.pause_s is None else self.pause_s * self.bandwidth_hz
        first = self.chirp_samples + round(pause)
        return range(first, first + self.blocks * self.period_samples, self.period_samples)

    @property
    def chirp_starts(self) -> range:
        """The last block's guard counts towards the pause before the second chirp."""
        blocks = self.block_starts
        second = max(blocks.stop, blocks[-1] + self.subcarriers + blocks[0] - self.chirp_samples)
        return range(0, 2 * second, second)

    @property
    def packet_samples(self) -> int:
        return self.chirp_starts[1] + self.chirp_samples

    @property
    def bursts(self) -> Ints:
        """Where each chirp and block starts and stops, with axes (burst, end). The rest is zero."""
        chirps = np.add.outer(self.chirp_starts, [0, self.chirp_samples])
        return np.concatenate([chirps, np.add.outer(self.block_starts, [0, self.subcarriers])])

    @property
    def opening_taps(self) -> int:
        """How soon the window opens before the first arrival. A short guard cannot spare more."""
        return min(self.lead_taps, (self.period_samples - self.subcarriers) // 4)

    @property
    def window_samples(self) -> int:
        """What the receiver reads of a block: no more of the guard than the equaliser spans."""
        return min(self.period_samples, self.subcarriers + self.equaliser_taps)

    @property
    def period_s(self) -> float:
        return self.period_samples / self.bandwidth_hz

    @property
    def blocks_s(self) -> float:
        return self.blocks * self.period_s

    @property
    def first_block_s(self) -> float:
        return self.block_starts[0] / self.bandwidth_hz

    @property
    def packet_s(self) -> float:
        return self.packet_samples / self.bandwidth_hz

    @property
    def carriers(self) -> Carriers:
        return _carriers(self.subcarriers, self.pilot_spacing, self.nulls)

    @property
    def link_facts(self) -> dict[str, float]:
        """The Dataset columns that describe this modem's CIRs."""
        spacing_hz = self.bandwidth_hz / self.subcarriers
        return {
            "sample_rate_hz": self.n_pilots * self.pilot_spacing * spacing_hz,
            "carrier_hz": self.carrier_hz + self.carriers.middle_pilot * spacing_hz,
            "n_pilots": self.n_pilots,
            "equaliser_taps": self.equaliser_taps,
            "n_bits": self.n_bits,
            "bits_per_symbol": self.bits_per_symbol,
        }


class _ModemKeys(Settings):
    """A scenario's keys for the modem, and no others."""

    modem: Modem


def band_text(carrier_hz: float, bandwidth_hz: float) -> str:
    return f"{carrier_hz - bandwidth_hz / 2:.0f} to {carrier_hz + bandwidth_hz / 2:.0f} Hz"


def modem_with(values: Toml, settings: Mapping[str, object]) -> Modem:
    """The modem of these `values`, but for `settings` such as {"modem.blocks": 4}."""
    return _ModemKeys.build(override({"modem": values}, settings)).modem


@lru_cache(maxsize=16)
def _carriers(subcarriers: int, pilot_spacing: int, n_nulls: int) -> Carriers:
    """Pilots on a comb; a quarter of the nulls at each band edge and the rest spread evenly."""
    spanned = np.arange(subcarriers - subcarriers % pilot_spacing) - subcarriers // 2
    pilots = spanned[pilot_spacing // 2 :: pilot_spacing]  # none on the very edge of the band
    free = np.setdiff1d(spanned, pilots)
    n_edge = n_nulls // 4
    inner, n_inner = free[n_edge:-n_edge], n_nulls - 2 * n_edge
    data = np.delete(inner, ((np.arange(n_inner) + 0.5) * len(inner) / n_inner).astype(int))
    # Random phases keep the pilots' energy spread evenly over the block.
    quadrants = np.random.default_rng(0).integers(4, size=len(pilots))
    return Carriers(pilots, phasors((quadrants + 0.5) / 4), data, np.setdiff1d(free, data))
