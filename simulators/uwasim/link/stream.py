"""Where the link is cut: a channel turns the samples that are sent into a stream to be read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes, Floats, Ints
from uwasim.support.numerics import chebyshev_weights, every_window

Starts = Sequence[float]  # rising; only a recording is read between its samples

_VALUES_IN_CACHE = 2**17


@dataclass(frozen=True, eq=False)
class Clock:
    """A hydrophone's corrected time t' is the stream's own time t = start_s + (1 + stretch) t'.

    The resampling is at passband, so it shifts the carrier too. Each field has one value for each
    hydrophone, or one for all.
    """

    start_s: Floats | float = 0.0
    stretch: Floats | float = 0.0

    def stream_time_s(self, time_s: Floats) -> Floats:
        """With axes (hydrophone, time)."""
        start_s, stretch = (
            np.asarray(each).reshape(-1, 1) for each in (self.start_s, self.stretch)
        )
        return np.asarray(start_s + (1 + stretch) * time_s)


class Stream(Protocol):
    """What the hydrophones hear, at complex baseband and at the rate of the modem's bandwidth.

    On each of them, a packet begins to arrive within about a CIR's length of time zero.
    """

    def __call__(self, clock: Clock, starts: Starts, n_samples: int, /) -> Complexes:
        """The windows that open at these samples of `clock`, as (hydrophone, window, sample)."""


class Channel(Protocol):
    def receive(self, sent: Complexes) -> Stream:
        """The stream, without noise, that comes of sending one packet's samples."""


def carry(
    bursts: Complexes, responses: Complexes, firsts: Ints, starts: Starts, n_samples: int
) -> Complexes:
    """Pass bursts of samples through a channel that changes while they last, and read windows.

        y(t) = sum over instants q of  l_q(t) IFFT(H(f, t_q) X(f))

    `responses` is H, with axes (hydrophone, burst, instant, FFT bin). A burst's output is one FFT
    long and begins at its sample in `firsts`. The instants are that span's Chebyshev nodes, and
    l_q are their Lagrange polynomials. Outputs that overlap are added.
    """
    n_hydrophones, n_bursts, n_instants, n_fft = responses.shape
    spectra = scipy.fft.fft(bursts, n_fft, norm="forward")
    weights = _paired_weights(n_instants, n_fft)
    opens = np.array(starts, int)
    begin, end = min(firsts.min(), opens[0]), max(firsts.max() + n_fft, opens[-1] + n_samples)
    heard = np.zeros((n_hydrophones, end - begin), np.complex64)
    step = max(1, _VALUES_IN_CACHE // (n_hydrophones * n_instants * n_fft))
    for burst in range(0, n_bursts, step):
        few = slice(burst, burst + step)
        frozen = responses[:, few] * spectra[few, None]
        frozen = scipy.fft.ifft(frozen, norm="forward", overwrite_x=True)
        arrived = np.einsum("hbqt,qt->bht", frozen.view(np.float32), weights).view(np.complex64)
        for first, samples in zip((firsts[few] - begin).tolist(), arrived, strict=True):
            heard[:, first : first + n_fft] += samples
    return np.ascontiguousarray(every_window(heard, n_samples)[:, opens - begin])


@lru_cache(maxsize=64)
def _paired_weights(n_instants: int, n_samples: int) -> Floats:
    """The Lagrange polynomials, for each sample's real and imaginary part."""
    return np.repeat(chebyshev_weights(n_instants, n_samples), 2, axis=1)
