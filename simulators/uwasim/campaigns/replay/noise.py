"""The noise that is added to a replay."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes, Floats
from uwadata.errors import UserError
from uwadata.formats.channels import NoiseModel
from uwasim.link.modem import Modem
from uwasim.link.noise import Noise
from uwasim.support.numerics import complex_normal, phasors

_AMBIENT_SLOPE = -1.7  # 17 dB a decade, as uwa-channels has it without a noise file
_LEAST_OVERLAP = 0.75  # of the modem's band
_MAX_OVERSAMPLING = 200


def sloping_noise(modem: Modem) -> Noise:
    """Gaussian noise that falls with frequency, as the sea's does."""
    return Noise(partial(_ambient_level, modem.bandwidth_hz / modem.carrier_hz))


def _ambient_level(relative_bandwidth: float, frequency: Floats) -> Floats:
    return (1 + relative_bandwidth * frequency) ** _AMBIENT_SLOPE


class ArrayNoise:
    """A site's fitted noise in the modem's band: coloured, correlated and perhaps impulsive.

    Its power is 1 on average over `hydrophones`, which keep their levels relative to each other.
    A model of a single hydrophone gives each one noise of its own.
    """

    def __init__(self, model: NoiseModel, modem: Modem, hydrophones: Sequence[int]) -> None:
        _check_band(model, modem)
        n_modelled = len(model.mixing)
        if 1 < n_modelled <= max(hydrophones):
            raise UserError(
                f"{model.name} models {n_modelled} hydrophones, so it has none numbered "
                f"{max(hydrophones)}. Give the channel's own noise file, or use --hydrophone."
            )
        self._model, self._modem = model, modem
        self._mixing = model.mixing[list(hydrophones)] if n_modelled > 1 else model.mixing
        self._responses: dict[int, Complexes] = {}

    def draw(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Complexes:
        n_hydrophones, n_windows, n_samples = shape
        n_fft = scipy.fft.next_fast_len(n_samples)
        n_mixed, n_sources, _ = self._mixing.shape
        sources = self._sources(rng, (n_fft, n_sources, n_windows * n_hydrophones // n_mixed))
        if n_fft not in self._responses:
            self._responses[n_fft] = self._response(n_fft)
        spectra = (self._responses[n_fft] @ sources).reshape(n_fft, -1).T
        noise = scipy.fft.ifft(np.ascontiguousarray(spectra), norm="ortho", overwrite_x=True)
        return noise.reshape(n_hydrophones, n_windows, n_fft)[..., :n_samples]

    def _frequencies(self, n_fft: int) -> Floats:
        """The modem's bins, in cycles a sample of the model."""
        modem = self._modem
        frequency_hz = modem.carrier_hz + modem.bandwidth_hz * scipy.fft.fftfreq(n_fft)
        return frequency_hz / self._model.rate_hz

    def _response(self, n_fft: int) -> Complexes:
        """With axes (bin, hydrophone, source)."""
        lags = np.arange(self._mixing.shape[-1])
        turns = phasors(np.outer(self._frequencies(n_fft), lags))
        mixing = (self._mixing / abs(self._mixing).max()).astype(np.complex64)
        response = np.tensordot(turns, mixing, (1, 2))
        return np.asarray(response / np.sqrt((abs(response) ** 2).sum(axis=-1).mean()))

    def _sources(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Complexes:
        """The spectra of white sources in the modem's band, with axes (bin, source, window)."""
        if self._model.alpha == 2:
            return complex_normal(rng, shape)
        # A snap is one sample at passband, so these cannot be drawn at baseband.
        n_fft = shape[0]
        n_passband = round(n_fft * self._model.rate_hz / self._modem.bandwidth_hz)
        samples = _stable(rng, self._model.alpha, (*shape[1:], n_passband))
        bins = round(self._frequencies(n_fft)[0] * n_passband) + scipy.fft.fftfreq(n_fft, 1 / n_fft)
        spectra = scipy.fft.rfft(samples, norm="ortho").take(bins.astype(int), -1, mode="clip")
        return np.ascontiguousarray(np.moveaxis(spectra, -1, 0))


def _stable(rng: np.random.Generator, alpha: float, shape: tuple[int, ...]) -> Floats:
    """Symmetric alpha-stable samples that tend to unit Gaussian ones as `alpha` tends to 2.

    By Chambers, Mallows and Stuck's formula. In single precision it is far faster than SciPy's.
    """
    uniform = np.clip(rng.random((2, *shape), np.float32), 1e-7, 1 - 1e-7)
    angle, exponential = np.pi * (uniform[0] - 0.5), -np.log(uniform[1])
    spread = (np.cos((1 - alpha) * angle) / exponential) ** (1 / alpha - 1)
    return np.asarray(0.5**0.5 * np.sin(alpha * angle) / np.cos(angle) ** (1 / alpha) * spread)


def _check_band(model: NoiseModel, modem: Modem) -> None:
    low_hz = model.carrier_hz - model.bandwidth_hz / 2
    high_hz = min(low_hz + model.bandwidth_hz, model.rate_hz / 2)
    bottom_hz = modem.carrier_hz - modem.bandwidth_hz / 2
    top_hz = bottom_hz + modem.bandwidth_hz
    if min(high_hz, top_hz) - max(low_hz, bottom_hz) < _LEAST_OVERLAP * modem.bandwidth_hz:
        raise UserError(
            f"{model.name} models noise from {low_hz:g} to {high_hz:g} Hz, but the waveform spans "
            f"{bottom_hz:g} to {top_hz:g} Hz. Give the channel's own noise file."
        )
    if model.alpha < 2 and model.rate_hz > _MAX_OVERSAMPLING * modem.bandwidth_hz:
        raise UserError(
            f"The impulsive noise of {model.name} needs a band of at least "
            f"{model.rate_hz / _MAX_OVERSAMPLING:g} Hz. Raise modem.bandwidth_hz."
        )
