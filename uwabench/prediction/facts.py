"""What a user may state about CIRs, and a dataset that bears it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.fft

from uwabench.cirs.conversion import blank_taps
from uwabench.cirs.spectra import UNUSED_EDGE
from uwadata.arrays import Array, Complexes
from uwadata.columns import NO_NOISE_LACKING, USUAL_RECEIVER, one_per_row
from uwadata.dataset import Dataset
from uwadata.errors import UserError, unknown_name
from uwadata.output import PathLike
from uwasim.link.constellations import BITS_PER_SYMBOL

# Modems are imported only where one is named, to keep predict small.
if TYPE_CHECKING:
    from uwasim.link.modem import Modem

_CLEAREST_DB = 200  # it stands for an infinite ratio
_ORDERS = ("fft", "rising", "no")
# For each kind of row, the facts that describe its noise.
NOISE_OPTIONS = (
    {"raw"},
    {"noise_power"},
    {"noise_power", "snr_db"},
    {"averaged", "snr_db"},
    {"modelled", "snr_db", "sir_db"},
)
PerRow = float | str | Array  # one value, the name of a column or condition, or a value a row


@dataclass(frozen=True)
class Facts:
    """Each is an option of `uwabench predict`, and takes the place of what the data state."""

    bandwidth_hz: float | None = None
    carrier_hz: float | None = None
    pilots: int | None = None
    equaliser_taps: int | None = None
    constellation: str | None = None
    raw: bool = False
    modelled: bool = False
    averaged: int | None = None
    snr_db: PerRow | None = None
    sir_db: PerRow | None = None
    noise_power: PerRow | None = None
    spectrum: str | None = None
    modem: "Modem | PathLike | None" = None
    settings: Mapping[str, object] | None = None
    probe_level_db: float | None = None

    def __post_init__(self) -> None:
        if self.constellation not in (None, *BITS_PER_SYMBOL):
            raise unknown_name("constellation", str(self.constellation), BITS_PER_SYMBOL)
        if self.spectrum not in (None, *_ORDERS):
            raise unknown_name("order of a spectrum", str(self.spectrum), _ORDERS)
        if self.pilots and (self.equaliser_taps or 0) > self.pilots:
            raise UserError("The equaliser cannot use more taps than there are pilots.")
        if self.averaged is not None and self.averaged < 2:
            raise UserError("--averaged takes 2 blocks or more. One block's estimate is --raw.")
        if not any(self.noise_options <= options for options in NOISE_OPTIONS):
            raise UserError(
                "Give only one of --raw, --noise-power, --averaged and --modelled. --snr-db does "
                "not go with --raw, and --sir-db goes with --modelled alone."
            )

    @property
    def noise_options(self) -> set[str]:
        given = {name: getattr(self, name) for name in set.union(*NOISE_OPTIONS)}
        return {name for name, value in given.items() if value is not None and value is not False}

    def modem_of(self, data: Dataset) -> "Modem | None":
        """The modem that these facts speak of, if any."""
        if self.modem is None and self.probe_level_db is None:
            return None
        from uwabench.cirs.soundings import chosen_modem

        return chosen_modem(data, self.modem, self.settings)

    def applied_to(self, data: Dataset) -> Dataset:
        """`data` with these facts in its columns, and its rows as impulse responses."""
        if self.probe_level_db is not None or data.probe_duration_s is not None:
            return self._for_soundings(data)
        changes: dict[str, Any] = self._modem_facts(data)
        n_bits, depth = (changes.get(n, getattr(data, n)) for n in ("n_bits", "bits_per_symbol"))
        if self.constellation and n_bits is not None and depth is not None:
            changes["n_bits"] = n_bits // depth * BITS_PER_SYMBOL[self.constellation]
        changes |= self._link_facts()
        if self.spectrum in ("fft", "rising"):
            changes["cir"] = _impulse_responses(data, rising=self.spectrum == "rising")
        if self.noise_options:
            changes |= dict.fromkeys(NO_NOISE_LACKING) | self._noise_facts(data)
        return data.replace(**changes) if changes else data

    def _noise_facts(self, data: Dataset) -> dict[str, Array]:
        facts = {}
        if self.snr_db is not None:
            snr_db = np.minimum(_per_row(data, "--snr-db", self.snr_db), _CLEAREST_DB)
            if n := self.averaged:  # one part in n of the noise is still in the rows
                snr_db = 10 * np.log10((n * 10 ** (snr_db / 10) + 1) / (n - 1))
            facts["link_snr_db"] = snr_db
        if self.sir_db is not None:
            facts["link_sir_db"] = np.minimum(_per_row(data, "--sir-db", self.sir_db), _CLEAREST_DB)
        if self.noise_power is not None:
            facts["erased_noise_power"] = _per_row(data, "--noise-power", self.noise_power)
            if not (facts["erased_noise_power"] > 0).all():
                raise UserError("--noise-power must be above zero: a power, and not in decibels.")
        return facts

    def _link_facts(self) -> dict[str, float]:
        facts = {
            "bandwidth_hz": self.bandwidth_hz,
            "carrier_hz": self.carrier_hz,
            "n_pilots": self.pilots,
            "equaliser_taps": self.equaliser_taps,
            "bits_per_symbol": BITS_PER_SYMBOL.get(self.constellation or ""),
        }
        return {name: value for name, value in facts.items() if value is not None}

    def _modem_facts(self, data: Dataset) -> dict[str, float | None]:
        if (modem := self.modem_of(data)) is None:
            if self.settings:
                raise UserError("--set changes a modem: name one with --modem SITE or FILE.toml.")
            return {}
        facts = modem.link_facts
        if modem.combiner == "mrc":
            facts["n_combined"] = len(np.unique(data.columns.get("hydrophone", [0])))
        if data.carrier_hz is not None and self.carrier_hz is None:
            offset_hz = np.abs(data.carrier_hz - facts.pop("carrier_hz")).max(initial=0)
            if offset_hz > UNUSED_EDGE * modem.bandwidth_hz:
                raise UserError(
                    f"The modem's carrier, {modem.carrier_hz:g} Hz, lies {offset_hz:.0f} Hz from "
                    "that of these CIRs. Choose another modem, or set modem.carrier_hz."
                )
        facts["bandwidth_hz"] = facts.pop("sample_rate_hz")
        return {**dict.fromkeys(USUAL_RECEIVER.keys() & data.columns.keys()), **facts}

    def _for_soundings(self, data: Dataset) -> Dataset:
        if self.probe_level_db is None and (self.modem or self.settings):
            raise UserError("A modem needs --probe-level-db: the probe's power over the modem's.")
        if self._link_facts() or self.noise_options or self.spectrum:
            raise UserError(
                "--probe-level-db goes with CIRs from 'uwabench sound', which take no other "
                "options than --modem and --set."
            )
        if self.probe_level_db is None:
            return data
        from uwabench.cirs.soundings import for_modem

        level_db = self.probe_level_db
        return for_modem(data, self.modem, probe_level_db=level_db, settings=self.settings)


def _per_row(data: Dataset, option: str, given: PerRow) -> Array:
    if not isinstance(given, str):
        return one_per_row(option, given, len(data))
    known = {**data.columns, **data.conditions}
    if given not in known:
        raise UserError(
            f"{unknown_name(f'column or condition for {option}', given, known)} "
            f"To read another variable of the file, import it with --condition {given}."
        )
    return known[given]


def _impulse_responses(data: Dataset, rising: bool) -> Complexes:
    cir = np.zeros_like(data.cir)
    for n_bins in np.unique(data.n_taps):
        response = data.cir[data.n_taps == n_bins, :n_bins]
        if not response.imag.any():
            raise UserError("This frequency response is real, so its phase is lost. It is needed.")
        taps = scipy.fft.ifft(scipy.fft.ifftshift(response, axes=1) if rising else response)
        cir[data.n_taps == n_bins, :n_bins] = taps * ~blank_taps(taps)
    return cir
