"""What a user may state about CIRs, and a dataset that bears it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.fft

from uwabench.cirs.conversion import bandwidth_hz, blank_taps
from uwabench.cirs.soundings import chosen_modem, for_modem
from uwadata.arrays import Array, Complexes
from uwadata.columns import UNSTATED_SNR_DB, one_per_row
from uwadata.dataset import Dataset
from uwadata.errors import UserError, unknown_name
from uwadata.output import PathLike
from uwasim.link.modem import BITS_PER_SYMBOL, Modem

_ORDERS = ("fft", "rising", "no")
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
    snr_db: PerRow | None = None
    noise_power: PerRow | None = None
    spectrum: str | None = None
    modem: Modem | PathLike | None = None
    settings: Mapping[str, object] | None = None
    probe_level_db: float | None = None

    def __post_init__(self) -> None:
        if self.constellation not in (None, *BITS_PER_SYMBOL):
            raise unknown_name("constellation", str(self.constellation), BITS_PER_SYMBOL)
        if self.spectrum not in (None, *_ORDERS):
            raise unknown_name("order of a spectrum", str(self.spectrum), _ORDERS)
        if self.pilots and (self.equaliser_taps or 0) > self.pilots:
            raise UserError("The equaliser cannot use more taps than there are pilots.")
        if self.snr_db is not None and self.noise_power is not None:
            raise UserError("Give either --snr-db or --noise-power.")

    def applied_to(self, data: Dataset) -> Dataset:
        """`data` with these facts in its columns, and its rows as impulse responses."""
        if self.probe_level_db is not None or data.probe_duration_s is not None:
            return self._for_soundings(data)
        changes: dict[str, Any] = self._modem_facts(data) | self._link_facts()
        if self.spectrum in ("fft", "rising"):
            changes["cir"] = _impulse_responses(data, rising=self.spectrum == "rising")
        if self.snr_db is not None:
            changes["link_snr_db"] = _per_row(data, "--snr-db", self.snr_db)
        data = data.replace(**changes) if changes else data
        if self.noise_power is None:
            return data
        noise = _per_row(data, "--noise-power", self.noise_power)
        return data.replace(link_snr_db=_snr_db(data, noise))

    def _link_facts(self) -> dict[str, float]:
        facts = {
            "bandwidth_hz": self.bandwidth_hz,
            "carrier_hz": self.carrier_hz,
            "n_pilots": self.pilots,
            "equaliser_taps": self.equaliser_taps,
            "bits_per_symbol": BITS_PER_SYMBOL.get(self.constellation or ""),
        }
        return {name: value for name, value in facts.items() if value is not None}

    def _modem_facts(self, data: Dataset) -> dict[str, float]:
        if self.modem is None:
            if self.settings:
                raise UserError("--set changes a modem: name one with --modem SITE or FILE.toml.")
            return {}
        modem = chosen_modem(self.modem, self.settings or {})
        facts = modem.link_facts
        if data.carrier_hz is not None and self.carrier_hz is None:
            offset_hz = np.abs(data.carrier_hz - facts.pop("carrier_hz")).max(initial=0)
            if offset_hz > modem.bandwidth_hz / 32:
                raise UserError(
                    f"The modem's carrier, {modem.carrier_hz:g} Hz, lies {offset_hz:.0f} Hz from "
                    "that of these CIRs. Choose another modem, or set modem.carrier_hz."
                )
        facts["bandwidth_hz"] = facts.pop("sample_rate_hz")
        return facts

    def _for_soundings(self, data: Dataset) -> Dataset:
        if self.probe_level_db is None and (self.modem or self.settings):
            raise UserError("A modem needs --probe-level-db: the probe's power over the modem's.")
        noise = (self.snr_db, self.noise_power, self.spectrum)
        if self._link_facts() or self.raw or any(fact is not None for fact in noise):
            raise UserError(
                "--probe-level-db goes with CIRs from 'uwabench sound', which take no other "
                "options than --modem and --set."
            )
        if self.probe_level_db is None:
            return data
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


def _snr_db(data: Dataset, noise: Array) -> Array:
    """The SNR at which each of the receiver's taps has noise of this power."""
    if not (noise > 0).all():
        raise UserError("--noise-power must be above zero. It is a power, and not in decibels.")
    ratio = data.sample_rate_hz / bandwidth_hz(data)
    n_taps = data.n_taps if data.n_pilots is None else data.n_pilots * ratio
    energy = np.square(np.abs(data.cir), dtype=np.float64).sum(axis=1)
    return np.asarray(
        np.clip(10 * np.log10(energy / (n_taps * noise) + 1e-9), None, UNSTATED_SNR_DB)
    )


def _impulse_responses(data: Dataset, rising: bool) -> Complexes:
    cir = np.zeros_like(data.cir)
    for n_bins in np.unique(data.n_taps):
        response = data.cir[data.n_taps == n_bins, :n_bins]
        if not response.imag.any():
            raise UserError("This frequency response is real, so its phase is lost. It is needed.")
        taps = scipy.fft.ifft(scipy.fft.ifftshift(response, axes=1) if rising else response)
        cir[data.n_taps == n_bins, :n_bins] = taps * ~blank_taps(taps)
    return cir
