"""Measuring how much motion has stretched a packet, from one preamble or from its blocks."""

from functools import lru_cache

import numpy as np
import scipy.fft
from scipy.ndimage import uniform_filter1d

from uwadata.arrays import Complexes, Floats, Ints
from uwasim.link.demodulation import to_subcarriers
from uwasim.link.modem import Modem
from uwasim.link.preamble import preamble
from uwasim.support.numerics import parabola_top, phasors

MAX_STRETCH = 0.007  # a little over 10 m/s
_DENSITY = 8  # of a spectrum in which linear interpolation is good to -40 dB
_LEAST_MATCH = 0.9  # of a preamble and the nearest trial filter
_CODE_CYCLES = 1.2  # gained from one trial to the next: fewer for a code, more for a sweep
_FINE_STEP = 0.002  # a sweep that needs trials this close measures the stretch, as a code does
_PILOT_STEP = 0.25  # subcarrier spacings at the top of the band
_SMOOTHED_TAPS = 8
_USEFUL_SHARE = 0.6  # of the pilots, once they are tapered
_CONVINCING = 8.0  # a log-likelihood ratio
_MOST_OFFSET = 0.6  # subcarrier spacings, past which blocks are too blurred to show their phase
_TRIALS_A_CYCLE = 16
_STEADY = 4.0  # standard deviations by which blocks must turn alike


@lru_cache(maxsize=8)
def preamble_trials(modem: Modem) -> Floats:
    """The stretches that a bank of matched filters must try.

    A short sweep needs only zero. Doppler merely spreads it out in time, as a transducer also does,
    so its best filter would say nothing of the speed.
    """
    n_fft = scipy.fft.next_fast_len(2 * modem.preamble_samples)
    cycles = (modem.carrier_hz / modem.bandwidth_hz + 0.5) * modem.preamble_samples
    steps = _CODE_CYCLES / cycles * 1.25 ** np.arange(-6, 30)
    steps = steps[steps <= max(_FINE_STEP, 1.25 * _CODE_CYCLES / cycles)]
    at_rest, *stretched = stretched_preambles(modem, np.append(0, steps / 2), n_fft)
    peaks = abs(scipy.fft.ifft(scipy.fft.fftshift(stretched * at_rest.conj(), -1), 4 * n_fft))
    is_lost = peaks.max(axis=1) < _LEAST_MATCH * np.mean(abs(at_rest) ** 2) / 4
    if not is_lost.any():
        return np.zeros(1)
    step = steps[max(is_lost.argmax() - 1, 0)]
    n_each_side = round(MAX_STRETCH / step)
    return np.asarray(step * np.arange(-n_each_side, n_each_side + 1))


def stretched_preambles(modem: Modem, stretches: Floats, n_fft: int) -> Complexes:
    """The FFT of the preamble as it arrives, with the axes (stretch, bin)."""
    carrier, samples = modem.carrier_hz / modem.bandwidth_hz, preamble(modem)
    sent_at = (carrier + np.fft.fftfreq(n_fft)) * (1 + stretches[:, None]) - carrier
    centred = _spectrum_at(_dense_spectrum(samples), sent_at) * (abs(sent_at) <= 0.5)
    return np.asarray(centred * phasors(-sent_at * (len(samples) // 2)))


def stretch_from_pilots(windows: Complexes, pilots: Complexes, modem: Modem, most: float) -> float:
    """The stretch, up to `most` either way, at which the pilots give the sharpest CIRs.

    `windows` are one hydrophone's, with the axes (block, sample), and `pilots` are what each of
    those blocks holds. The answer is zero unless noise could hardly have made it look so good.
    """
    carriers, carrier = modem.carriers, modem.carrier_hz / modem.bandwidth_hz
    spectra = _without_tones(_dense_spectrum(windows))

    def likelihood(stretches: Floats) -> Floats:
        sent_at = carrier + carriers.pilots / modem.subcarriers
        heard = _spectrum_at(spectra, sent_at / (1 + stretches[:, None]) - carrier)
        # The spectra are about each window's middle, which only delays every CIR alike.
        by_block = sharpness(heard / pilots[:, None], carriers.pilots)
        return np.asarray(by_block.sum(axis=0) * _USEFUL_SHARE * modem.n_pilots)

    spacings = (carrier + 0.5) * modem.subcarriers
    step = min(_PILOT_STEP / spacings, most / 4)
    trials = step * np.arange(-round(most / step) - 1, round(most / step) + 2)
    found = likelihood(trials)
    best = 1 + int(found[1:-1].argmax())
    stretch, around = trials[best], found[best - 1 : best + 2]
    for width in (step, step / 6):
        if width < step:
            around = likelihood(stretch + width * np.arange(-1, 2))
        leftover = np.exp((around[1] - around) / (len(windows) * modem.n_pilots))  # a parabola
        stretch += width * parabola_top(-leftover, 1, 1.0)
    gain = around.max() - found[len(trials) // 2]
    # Trials that are a subcarrier apart see different noise, and one of them will be lucky.
    luck = 3 * np.sqrt(len(windows) * modem.n_pilots / _SMOOTHED_TAPS / 2)
    return float(stretch) if gain > _CONVINCING + luck * min(abs(stretch) * spacings, 1) else 0.0


def stretch_from_phases(windows: Complexes, known: Complexes, modem: Modem) -> float:
    """The stretch that explains how the phase turns from a training block through its data.

    `windows` are one hydrophone's, with the axes (row, block, sample), and `known` is what each
    of those blocks holds on `carriers.pilots`. The data are not read from it: their fourth power,
    or for BPSK their square, is the same whatever the bits.
    """
    carriers, order = modem.carriers, 2 if modem.bits_per_symbol == 1 else 4
    is_data = np.isin(carriers.pilots, carriers.data)
    sent = known.astype(np.complex64)
    sent[:, 1:, is_data] = 1 if order == 2 else 1 + 1j
    heard = to_subcarriers(windows.copy(), modem.subcarriers).take(carriers.pilots, axis=-1)
    powers = np.where(is_data, order, 1)
    phases = np.sign(heard * sent.conj()) ** powers
    if modem.bits_per_symbol == 4:  # only the inner and outer points lie on the diagonals
        expected = abs(heard[:, :1] / sent[:, :1]) ** 2
        phases[:, 1:] *= ~is_data | (abs(abs(heard[:, 1:]) ** 2 - expected) > 0.4 * expected)
    frequencies = modem.carrier_hz / modem.bandwidth_hz + carriers.pilots / modem.subcarriers
    period = modem.exact_layout.period
    spacings, cycles = frequencies[-1] * modem.subcarriers, order * frequencies[-1] * period

    def best_near(stretch: float, most: float, lag: int) -> tuple[float, float]:
        """From blocks `lag` apart, with its evidence in standard deviations."""
        turns = phases[:, lag:] * phases[:, :-lag].conj()
        step = min(1 / (_TRIALS_A_CYCLE * cycles * lag), most / 2)
        shifts = step * np.arange(-round(most / step) - 1, round(most / step) + 2)
        undone = phasors(np.outer(stretch + shifts, powers * frequencies * (lag * period)))
        fits = (undone @ turns.sum(axis=(0, 1))).real / np.sqrt(np.count_nonzero(turns) / 2 + 1)
        # Stretches a whole turn apart fit a narrow band alike, so the one that blurs less wins.
        best = 1 + int((fits * np.sinc(shifts * spacings))[1:-1].argmax())
        return stretch + shifts[best] + step * parabola_top(fits, best, 1.0), fits[best]

    stretch, evidence = best_near(0.0, min(_MOST_OFFSET / spacings, MAX_STRETCH), 1)
    if evidence < _STEADY:
        return 0.0
    for lag in (2**k for k in range(1, int(modem.training_interval * 0.8).bit_length())):
        stretch, _ = best_near(stretch, 1 / (4 * cycles * lag), lag)
    return float(stretch)


def sharpness(gains: Complexes, pilots: Ints) -> Floats:
    """How much likelier the `gains` on these pilots are a channel's than noise, in nats a pilot.

    It is the log of the mean tap's power over the geometric mean: about 0.1 for noise, and
    ln(1 + SNR) for a few paths.
    """
    places = (pilots - pilots[0]) // np.gcd.reduce(np.diff(pilots))
    taper = np.sin(np.pi * (places + 1) / (places[-1] + 2)) ** 2  # keeps each path to a few taps
    grid = tapered = gains * taper.astype(np.float32)
    if places[-1] >= len(places):
        grid = np.zeros((*gains.shape[:-1], places[-1] + 1), np.complex64)
        grid[..., places] = tapered
    power = abs(scipy.fft.ifft(grid, overwrite_x=True)) ** 2
    power /= power.mean(axis=-1, keepdims=True) + np.float32(1e-37)
    width = _SMOOTHED_TAPS * grid.shape[-1] // max(len(pilots), 2 * _SMOOTHED_TAPS)
    smooth = uniform_filter1d(power, max(width, 1), mode="wrap")
    return np.asarray(-np.log(abs(smooth) + 1e-6).mean(axis=-1) * power.any(axis=-1))


def _dense_spectrum(samples: Complexes) -> Complexes:
    """Taken about the middle sample, so that it changes as slowly as it can."""
    n_samples = samples.shape[-1]
    n_fft = scipy.fft.next_fast_len(_DENSITY * n_samples)
    padded = np.zeros((*samples.shape[:-1], n_fft), np.complex64)
    padded[..., np.arange(n_samples) - n_samples // 2] = samples
    return scipy.fft.fft(padded, overwrite_x=True)


def _spectrum_at(dense: Complexes, frequencies: Floats) -> Complexes:
    """At `frequencies` in bandwidths, whose axes take the place of the last one."""
    place = frequencies * dense.shape[-1]
    below = np.floor(place).astype(int)
    before, after = (dense.take(below + step, axis=-1, mode="wrap") for step in (0, 1))
    return np.asarray(before + (after - before) * (place - below).astype(np.float32))


def _without_tones(spectra: Complexes) -> Complexes:
    """Or else the best stretch would be whichever moves a loud tone off the pilots."""
    amplitude = abs(spectra)
    rising = np.sort(amplitude[..., ::_DENSITY])
    most = 3 * rising[..., [rising.shape[-1] * 4 // 5]] + 1e-30
    return np.asarray(spectra * (most / np.maximum(amplitude, most)).astype(np.float32))
