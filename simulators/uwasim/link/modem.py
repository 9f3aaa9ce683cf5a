"""An OFDM modem's settings: its waveform, its packet and its receiver."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from uwasim.link.carriers import Carriers, Pairs, even_map, mapped_carriers
from uwasim.link.constellations import BITS_PER_SYMBOL
from uwasim.link.layout import Layout
from uwasim.support.settings import Settings, Toml, override

MAX_UNEVEN_PILOTS = 4096  # their estimator is a square matrix
_SHORTEST_CHIRP = 16
_FEWEST_FOR_USUAL_NULLS = 256  # subcarriers; the nulls would take most of the data's place


class Modem(Settings):
    """The settings of an OFDM modem: its waveform, its packet and its receiver.

    A packet is a preamble, a pause, the blocks with their guards, a pause and a postamble. The
    defaults are those taken for SPACE08. The fields are the keys of a scenario's `[modem]` table.
    A modem cannot be changed, but `model_copy(update=...)` gives another one. Settings that do not
    fit together raise a ValueError, or a UserError if they are given to `Modem.build` as a dict.

    Parameters
    ----------
    carrier_hz, bandwidth_hz
        The middle and the width of the band. The bandwidth is also the baseband sample rate.
    subcarriers
        The number of subcarriers. A block lasts `subcarriers / bandwidth_hz` seconds.
    pilot_spacing
        One subcarrier in so many is a pilot.
    nulls
        The number of empty subcarriers. A quarter of them lie at each edge, and the rest are
        spread. With training blocks, or under 256 subcarriers, the default is 3 in 32.
    carrier_map
        In place of `pilot_spacing` and `nulls`, a number for each subcarrier from the lowest up:
        0 for a null, 1 for a pilot, 2 for data, and 3 for one that is not read.
    pilot_symbols
        The real and imaginary part of each pilot, with shape (pilots, 2). Data symbols have unit
        power. The default is a fixed sequence of QPSK symbols.
    training_interval
        If it is above 0, a training block of pilots alone comes before each run of so many data
        blocks, in place of the comb of pilots.
    guard, guard_s
        The kind of guard, "zeros" after each block or a "cyclic" prefix, and its length in seconds.
    blocks
        The number of data blocks in a packet. It must be a multiple of `training_interval`, and
        its default is rounded to one.
    constellation
        "bpsk", "qpsk" or "16qam", all Gray coded.
    code_rate
        The rate of the convolutional code, "1/2", "2/3" or "3/4". The default is no code.
    preamble
        In place of the chirp, the real and imaginary part of each baseband sample of the preamble,
        with shape (samples, 2).
    chirp_s, chirp_hz
        The linear chirp's length in seconds, and its first and last frequency. By default it
        lasts a quarter of a block and sweeps up the band.
    preambles, postambles
        How often that signal is sent before the blocks, and how often after them.
    preamble_interval_s
        The time from the start of one to the start of the next. The default is twice their length.
    pause_s, closing_pause_s
        The pauses before and after the blocks. By default the first is as long as a block with its
        guard, and the second is as long as the first.
    lead_taps
        The taps of the CIR that come before the first arrival. If the equaliser has fewer than 64
        taps, the default is a quarter of them.
    equaliser_share
        The part of the CIR's taps that the equaliser uses.
    offset_search
        How far to search each way for the residual frequency offset, in subcarrier spacings.
    estimator
        "least-squares", or "omp" for a sparse channel. A dataset holds the least-squares CIR with
        either.
    equaliser
        "one-tap", or "banded" against interference between subcarriers.
    banded_depth
        The neighbours on each side that the banded equaliser takes in. It has no effect on
        "one-tap".
    combiner
        "none", or "mrc" for maximum-ratio combining of all the hydrophones.

    Attributes
    ----------
    n_pilots
        The number of pilots, which is also the number of taps in a CIR.
    equaliser_taps
        How many of those taps the equaliser uses.
    n_rows
        The rows of a dataset that one packet gives on each hydrophone.
    n_bits
        The channel bits in one row.
    packet_s
        The length of a packet in seconds, with its preambles and pauses.

    Examples
    --------
    >>> modem = uwasim.Modem(carrier_hz=12_000, bandwidth_hz=4000, subcarriers=512)
    >>> modem.n_pilots, modem.n_bits
    (128, 576)
    >>> modem.model_copy(update={"constellation": "16qam"}).n_bits
    1152
    """

    carrier_hz: float = Field(13_000.0, gt=0, le=1e6)
    bandwidth_hz: float = Field(9765.625, ge=10)
    subcarriers: int = Field(1024, ge=8, le=16_384)
    pilot_spacing: int = Field(4, ge=2, le=16)
    nulls: int = Field(96, ge=0)
    carrier_map: tuple[Literal[0, 1, 2, 3], ...] | None = None  # in place of those two
    pilot_symbols: Pairs | None = None
    training_interval: int = Field(0, ge=0, le=200)  # data blocks after each training block
    guard: Literal["zeros", "cyclic"] = "zeros"
    guard_s: float = Field(0.0246, ge=0, le=2)
    blocks: int = Field(20, ge=1, le=200)  # of data
    constellation: Literal["bpsk", "qpsk", "16qam"] = "qpsk"
    code_rate: Literal["1/2", "2/3", "3/4"] | None = None

    preamble: Pairs | None = None  # at baseband, in place of the chirp
    chirp_s: float | None = Field(None, gt=0, le=10)  # None is a quarter of a block
    chirp_hz: tuple[float, float] | None = None  # from and to; None is up the band
    preambles: int = Field(1, ge=1, le=16)
    postambles: int = Field(1, ge=0, le=16)  # the same signal again, after the blocks
    preamble_interval_s: float | None = Field(None, gt=0, le=10)  # None is twice their length
    pause_s: float | None = Field(None, ge=0, le=10)  # before the blocks; None is their period
    closing_pause_s: float | None = Field(None, ge=0, le=10)  # after them; None is `pause_s`

    lead_taps: int = Field(32, ge=0)
    equaliser_share: float = Field(0.5, gt=0, le=1)
    offset_search: float = Field(0.5, ge=0, le=4)  # subcarrier spacings, each way
    estimator: Literal["least-squares", "omp"] = "least-squares"
    equaliser: Literal["one-tap", "banded"] = "one-tap"
    banded_depth: int = Field(1, ge=1, le=4)  # subcarriers on each side
    combiner: Literal["none", "mrc"] = "none"

    def model_post_init(self, context: object, /) -> None:
        """Unlike a validator, this does not run again for each scenario that holds the modem."""
        if self.bandwidth_hz >= 2 * self.carrier_hz:
            raise ValueError(
                f"A band of {self.bandwidth_hz:g} Hz about {self.carrier_hz:g} Hz reaches below "
                "0 Hz. Lower modem.bandwidth_hz or raise modem.carrier_hz."
            )
        has_own_share = self.training_interval or self.subcarriers < _FEWEST_FOR_USUAL_NULLS
        if "nulls" not in self.model_fields_set and has_own_share:
            self._default("nulls", self.subcarriers * 3 // 32)  # the usual share
        self._check_carriers()
        if "lead_taps" not in self.model_fields_set and self.equaliser_taps < 2 * self.lead_taps:
            self._default("lead_taps", self.equaliser_taps // 4)
        if self.equaliser_taps <= self.lead_taps:
            raise ValueError(
                f"The equaliser's {self.equaliser_taps} taps end before the first arrival, at tap "
                f"{self.lead_taps}. Raise modem.equaliser_share or lower modem.lead_taps."
            )
        if "blocks" not in self.model_fields_set:
            self._default("blocks", max(self.n_rows, 1) * self.blocks_a_row)
        self._check_packet()

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Return a modem with some settings changed, checked as a new one is.

        Parameters
        ----------
        update
            The fields to change, with their new values.
        deep
            It has no effect, as the copy is always built afresh.

        Returns
        -------
        Modem
            The new modem. A default that follows other settings, such as `nulls`, follows the new
            ones.

        Examples
        --------
        >>> uwasim.Modem().model_copy(update={"subcarriers": 128}).nulls
        12
        """
        return self.build({**self.model_dump(exclude_unset=True), **(update or {})})

    def _default(self, key: str, value: Any) -> None:
        """Another default, for a modem that the usual one does not fit."""
        vars(self)[key] = value

    def _check_carriers(self) -> None:
        if len(self._roles) != self.subcarriers:
            raise ValueError(
                f"modem.carrier_map has {len(self._roles)} values, but modem.subcarriers is "
                f"{self.subcarriers}. Give one for each subcarrier."
            )
        carriers, remedy = self.carriers, "Lower modem.nulls or modem.pilot_spacing."
        remedy = remedy if self.carrier_map is None else "Mend modem.carrier_map."
        if not len(carriers.data):
            raise ValueError(f"Pilots and nulls leave no subcarrier for data. {remedy}")
        if self.n_pilots < 2:
            raise ValueError(f"A CIR needs two pilots, or modem.training_interval. {remedy}")
        if len(carriers.pilot_symbols) != self.n_pilots or not carriers.pilot_symbols.all():
            raise ValueError(
                f"modem.pilot_symbols must hold {self.n_pilots} values, one for each pilot and "
                f"none of them zero. It has {np.count_nonzero(carriers.pilot_symbols)}."
            )
        if self.n_pilots > MAX_UNEVEN_PILOTS and not carriers.is_comb:
            raise ValueError(f"At most {MAX_UNEVEN_PILOTS} pilots may be spaced unevenly. {remedy}")
        outside = max(
            carriers.pilots[0] - carriers.data[0], carriers.data[-1] - carriers.pilots[-1]
        )
        if outside > 2 * carriers.pilot_spacing:
            raise ValueError(
                f"Data lie {outside} subcarriers beyond the last pilot, where the channel is "
                "unknown. Mark those as 3 in modem.carrier_map, or set modem.training_interval."
            )

    def _check_packet(self) -> None:
        if self.blocks % self.blocks_a_row:
            raise ValueError(
                f"modem.blocks is {self.blocks}, but must be a multiple of "
                f"modem.training_interval, which is {self.training_interval}."
            )
        if self.guard == "cyclic" and self.guard_s * self.bandwidth_hz > self.subcarriers:
            raise ValueError(
                "A cyclic prefix cannot be longer than its block. Lower modem.guard_s."
            )
        if self.preamble is not None and (self.chirp_s or self.chirp_hz):
            raise ValueError("Give modem.preamble or a chirp's settings, not both.")
        if self.preamble is not None and not np.any(self.preamble):
            raise ValueError("modem.preamble is silent in the modem's band.")
        middle, sweep = self.chirp_sweep
        if not (sweep and abs(middle) < 0.5):
            band = band_text(self.carrier_hz, self.bandwidth_hz)
            raise ValueError(f"modem.chirp_hz must be two frequencies that sweep through {band}.")
        if self.preamble_samples < _SHORTEST_CHIRP // 2:
            raise ValueError(
                f"The preamble must last at least {_SHORTEST_CHIRP / 2 / self.bandwidth_hz:.2g} s."
            )
        if (self.preamble_interval_s or np.inf) * self.bandwidth_hz < self.preamble_samples - 1:
            raise ValueError("modem.preamble_interval_s is shorter than the preamble itself.")

    @property
    def _roles(self) -> tuple[int, ...]:
        if self.carrier_map is not None:
            return self.carrier_map
        spacing = None if self.training_interval else self.pilot_spacing
        return even_map(self.subcarriers, spacing, self.nulls)

    @cached_property
    def carriers(self) -> Carriers:
        has_training = self.training_interval > 0
        return mapped_carriers(self._roles, self.pilot_symbols, has_training, self.equaliser_share)

    @property
    def n_pilots(self) -> int:
        return len(self.carriers.pilots)

    @property
    def equaliser_taps(self) -> int:
        return self.carriers.equaliser_taps

    @property
    def bits_per_symbol(self) -> int:
        return BITS_PER_SYMBOL[self.constellation]

    @property
    def blocks_a_row(self) -> int:
        """A dataset's row is one estimate of the channel, with the data that it equalises."""
        return self.training_interval or 1

    @property
    def n_rows(self) -> int:
        """In a packet, on each hydrophone."""
        return self.blocks // self.blocks_a_row

    @property
    def n_bits(self) -> int:
        """In a row."""
        return self.blocks_a_row * len(self.carriers.data) * self.bits_per_symbol

    @property
    def preamble_samples(self) -> int:
        if self.preamble is not None:
            return len(self.preamble)
        usual = max(self.subcarriers // 4, _SHORTEST_CHIRP)
        return usual if self.chirp_s is None else round(self.chirp_s * self.bandwidth_hz)

    @property
    def has_default_chirp(self) -> bool:
        return self.preamble is None and self.chirp_s is None and self.chirp_hz is None

    @property
    def chirp_sweep(self) -> tuple[float, float]:
        """Its middle and how far it rises, in bandwidths from the carrier."""
        if self.chirp_hz is None:
            return 0.0, 1.0
        start, stop = ((hz - self.carrier_hz) / self.bandwidth_hz for hz in self.chirp_hz)
        return (start + stop) / 2, stop - start

    @cached_property
    def layout(self) -> Layout:
        """As a simulation sends the packet, with every length rounded to whole samples."""
        return self._layout(round)

    @cached_property
    def exact_layout(self) -> Layout:
        """As a recording holds it."""
        return self._layout(float)

    def _layout(self, rounded: Callable[[float], float]) -> Layout:
        def samples(seconds: float | None, otherwise: float) -> float:
            return otherwise if seconds is None else rounded(seconds * self.bandwidth_hz)

        guard, length = samples(self.guard_s, 0), samples(self.chirp_s, self.preamble_samples)
        period, prefix = self.subcarriers + guard, guard * (self.guard == "cyclic")
        step = max(samples(self.preamble_interval_s, 2 * length), length)
        pause = samples(self.pause_s, period)
        first = (self.preambles - 1) * step + length + pause + prefix
        n_blocks = self.blocks + self.n_rows * (self.training_interval > 0)
        blocks = tuple(first + period * block for block in range(n_blocks))
        # The last block's zeros count towards the pause that follows it.
        closing = max(samples(self.closing_pause_s, pause), guard - prefix)
        after = [blocks[-1] + self.subcarriers + closing + step * n for n in range(self.postambles)]
        preambles = (*(step * n for n in range(self.preambles)), *after)
        return Layout(preambles, self.preamble_samples, blocks, self.subcarriers, prefix, period)

    @property
    def period_samples(self) -> int:
        return int(self.layout.period)

    @property
    def packet_samples(self) -> int:
        return int(self.layout.end)

    @property
    def opening_taps(self) -> int:
        """How soon the window opens before the first arrival. A short guard cannot spare more."""
        return min(self.lead_taps, (self.period_samples - self.subcarriers) // 4)

    @property
    def window_samples(self) -> int:
        """What the receiver reads of a block: of its zeros, no more than the equaliser spans."""
        if self.guard == "cyclic":
            return self.subcarriers
        return min(self.period_samples, self.subcarriers + self.equaliser_taps)

    @property
    def period_s(self) -> float:
        return self.period_samples / self.bandwidth_hz

    @property
    def blocks_s(self) -> float:
        return len(self.layout.blocks) * self.period_s

    @property
    def first_block_s(self) -> float:
        return self.layout.blocks[0] / self.bandwidth_hz

    @property
    def packet_s(self) -> float:
        return self.packet_samples / self.bandwidth_hz

    @property
    def link_facts(self) -> dict[str, float]:
        """The Dataset columns that describe this modem's CIRs and any unusual receiver."""
        spacing_hz = self.bandwidth_hz / self.subcarriers
        unusual = {
            "estimate_age_s": (self.training_interval > 0)
            * (self.training_interval + 1)
            * (self.period_s / 2),
            "sparse_estimator": int(self.estimator == "omp"),
            "banded_depth": self.banded_depth * (self.equaliser == "banded"),
            "code_rate": float(Fraction(self.code_rate or 0)),
        }
        return {
            "sample_rate_hz": self.carriers.span * spacing_hz,
            "carrier_hz": self.carrier_hz + self.carriers.middle_pilot * spacing_hz,
            "n_pilots": self.n_pilots,
            "equaliser_taps": self.equaliser_taps,
            "n_bits": self.n_bits,
            "bits_per_symbol": self.bits_per_symbol,
            **{name: value for name, value in unusual.items() if value},
        }


class _ModemKeys(Settings):
    """A scenario's keys for the modem, and no others."""

    modem: Modem


def band_text(carrier_hz: float, bandwidth_hz: float) -> str:
    return f"{carrier_hz - bandwidth_hz / 2:.0f} to {carrier_hz + bandwidth_hz / 2:.0f} Hz"


def modem_with(values: Toml, settings: Mapping[str, object]) -> Modem:
    """The modem of these `values`, but for `settings` such as {"modem.blocks": 4}."""
    return _ModemKeys.build(override({"modem": values}, settings)).modem
