"""Noise at the hydrophones: coloured, and Gaussian or impulsive."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes, Floats
from uwasim.support.numerics import bin_frequencies, complex_normal


class NoiseSource(Protocol):
    def draw(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Complexes:
        """Baseband noise of unit power in band, with axes (hydrophone, window, sample)."""


@dataclass(frozen=True)
class Noise:
    """Isotropic alpha-stable noise of unit power, independent between hydrophones if Gaussian.

    `spectrum` maps frequency, in bandwidths from the carrier, to relative power; None is white.
    Below `alpha` = 2 the variance is infinite, and "power" is that of the Gaussian noise with
    the same dispersion.
    """

    spectrum: Callable[[Floats], Floats] | None = None
    alpha: float = 2.0
    _gains: dict[int, Complexes] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def draw(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Complexes:
        n_hydrophones, n_windows, n_samples = shape
        n_fft = scipy.fft.next_fast_len(n_samples)
        noise = complex_normal(rng, (n_hydrophones, n_windows, n_fft))
        if self.alpha < 2:
            noise *= _snap_amplitudes(rng, self.alpha, (n_windows, n_fft))
        if self.spectrum is not None:
            if self.alpha < 2:  # white Gaussian noise is its own spectrum
                noise = scipy.fft.fft(noise, norm="ortho", overwrite_x=True)
            if n_fft not in self._gains:
                level = self.spectrum(bin_frequencies(n_fft))
                self._gains[n_fft] = np.sqrt(level / level.mean()).astype(np.complex64)
            noise *= self._gains[n_fft]
            noise = scipy.fft.ifft(noise, norm="ortho", overwrite_x=True)
        return noise[..., :n_samples]


def _snap_amplitudes(rng: np.random.Generator, alpha: float, shape: tuple[int, int]) -> Floats:
    """The factor that makes Gaussian noise alpha-stable. A snap reaches every hydrophone.

    Its square is the positive stable variable with E exp(-s A) = exp(-s^(alpha/2)), by Kanter's
    formula. In single precision that is far faster than SciPy's.
    """
    uniform = np.clip(rng.random((2, *shape), np.float32), 1e-7, 1 - 1e-7)
    angle, exponential, half = np.pi * uniform[0], -np.log(uniform[1]), alpha / 2
    spread = (np.sin((1 - half) * angle) / exponential) ** (1 / half - 1)
    return np.asarray(np.sqrt(np.sin(half * angle) / np.sin(angle) ** (1 / half) * spread))
