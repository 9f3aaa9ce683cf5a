"""What the link asks of a channel, and the fast way to carry blocks through one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes, Floats
from uwasim.link.modem import Modem
from uwasim.support.numerics import chebyshev_nodes, chebyshev_weights

# Blocks (block, sample) in; the receiver's noise-free windows (hydrophone, block, sample) out.
Carry = Callable[[Complexes], Complexes]
_BLOCKS_IN_CACHE = 4


@dataclass(frozen=True)
class Clock:
    """A hydrophone's corrected time t' is the true time t = start_s + (1 + stretch) t'.

    The first block leaves the source at t = 0, and block b is read from t' = b periods.
    The resampling is at passband, so it shifts the carrier too. Each field has one value for each
    hydrophone, or one for all.
    """

    start_s: Floats | float = 0.0
    stretch: Floats | float = 0.0

    def true_time_s(self, time_s: Floats) -> Floats:
        """With axes (hydrophone, time)."""
        return np.asarray(np.c_[self.start_s] + (1 + np.c_[self.stretch]) * time_s)


class Channel(Protocol):
    """A channel at the modem's carrier and bandwidth, timed so that every hydrophone's strongest
    arrival has about zero delay."""

    def snapshot(self, time_s: float, n_fft: int) -> Complexes:
        """The frequency response at one instant, with axes (hydrophone, FFT bin)."""

    def seen_on(self, clock: Clock) -> Carry:
        """The function that carries a packet to a receiver that keeps this time."""


def block_instants_s(modem: Modem, n_instants: int, n_fft: int) -> Floats:
    """When `carry` needs the channel, with axes (block, instant), in the receiver's time."""
    starts = np.arange(modem.blocks)[:, None] * modem.period_samples
    return (starts + chebyshev_nodes(n_instants) * (n_fft - 1)) / modem.bandwidth_hz


def carry(blocks: Complexes, responses: Complexes, modem: Modem, early: int = 0) -> Complexes:
    """Pass blocks through a channel that changes while they last.

        y(t) = sum over instants q of  l_q(t) IFFT(H(f, t_q) X(f))

    `responses` is H, with axes (hydrophone, block, instant, FFT bin), at `block_instants_s`;
    l_q are the Lagrange polynomials of those instants. Whatever outlasts the guard is added to
    the blocks that follow. Paths that come before the receiver's window need `early`: the
    responses are then taken that many samples sooner, with that much more delay.
    """
    n_hydrophones, n_blocks, n_instants, n_fft = responses.shape
    period = modem.period_samples
    spectra = scipy.fft.fft(blocks, n_fft, norm="forward")
    weights = np.repeat(chebyshev_weights(n_instants, n_fft), 2, axis=1)  # real and imaginary
    stream = np.zeros((n_hydrophones, early + n_blocks * period + n_fft), np.complex64)
    for first in range(0, n_blocks, _BLOCKS_IN_CACHE):
        few = slice(first, first + _BLOCKS_IN_CACHE)
        frozen = responses[:, few] * spectra[few, None]
        frozen = scipy.fft.ifft(frozen, norm="forward", overwrite_x=True)
        arrived = np.einsum("hbqt,qt->bht", frozen.view(np.float32), weights).view(np.complex64)
        for block, samples in enumerate(arrived, first):
            stream[:, block * period : block * period + n_fft] += samples
    periods = stream[:, early : early + n_blocks * period].reshape(n_hydrophones, n_blocks, period)
    return periods[..., : modem.window_samples]
