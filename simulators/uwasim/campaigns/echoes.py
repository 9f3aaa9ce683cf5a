"""A cheaper stand-in for a channel whose echoes outlast a block, as those of deep water do.

The work of following a moving channel grows with the square of its length. But an echo that is
over a block late brings only other blocks' bits, and interferes as much whether or not it moves.
"""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes
from uwasim.campaigns.crossing import part_of
from uwasim.link.stream import Clock, Starts, Stream
from uwasim.sea.channel import SeaChannel
from uwasim.support.numerics import fft_size, phasors


@dataclass(frozen=True)
class SplitChannel:
    """The paths within a block of the strongest, which move, and the still echoes of the rest."""

    near: SeaChannel
    echoes: Complexes | None  # (hydrophone, sample)

    @classmethod
    def of(cls, channel: SeaChannel, packet: Complexes) -> "SplitChannel":
        """The echoes are those of `packet`, whatever is sent later."""
        modem, paths = channel.modem, channel.paths
        period = modem.period_samples
        lags = np.rint(paths.delay_s.mean(axis=0) * modem.bandwidth_hz).astype(int)
        is_near = abs(lags - lags[abs(paths.gain).argmax()]) <= period
        tail = channel.tail.taps[..., period:].sum(axis=1)
        if is_near.all() and not tail.size:
            return cls(channel, None)
        n_fft = fft_size(len(packet) + max(abs(lags).max(), period + tail.shape[-1]) + period)
        far = np.zeros((len(tail), n_fft), np.complex64)
        far[:, period : period + tail.shape[-1]] = tail
        gains = paths.gain * phasors(-modem.carrier_hz * paths.delays_s(np.zeros((1, 1)))[:, 0])
        np.add.at(far.T, lags[~is_near], gains.T[~is_near])
        spectrum = scipy.fft.fft(far) * scipy.fft.fft(packet, n_fft)
        spectrum *= channel.band_gain(np.fft.fftfreq(n_fft))
        return cls(part_of(channel, is_near, period), scipy.fft.ifft(spectrum))

    def receive(self, sent: Complexes) -> Stream:
        stream, rate_hz = self.near.receive(sent), self.near.modem.bandwidth_hz
        if (echoes := self.echoes) is None:
            return stream

        def read(clock: Clock, starts: Starts, n_samples: int) -> Complexes:
            firsts = np.rint(np.add(starts, np.mean(clock.start_s) * rate_hz)).astype(int)
            heard = echoes.take(np.add.outer(firsts, np.arange(n_samples)), axis=-1, mode="wrap")
            return np.asarray(stream(clock, starts, n_samples) + heard)

        return read
