"""What CIRs show of their own form. It may contradict a fact, but never stands in for one."""

from collections.abc import Callable

import numpy as np

from uwabench.cirs.conversion import (
    BLANK,
    Batch,
    band_centre,
    blank_taps,
    cut_to,
    in_band,
    own_noise,
    states_noise,
    weakest_taps,
)
from uwabench.cirs.spectra import TINY, abs_squared, at_pilots
from uwabench.cirs.taps import by_batches, first_arrival_on_circle, measured_span, tap_power
from uwadata.arrays import Array, Complexes, Floats, Ints
from uwadata.dataset import Dataset

_MOST_ROWS = 512
_NOTABLE = 0.1  # of the rows, or of the band
_EMPTY = 1e-3  # of the mean power in the band
_HIGHEST_SNR = 1e6  # no receiver at sea sees its pilots more clearly
_FEWEST_QUIET_TAPS = 32
_ENOUGH = 3 / 4  # of the receiver's taps
_END = slice(-20, -4)
_STILL_ARRIVING = 1.35  # times the noise
_HARSH = 50.0  # times the noise: a denoiser's threshold that erases too much
_EDGE_TAPS = 12
_BREAK = 2.5  # the power of the last taps over that of the first, which follow them on the circle

# Model files hold these words.
_ODDITIES = {
    "spectrum": "the shape of a frequency response",
    "bandwidth_hz": "oversampling",
    "noise": "no noise",
}


class Look:
    """A sample of the rows of `data`, at the rate of the bandwidth. Some row must hold sound."""

    def __init__(self, data: Dataset) -> None:
        heard = np.flatnonzero(data.cir.any(axis=1))
        self.data, self.sample = data, data[heard[:: -(-len(heard) // _MOST_ROWS)]]
        self.batches = list(in_band(self.sample, np.ones(len(self.sample), bool)))

    def each(self, measure: Callable[[Batch], Array]) -> Array:
        return np.concatenate([measure(batch) for batch in self.batches])

    def doubts(self, may_be_spectrum: bool = True) -> dict[str, str]:
        """For each fact that the rows contradict, how they do."""
        data, doubts = self.data, {}
        if data.provenance.recipe is None:  # a simulation may be extreme, but it is what it says
            spikier = self.each(lambda b: _spikiness(at_pilots(b.cir)) / _spikiness(b.cir))
            if may_be_spectrum and np.median(spikier) > 3:
                return {"spectrum": "They look like frequency responses."}
            if np.median(self.each(_has_no_noise)):
                doubts["noise"] = "They have no noise floor."
            if (empty := np.mean(self.each(_spectra).mean(axis=0) < _EMPTY)) > _NOTABLE:
                doubts["bandwidth_hz"] = f"{empty:.0%} of their band is empty, as if oversampled."
        if data.bandwidth_hz is None and any(b.cir.shape[1] > b.n_pilots for b in self.batches):
            doubts.setdefault("bandwidth_hz", "They have more taps than the link has pilots.")
        if np.mean(by_batches(_blank_share, self.sample) > 1 / 4) > _NOTABLE:
            doubts["noise"] = "They have zeros where noise should be, as after denoising."
        elif (data.cir[1:] == data.cir[:-1]).all(axis=1).sum() > max(len(data) / 3, 2):
            doubts["noise"] = "Neighbouring rows are identical, as after averaging."
        if states_noise(data).any():
            doubts.pop("noise", None)
        return doubts

    def loss(self) -> str | None:
        """What most rows have lost, such that no fact can make up for it."""
        if self.data.provenance.recipe is not None:
            return None
        causes = self.each(lambda b: _too_long(b) if b.cir.shape[1] > b.n_pilots else _lost(b))
        found, counts = np.unique(causes[causes != ""], return_counts=True)
        return str(found[counts.argmax()]) if counts.sum() > len(causes) / 2 else None


def why_unreadable(data: Dataset) -> str | None:
    """Why a physics model would misread these rows, with the facts that `data` state."""
    if (cause := lost_phase(data)) or data.probe_duration_s is not None or not data.cir.any():
        return cause
    look = Look(data)
    if doubts := " ".join(look.doubts().values()):
        return f"{doubts} Store CIRs, and state their form with 'uwabench import --column'."
    return look.loss()


def oddities(data: Dataset) -> list[str]:
    """The ways in which these rows are plainly not raw CIRs, for a model that learnt their form."""
    if lost_phase(data):
        return ["real values"]
    if data.probe_duration_s is not None or not data.cir.any():
        return []
    return [_ODDITIES[name] for name in sorted(Look(data).doubts())]


def lost_phase(data: Dataset) -> str | None:
    """A refusal, if some rows are real and not at passband."""
    is_signed = data.cir.real.min(axis=1) < 0
    real = ~data.cir.imag.any(axis=1) & data.cir.any(axis=1)
    real &= ~(is_signed & (band_centre(data) > 0))
    if not real.any():
        return None
    passband = " If they are at passband, give --carrier-hz and --bandwidth-hz."
    return (
        f"{real.sum():,} of the {len(data):,} CIRs are real, as magnitudes and powers are, so "
        "their phase is lost. The phases of the arrivals decide which subcarriers fade, and so the "
        f"BER. Give the complex CIRs.{passband * bool(is_signed[real].any())}"
    )


def _blank_share(cir: Complexes, n_taps: Ints) -> Floats:
    """Of the taps that are not padding."""
    measured = tap_power(cir, n_taps)
    return np.asarray(1 - (measured > BLANK).sum(axis=1) / measured_span(measured, n_taps)[1][:, 0])


def _spikiness(values: Complexes) -> Floats:
    """About 2 for noise, and high where a few values hold most of the energy."""
    power = abs_squared(values)
    return np.asarray(np.mean(power**2, axis=1) / (power.mean(axis=1) ** 2 + TINY) + TINY)


def _has_no_noise(batch: Batch) -> Array:
    power = abs_squared(batch.cir).mean(axis=1)
    return np.asarray(power > _HIGHEST_SNR * own_noise(batch.cir).level)


def _spectra(batch: Batch) -> Floats:
    """Each row's power at 256 frequencies, over its mean."""
    response = abs_squared(at_pilots(batch.cir))
    bins = np.arange(256) * response.shape[1] // 256
    return np.asarray(response[:, bins] / (response.mean(axis=1, keepdims=True) + TINY))


def _too_long(batch: Batch) -> Array:
    cir, n_pilots, n_extra = batch.cir, batch.n_pilots, batch.cir.shape[1] - batch.n_pilots
    floor = own_noise(cir).level
    outside = abs_squared(cir).sum(axis=1) - abs_squared(cut_to(cir, n_pilots)).sum(axis=1)
    allowed = floor * n_extra + np.maximum(floor, batch.noise[:, 0]) * max(n_pilots, n_extra) / 2
    cause = (
        f"The arrivals last longer than the {n_pilots} taps that the pilots can estimate, and "
        "the models cannot judge such a link. Check --pilots and --bandwidth-hz."
    )
    return np.where(outside > allowed, cause, "")


def _lost(batch: Batch) -> Array:
    """For each row, why it cannot be answered, or an empty string."""
    cir, n_pilots, n_taps, noise = batch.cir, batch.n_pilots, batch.cir.shape[1], batch.noise[:, 0]
    own, power, is_short = own_noise(cir), abs_squared(cir), n_taps < _ENOUGH * n_pilots
    shows_no_floor = own.n_quiet < _FEWEST_QUIET_TAPS
    if is_short:
        # A modelled CIR has no noise before its first arrival, and ends where its channel does.
        has_lead = first_arrival_on_circle(power, n_taps)[:, 0] > _EDGE_TAPS
        is_measured = (noise == 0) | ((own.level > noise / 4) & has_lead)
        # Fading the band's ends narrows each arrival, but wraps an early one round to the end.
        at_end = np.minimum(own.tap_power[:, _END].sum(axis=1), power[:, _END].sum(axis=1))
        ends_early = is_measured & (at_end > (_END.stop - _END.start) * _STILL_ARRIVING * own.level)
    else:
        first, last = np.median([power[:, :_EDGE_TAPS], power[:, -_EDGE_TAPS:]], axis=2)
        ends_early = shows_no_floor & (first > BLANK) & (last > _BREAK * first)
    lacks_noise = is_short & shows_no_floor & (noise == 0)
    is_whole = batch.is_denoised & ((~blank_taps(cir)).sum(axis=1) > (1 - _NOTABLE) * n_pilots)
    is_bare = batch.is_denoised & (weakest_taps(cir)[:, 0] > _HARSH * noise)
    causes = [
        f"Sound is still arriving at the end of these CIRs of {n_taps} taps, so arrivals were cut "
        "off. The BER depends on those: give longer CIRs.",
        f"These CIRs keep {n_taps} of the receiver's {n_pilots} taps, and too few of those hold "
        "noise alone to measure it. Give --noise-power.",
        "Hardly a tap of these CIRs was set to zero, so --noise-power does not describe them. They "
        "may be --raw, --averaged or --modelled.",
        "The weakest taps of these CIRs lie over 17 dB above the stated noise, so denoising may "
        "have erased arrivals that matter. Check --noise-power, or give the raw CIRs.",
    ]
    return np.select([ends_early, lacks_noise, is_whole, is_bare], causes, "")
