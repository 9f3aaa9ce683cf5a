"""Finding a packet's start and Doppler scale from the probes before and after it."""

import numpy as np
import scipy.fft
from scipy.ndimage import uniform_filter1d

from uwadata.arrays import Complexes, Floats, Ints
from uwasim.link.channel import Clock
from uwasim.link.modem import Modem
from uwasim.support.numerics import fft_size, parabola_top

MAX_STRETCH = 0.007  # a little over 10 m/s
_OVERSAMPLING = 2  # a power profile has twice the signal's bandwidth
FIRST_ARRIVAL_SHARE = 0.05  # of the strongest
NOISE_MARGIN = 8.0  # times the median tap


def probe_bins(modem: Modem) -> int:
    """A probe's FFT size: room for the channel, and for its drift over the packet."""
    drift = MAX_STRETCH * modem.blocks * modem.period_samples
    return fft_size(2 * (modem.n_pilots + int(drift)))


def synchronise(before: Complexes, after: Complexes, modem: Modem) -> Clock:
    """Set each hydrophone's clock from the probes' noisy responses, each (hydrophone, FFT bin).

    The shift between the two delay profiles gives the stretch. The clock starts `opening_taps`
    before the first arrival.
    """
    profiles = zip(_delay_profiles(before), _delay_profiles(after), strict=True)
    return Clock(*np.transpose([_start_and_stretch(*each, modem) for each in profiles]))


def first_arrival(tap_power: Floats, span: int) -> Ints:
    """Each row's first clear tap, in the `span` taps round the circle that hold the most energy."""
    n_taps = tap_power.shape[1]
    start = uniform_filter1d(tap_power, span, mode="wrap").argmax(axis=1) - span // 2
    inside = np.take_along_axis(tap_power, (start[:, None] + np.arange(span)) % n_taps, axis=1)
    peak = inside.max(axis=1, keepdims=True)
    median = np.sort(tap_power)[:, n_taps // 2, None]
    clear = np.clip(NOISE_MARGIN * median, FIRST_ARRIVAL_SHARE * peak, peak)
    return np.asarray((start + (inside >= clear).argmax(axis=1)) % n_taps)


def _start_and_stretch(early: Floats, late: Floats, modem: Modem) -> tuple[float, float]:
    tap_s = 1 / (_OVERSAMPLING * modem.bandwidth_hz)
    drift = _shift(early, late, limit=int(MAX_STRETCH * modem.packet_s / tap_s) + 1)
    span = _OVERSAMPLING * (modem.equaliser_taps - modem.lead_taps)
    first = _first_arrival(early + np.roll(late, -round(drift)), span)
    start_s = (first - _OVERSAMPLING * modem.opening_taps) * tap_s
    delay_rate = drift * tap_s / modem.packet_s
    return start_s, delay_rate / (1 - delay_rate)


def _delay_profiles(response: Complexes) -> Floats:
    """Each hydrophone's power against delay, with zero delay in the middle."""
    n_taps = _OVERSAMPLING * response.shape[-1]
    rising = np.fft.fftshift(response, axes=-1)
    rising[:, ::2] *= -1  # delays by half the window
    return np.square(np.abs(scipy.fft.ifft(rising, n_taps)), dtype=np.float64)


def _shift(early: Floats, late: Floats, limit: int) -> float:
    """How many taps `late` lags `early`, to a fraction of a tap."""
    # Amplitudes, not powers, so that one arrival that fades in does not outvote the pattern.
    first, second = scipy.fft.rfft(np.sqrt([early, late]))
    correlation = scipy.fft.irfft(second * first.conj())
    lags = np.arange(-limit, limit + 1)
    lag = int(lags[correlation[lags].argmax()])
    return lag + parabola_top(correlation, lag, limit=0.5)


def _first_arrival(profile: Floats, span: int) -> int:
    """The first clear peak in the stretch of `span` taps that holds the most energy."""
    energy = np.cumsum(profile)
    start = int((energy[span:] - energy[:-span]).argmax()) + 1
    window = profile[start : start + span]
    threshold = max(FIRST_ARRIVAL_SHARE * window.max(), NOISE_MARGIN * float(np.median(profile)))
    peaks = (window >= min(threshold, window.max())) & (window >= np.append(window[1:], 0))
    return start + int(peaks.argmax()) - len(profile) // 2
