"""Asking for the facts that a prediction needs, and refusing CIRs that cannot give one.

What the CIRs look like may contradict a fact or sharpen a question. It never stands in for a fact.
"""

import logging
import textwrap
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uwabench.cirs.conversion import (
    BLANK,
    Batch,
    band_centre,
    bandwidth_hz,
    cut_to,
    in_band,
    own_noise,
    stated_snr_db,
)
from uwabench.cirs.spectra import TINY, abs_squared, at_pilots
from uwabench.cirs.taps import by_batches, first_arrivals, measured_span, tap_power
from uwabench.prediction.facts import Facts
from uwadata.arrays import Array, Complexes, Floats, Ints
from uwadata.columns import UNSTATED_SNR_DB
from uwadata.dataset import Dataset
from uwadata.errors import UserError

_MOST_ROWS = 512
_WIDTH = 92
_NOTABLE = 0.1  # of the rows, or of the band
_EMPTY = 1e-3  # of the mean power in the band
_HIGHEST_SNR = 1e6  # no receiver at sea sees its pilots more clearly
_FEWEST_QUIET_TAPS = 32
_ENOUGH = 3 / 4  # of the receiver's taps
_END = slice(-20, -4)
_STILL_ARRIVING = 1.35  # times the noise

_OPTIONS = {
    "spectrum": "--spectrum ORDER: fft for frequency responses that start at the carrier, rising "
    "for those that start at the bottom of the band, or no for CIRs.",
    "bandwidth_hz": "--bandwidth-hz HZ: the band that the modem fills, centred on 0 Hz in the CIR. "
    "It is the sample rate unless the CIRs are oversampled.",
    "pilots": "--pilots N: the pilots in a block, and so the taps that the receiver estimates, "
    "however many of them were kept.",
    "equaliser_taps": "--equaliser-taps N: how many of those taps the equaliser uses.",
    "constellation": "--constellation NAME: bpsk, qpsk or 16qam.",
    "raw": "--raw: each row is the receiver's estimate from one block, noise and all. For rows "
    "that were averaged, denoised or modelled, give --snr-db or --noise-power instead.",
    "snr_db": "--snr-db DB: the signal over all the noise and interference on a subcarrier. Or "
    "--noise-power POWER: the mean |h|^2 of the noise in a tap of one block's estimate. Each "
    "takes a number or the name of a condition.",
}
_OTHER_OPTIONS = """\
--modem SITE or FILE.toml gives the band, pilots, equaliser and constellation at once.
Rows that are frequency responses also need --spectrum."""
# Model files hold these words.
_ODDITIES = {
    "spectrum": "the shape of a frequency response",
    "bandwidth_hz": "oversampling",
    "snr_db": "no noise",
}

_log = logging.getLogger(__name__)


class MissingFacts(UserError):
    """Facts are missing. `example` has a value for each of them, under its name in `Facts`."""

    def __init__(self, asking: str, example: dict[str, object]) -> None:
        super().__init__(asking, example)
        self.asking, self.example = asking, example

    @property
    def options(self) -> list[str]:
        """The example as the command's arguments."""
        pairs = [(f"--{name.replace('_', '-')}", value) for name, value in self.example.items()]
        return [str(word) for pair in pairs for word in pair if word is not True]

    def __str__(self) -> str:
        keywords = ", ".join(f"{name}={value!r}" for name, value in self.example.items())
        return f"{self.asking}\n  predict(data, {keywords})"


class _Look(NamedTuple):
    """A sample of the rows, at the rate of the bandwidth."""

    data: Dataset
    batches: list[Batch]

    def each(self, measure: Callable[[Complexes], Array]) -> Array:
        return np.concatenate([measure(batch.cir) for batch in self.batches])


def states_link(data: Dataset) -> bool:
    """Data that state these facts, and no SNR, say that they are that receiver's raw estimates."""
    knows_bits = data.bits_per_symbol is not None or data.n_bits is not None
    return data.n_pilots is not None and data.equaliser_taps is not None and knows_bits


def check_answerable(stored: Dataset, facts: Facts, data: Dataset) -> None:
    """Ask at once for all that is missing from `data`, which is `stored` with `facts`."""
    if (look := _look_at(data)) is None:
        return
    _refuse_real(data)
    if data.probe_duration_s is not None:
        return
    doubts = _doubts(look, facts)
    missing = _missing(stored, facts, data)
    if missing or doubts:
        raise _question(look, missing, doubts)
    _refuse_cut_off(look)
    if data.bits_per_symbol is None:
        _log.warning("The constellation is not stated, and is taken for QPSK. See --constellation.")


def oddities(data: Dataset) -> list[str]:
    """The ways in which these rows are plainly not raw CIRs, for a model that learnt their form."""
    if (look := _look_at(data)) is None:
        return []
    if _real_rows(data).any():
        return ["real values"]
    if data.probe_duration_s is not None:
        return []
    return [_ODDITIES[name] for name in sorted(_doubts(look, Facts()))]


def _look_at(data: Dataset) -> _Look | None:
    heard = np.flatnonzero(data.cir.any(axis=1))
    if not len(heard):
        return None
    sample = data[heard[:: -(-len(heard) // _MOST_ROWS)]]
    return _Look(data, list(in_band(sample, np.ones(len(sample), bool))))


def _real_rows(data: Dataset) -> Array:
    is_passband = (band_centre(data) > 0) & (data.cir.real < 0).any(axis=1)
    return np.asarray(~data.cir.imag.any(axis=1) & data.cir.real.any(axis=1) & ~is_passband)


def _refuse_real(data: Dataset) -> None:
    real = data.cir.real[_real_rows(data)]
    if not len(real):
        return
    passband = " If they are at passband, give --carrier-hz and --bandwidth-hz."
    raise UserError(
        f"{len(real):,} of the {len(data):,} CIRs are real, as magnitudes and powers are, so their "
        "phase is lost. The phases of the arrivals decide which subcarriers fade, and so the BER. "
        f"Give the complex CIRs.{passband * bool((real < 0).any())}"
    )


def _missing(stored: Dataset, facts: Facts, data: Dataset) -> list[str]:
    if states_link(stored) and np.array_equal(stored.columns["n_pilots"], data.columns["n_pilots"]):
        return []
    known = {
        "bandwidth_hz": data.bandwidth_hz,
        "pilots": data.n_pilots,
        "equaliser_taps": data.equaliser_taps,
        "constellation": data.bits_per_symbol,
        "raw": facts.raw or data.link_snr_db,
    }
    return [name for name, value in known.items() if value is None]


def _doubts(look: _Look, facts: Facts) -> dict[str, str]:
    """For each fact that the rows contradict, how they do."""
    data, doubts = look.data, {}
    if data.provenance.recipe is None:  # a simulation may be extreme, but it is what it says
        spikier = look.each(lambda cir: _spikiness(at_pilots(cir)) / _spikiness(cir))
        if facts.spectrum is None and np.median(spikier) > 3:
            return {"spectrum": "They look like frequency responses."}
        if np.median(look.each(_has_no_noise)):
            doubts["snr_db"] = "They have no noise floor."
        if _filled_share(look) < 1 - _NOTABLE:
            doubts["bandwidth_hz"] = "Part of their band is empty, as when CIRs are oversampled."
    if data.bandwidth_hz is None and any(b.cir.shape[1] > b.n_pilots for b in look.batches):
        doubts.setdefault("bandwidth_hz", "They have more taps than the link has pilots.")
    if np.mean(by_batches(_blank_share, data) > 1 / 4) > _NOTABLE:
        doubts["snr_db"] = "They have zeros where noise should be, as after denoising."
    elif (data.cir[1:] == data.cir[:-1]).all(axis=1).sum() > max(len(data) / 3, 2):
        doubts["snr_db"] = "Neighbouring rows are identical, as after averaging."
    if (stated_snr_db(data) < UNSTATED_SNR_DB).any():
        doubts.pop("snr_db", None)
    return doubts


def _blank_share(cir: Complexes, n_taps: Ints) -> Floats:
    """Of the taps that are not padding. A silent row says nothing of its form."""
    measured = tap_power(cir, n_taps)
    filled = (measured > BLANK).sum(axis=1)
    return np.where(filled, 1 - filled / measured_span(measured, n_taps)[1][:, 0], 0)


def _spikiness(values: Complexes) -> Floats:
    """About 2 for noise, and high where a few values hold most of the energy."""
    return np.asarray(
        np.mean(abs_squared(values) ** 2, axis=1) / (abs_squared(values).mean(axis=1) ** 2 + TINY)
        + TINY
    )


def _has_no_noise(cir: Complexes) -> Array:
    return np.asarray(abs_squared(cir).mean(axis=1) > _HIGHEST_SNR * own_noise(cir).level)


def _filled_share(look: _Look) -> float:
    """The share of the band in which the rows hold anything."""

    def spectra(cir: Complexes) -> Floats:
        response = abs_squared(at_pilots(cir))
        bins = np.arange(256) * cir.shape[1] // 256
        return np.asarray(response[:, bins] / (response.mean(axis=1, keepdims=True) + TINY))

    return float(np.mean(look.each(spectra).mean(axis=0) > _EMPTY))


def _question(look: _Look, missing: list[str], doubts: dict[str, str]) -> MissingFacts:
    asked = {*missing, *doubts} - ({"raw"} if "snr_db" in doubts else set())
    opening = "The BER depends on how these CIRs were measured, and the data leave that open."
    lines = textwrap.wrap(" ".join([opening, *doubts.values(), "Give:"]), _WIDTH)
    for name in filter(asked.__contains__, _OPTIONS):
        lines += textwrap.wrap(
            _OPTIONS[name],
            _WIDTH,
            initial_indent="  ",
            subsequent_indent=" " * 6,
            break_on_hyphens=False,
        )
    lines += [_OTHER_OPTIONS] * ("pilots" in asked)
    lines.append("An example, whose values you must replace with your own:")
    example = _example(look, is_oversampled="bandwidth_hz" in doubts)
    return MissingFacts(
        "\n".join(lines), {name: example[name] for name in example if name in asked}
    )


def _example(look: _Look, is_oversampled: bool) -> dict[str, object]:
    """A value for every fact, such that none contradicts the rows."""
    data = look.data
    band_hz = float(bandwidth_hz(data).min())
    if is_oversampled:
        band_hz /= round(1 / _filled_share(look), 1)
    n_taps = round(float(np.median(data.n_taps * band_hz / data.sample_rate_hz)))
    pilots = max(n_taps, 2) if data.n_pilots is None else int(data.n_pilots[0])
    return {
        "spectrum": "fft",
        "bandwidth_hz": round(band_hz, 3),
        "pilots": pilots,
        "equaliser_taps": pilots // 2,
        "constellation": "qpsk",
        "raw": True,
        "snr_db": 10,
    }


def _refuse_cut_off(look: _Look) -> None:
    """Refuse rows that are shorter than the receiver's and end too soon, or longer and too full."""
    snr_db = float(np.median(stated_snr_db(look.data)))
    causes = [cause for batch in look.batches for cause in _cut_off(batch, snr_db)]
    for cause in filter(None, dict.fromkeys(causes)):
        if causes.count(cause) > len(causes) / 2:
            raise UserError(cause)


def _cut_off(batch: Batch, snr_db: float) -> list[str]:
    """For each row, the reason why it cannot be answered, or an empty string."""
    cir, n_pilots, n_taps = batch.cir, batch.n_pilots, batch.cir.shape[1]
    if _ENOUGH * n_pilots <= n_taps <= n_pilots:
        return [""] * len(cir)
    own, energy = own_noise(cir), abs_squared(cir).sum(axis=1)
    stated = energy / n_pilots / 10 ** np.float64(snr_db / 10)
    if n_taps > n_pilots:
        lost = (
            energy
            - abs_squared(cut_to(cir, n_pilots)).sum(axis=1)
            - own.level * (n_taps - n_pilots)
        )
        too_long = lost > np.maximum(own.level, stated) * max(n_pilots, n_taps - n_pilots) / 2
        cause = (
            f"The arrivals last longer than the {n_pilots} taps that the pilots can estimate, and "
            "the models cannot judge such a link. Check --pilots and --bandwidth-hz."
        )
        return [cause * bad for bad in too_long.tolist()]
    is_raw = snr_db >= UNSTATED_SNR_DB
    # A modelled CIR has no noise before its first arrival, and ends where its channel does.
    is_measured = is_raw | (
        (own.level > stated / 4) & (first_arrivals(abs_squared(cir), n_taps)[:, 0] > 12)
    )
    # Fading the band's ends narrows each arrival, but wraps an early one round to the last taps.
    at_end = np.minimum(own.tap_power[:, _END].sum(axis=1), abs_squared(cir)[:, _END].sum(axis=1))
    ends_early = is_measured & (at_end > (_END.stop - _END.start) * _STILL_ARRIVING * own.level)
    lacks_noise = is_raw & (own.n_quiet < _FEWEST_QUIET_TAPS)
    kept = f"These CIRs keep {n_taps} of the receiver's {n_pilots} taps"
    causes = [
        f"{kept}, and sound is still arriving at their end, so arrivals were cut off. "
        "The BER depends on those: give longer CIRs.",
        f"{kept}, and too few of those hold noise alone to measure it. Give --snr-db.",
    ]
    return list(np.select([ends_early, lacks_noise], causes, "").tolist())
