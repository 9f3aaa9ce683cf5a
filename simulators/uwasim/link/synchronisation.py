"""Finding a packet's start and Doppler scale from the chirps before and after it."""

from functools import lru_cache

import numpy as np
import scipy.fft
from scipy.ndimage import uniform_filter1d

from uwadata.arrays import Bools, Complexes, Floats, Ints
from uwasim.link.layout import Layout
from uwasim.link.modem import Modem
from uwasim.link.preamble import preamble
from uwasim.link.stream import Clock, Stream
from uwasim.support.numerics import fft_size, parabola_top

MAX_STRETCH = 0.007  # a little over 10 m/s
ARRIVAL_THRESHOLD = 9.0  # the paper's, in power: three times the noise's standard deviation
FIRST_ARRIVAL_SHARE = 0.05  # of the strongest
NOISE_MARGIN = 8.0  # times the median tap
_OVERSAMPLING = 2  # a power profile has twice the signal's bandwidth


def synchronise(stream: Stream, modem: Modem, layout: Layout | None = None) -> Clock:
    """Set each hydrophone's clock so that its windows open `opening_taps` before a first arrival.

    A matched filter gives the delay profile at the first and last preambles, and their shift gives
    the stretch.
    """
    n_chirp, apart = modem.preamble_samples, (layout or modem.layout).preambles[-1]
    most_drift = int(MAX_STRETCH * apart) + 1
    n_samples = fft_size(
        2 * (modem.n_pilots + most_drift) + max(n_chirp // 2, n_chirp - modem.n_pilots)
    )
    sooner = (n_samples - n_chirp) // 2
    heard = stream(Clock(), (-sooner, apart - sooner), n_samples)
    rising = scipy.fft.fftshift(scipy.fft.fft(heard) * _matched(modem, n_samples), axes=-1)
    amplitude = abs(scipy.fft.ifft(rising, _OVERSAMPLING * n_samples))

    drift = _drift(amplitude, _OVERSAMPLING * most_drift) * (apart > 0)
    stretch = drift / (_OVERSAMPLING * max(apart, 1))
    profile = amplitude[:, 0] ** 2
    for row, late, shift in zip(profile, amplitude[:, 1], drift, strict=True):
        row += np.roll(late, -round(shift)) ** 2
    first = _first_peak(profile, _OVERSAMPLING * (modem.equaliser_taps - modem.lead_taps))
    # The filter times a chirp's middle, and takes a Doppler shift downwards for more delay.
    middle, sweep = modem.chirp_sweep
    bias = stretch * n_chirp * (0.5 + (modem.carrier_hz / modem.bandwidth_hz + middle) / sweep)
    start = first / _OVERSAMPLING - sooner - bias - modem.opening_taps
    return Clock(start / modem.bandwidth_hz, stretch)


def first_arrival_in_span(tap_power: Floats, span: int) -> Ints:
    """Each row's first clear tap, in the `span` taps round the circle that hold the most energy."""
    n_taps = tap_power.shape[1]
    start = uniform_filter1d(tap_power, span, mode="wrap").argmax(axis=1) - span // 2
    inside = _from(start, tap_power, span)
    clear = clear_taps(inside, median=np.sort(tap_power)[:, n_taps // 2, None])
    return np.asarray((start + clear.argmax(axis=1)) % n_taps)


def clear_taps(tap_power: Floats, median: Floats) -> Bools:
    """Those that may be a first arrival: well above the noise, and not far below the strongest."""
    peak = tap_power.max(axis=1, keepdims=True)
    return np.asarray(tap_power >= np.clip(NOISE_MARGIN * median, FIRST_ARRIVAL_SHARE * peak, peak))


def _first_peak(profile: Floats, span: int) -> Ints:
    """The top of the rise on which each row's first arrival lies."""
    first = first_arrival_in_span(profile, span)
    after = _from(first, profile, span)
    return np.asarray(first + (after[:, :-1] >= after[:, 1:]).argmax(axis=1))


def _from(first: Ints, rows: Floats, n_taps: int) -> Floats:
    """`n_taps` of each row, from its own `first` on and round the circle."""
    taps = (first[:, None] + np.arange(n_taps)) % rows.shape[1]
    return np.asarray(rows[np.arange(len(rows))[:, None], taps])


def _drift(amplitude: Floats, limit: int) -> Floats:
    """How many taps each hydrophone's second profile lags its first, to a fraction of a tap."""
    # Amplitudes, not powers, so that one arrival that fades in does not outvote the pattern.
    spectra = scipy.fft.rfft(amplitude)
    correlation = scipy.fft.irfft(spectra[:, 1] * spectra[:, 0].conj())
    lags = np.arange(-limit, limit + 1)
    best = lags[correlation[:, lags].argmax(axis=1)]
    return np.array(
        [k + parabola_top(row, k, 0.5) for row, k in zip(correlation, best, strict=True)]
    )


@lru_cache(maxsize=8)
def _matched(modem: Modem, n_fft: int) -> Complexes:
    return scipy.fft.fft(preamble(modem), n_fft).conj()
