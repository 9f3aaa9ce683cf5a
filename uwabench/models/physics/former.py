"""The SNRs on which releases 0.1 and 0.2 fitted `eesm` and `boosted`, for their model files."""

import numpy as np

from uwabench.cirs.spectra import (
    TINY,
    abs_squared,
    across_band,
    at_pilots,
    band_means,
    between_pilots,
    carrying_data,
    tapered,
    to_taps,
)
from uwabench.cirs.taps import first_arrival_on_circle
from uwabench.models.physics.alignment import LEAST_LEAD, MISPLACED, typical_lead
from uwabench.models.physics.link import Link
from uwadata.arrays import Complexes, Floats
from uwasim.link.arrivals import rolled

_LEAST_SNR = 0.01


def former_snr(cir: Complexes, link: Link, gain: Floats) -> Floats:
    """The SNR after a one-tap equaliser, with axes (row, place between two pilots, pilot).

    The taps past the equaliser's window give the noise N of each sub-band. Whatever they hold
    beyond the level of the last taps is channel that the equaliser misses, M. Its estimate G of a
    subcarrier holds noise E = N equaliser_taps / n_pilots, so the true gain is r G give or take
    r E, with r = 1 - E / mean |G|^2. The SNR is r^2 |G|^2 / (N + r E + M).
    """
    first_unused, taps = min(link.window, link.n_taps * 7 // 8), np.arange(link.n_taps)
    cir = _in_window(to_taps(tapered(at_pilots(cir))), first_unused)
    unused = band_means(abs_squared(at_pilots(cir * (taps >= first_unused)))) + TINY
    tail = abs_squared(cir[:, first_unused:]) + TINY
    last = tail[:, -link.n_taps // 4 :]
    noisy = np.minimum(last.mean(axis=1) / tail.mean(axis=1), 1)[:, None]
    noise, missed = unused * noisy * (gain / tail.shape[1]), unused * (1 - noisy)

    signal = abs_squared(between_pilots(cir * (taps < link.window)))
    error = link.estimation_share * noise
    shrinkage = np.maximum(1 - error / (band_means(signal[:, 1]) + TINY), 0.05)
    snr = (
        signal
        * across_band(shrinkage**2 / (noise + shrinkage * error + missed), link.n_taps)[:, None]
    )
    return np.maximum(snr[..., carrying_data(link.n_taps)], _LEAST_SNR)


def _in_window(cir: Complexes, window: int) -> Complexes:
    """The CIR, turned in a circle if that brings clearly more of it into the first `window` taps.

    A receiver sets its window on the arrivals, wherever they lie in the CIR that was stored.
    """
    tap_power, n_taps = abs_squared(cir), cir.shape[1]
    first = first_arrival_on_circle(tap_power, n_taps)[:, 0]
    opening = first - typical_lead(window)
    least = rolled(tap_power, opening + window, n_taps - window).sum(axis=1)
    is_misplaced = (tap_power[:, window:].sum(axis=1) > MISPLACED * least) | (first < LEAST_LEAD)
    return rolled(cir, opening * is_misplaced, n_taps)
