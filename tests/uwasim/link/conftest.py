"""A fading link worked out sample by sample, which shares no code with the simulator's channels."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.stats import nbinom

from uwasim.link.modem import Modem
from uwasim.link.receiver import Receiver
from uwasim.link.reception import count_errors
from uwasim.link.waveform import random_bits, sent_symbols
from uwasim.support.numerics import complex_normal


@dataclass
class Link:
    """Each row of a packet through its own Rayleigh taps, at `snr` on each subcarrier.

    Over a block, the taps change by `change` times as much again, at a steady rate.
    """

    modem: Modem
    snr: float
    delays: tuple[int, ...] = tuple(range(0, 24, 2))
    n_hydrophones: int = 1
    change: float = 0.0

    def __post_init__(self):
        modem, rng = self.modem, np.random.default_rng(0)
        n, length = modem.subcarriers, modem.window_samples
        self.bits = random_bits(rng, modem)
        blocks = np.fft.ifft(sent_symbols(self.bits, modem), norm="ortho")
        shape = (2, len(self.delays), self.n_hydrophones, modem.n_rows, 1)
        taps = complex_normal(rng, shape) / len(self.delays) ** 0.5
        self.taps, self.slopes = np.repeat(taps, len(blocks) // modem.n_rows, axis=-2)
        self.slopes = self.slopes * self.change
        self.clean = self.carried(blocks)
        self.noise = complex_normal(rng, self.clean.shape) * (n / length / self.snr) ** 0.5

    def carried(self, blocks):
        n, length = self.modem.subcarriers, self.modem.window_samples
        padded, heard = np.pad(blocks, [(0, 0), (0, length - n)]), 0
        for delay, tap, slope in zip(self.delays, self.taps, self.slopes, strict=True):
            time = np.arange(length) - delay * (self.modem.guard == "zeros")
            heard += (tap + slope * ((time + 0.5) / n - 0.5)) * np.roll(padded, delay, axis=-1)
        return heard.astype(np.complex64)

    def decode(self, receiver=None, **keys):
        modem = self.modem.model_copy(update=keys)
        return (receiver or Receiver.of(modem)).decode(self.clean + self.noise, modem)

    def ber(self, receiver=None, **keys):
        return count_errors(self.decode(receiver, **keys), self.bits, self.modem).mean() / len(
            self.bits[0]
        )

    @staticmethod
    def rayleigh_ber(snr, error_share=0.0, n_branches=1):
        """QPSK, where the estimate has `error_share` of the noise (Proakis, appendix C)."""
        correlation = 1 / np.sqrt((1 + 1 / snr) * (1 + error_share / snr))
        single = (1 - correlation / np.sqrt(2 - correlation**2)) / 2
        return nbinom.cdf(n_branches - 1, n_branches, single)


@pytest.fixture(scope="session")
def link():
    return Link
