"""A passband channel and another maker's transmitter, which owe nothing to the simulator."""

from dataclasses import dataclass
from itertools import count

import numpy as np
import pytest
import soundfile
from scipy import fft, signal

ECHOES = ((0, 1.0), (0.0007, -0.5), (0.0016, 0.3))
LEVELS = {"bpsk": [-1, 1], "qpsk": [-1, 1], "16qam": [-3, -1, 1, 3]}


def through_water(sent, rate_hz, to_hz=None, paths=ECHOES, speed_m_s=0.0, noise=1e-3, seed=0):
    """Closing at `speed_m_s`, over `paths` of (delay, gain), with white noise of this rms."""
    to_hz = to_hz or rate_hz
    padded = np.pad(sent, (0, fft.next_fast_len(len(sent)) - len(sent)))
    ratio = to_hz / rate_hz / (1 + speed_m_s / 1500)
    heard = signal.resample(padded, round(len(padded) * ratio))[: round(len(sent) * ratio)]
    delays = [round(delay_s * to_hz) for delay_s, _ in paths]
    total = np.random.default_rng(seed).normal(0, noise, len(heard) + max(delays))
    for delay, (_, gain) in zip(delays, paths, strict=True):
        total[delay : delay + len(heard)] += gain * heard
    return total


@dataclass
class Foreign:
    """OFDM about 6 kHz in a band of 4 kHz, at 24 kHz. Subcarriers rise."""

    subcarriers: int = 128
    guard: int = 24
    cyclic: bool = False
    blocks: int = 8
    constellation: str = "qpsk"
    training: bool = False  # one block first, in place of pilots on every fourth subcarrier
    changing_pilots: bool = False
    restarts: bool = False  # the carrier's phase, at each block
    roll_off: float = 0.0
    chirps: tuple[int, int] = (1, 0)  # before and after the blocks
    coded: bool = False  # a noise-like preamble in place of the chirp
    pause: int = 200
    used: tuple[int, int | None] = (6, -6)  # a slice of the subcarriers
    carrier_hz: float = 6010.0
    rate_hz = 24_000

    @property
    def keys(self):
        """What its user must say of it."""
        return {
            "carrier_hz": self.carrier_hz,
            "bandwidth_hz": 4000,
            "subcarriers": self.subcarriers,
            "guard": "cyclic" if self.cyclic else "zeros",
            "guard_s": self.guard / 4000,
            "lead_taps": self.subcarriers // 32 + 1,
            **({"training_interval": self.blocks, "blocks": self.blocks} if self.training else {}),
        }

    def symbols(self, seed=0):
        rng, shape = np.random.default_rng(seed), (self.blocks + self.training, self.subcarriers)
        real, imag = rng.choice(LEVELS[self.constellation], (2, *shape))
        grid = real + 1j * imag * (self.constellation != "bpsk")
        grid /= {"bpsk": 1, "qpsk": 2**0.5, "16qam": 10**0.5}[self.constellation]
        known = np.random.default_rng(99).choice([-1.3, 1.3], shape)
        if self.training:
            grid[0] = known[0] * np.exp(1j * np.arange(self.subcarriers) ** 2)
        else:
            grid[:, ::4] = (known if self.changing_pilots else known[0])[..., ::4]
        return grid * np.isin(
            np.arange(self.subcarriers), np.arange(self.subcarriers)[slice(*self.used)]
        )

    def packet(self, symbols):
        time_s = np.arange(1200) / self.rate_hz
        chirp = signal.chirp(time_s, self.carrier_hz + 2400, 0.05, self.carrier_hz - 2400)
        if self.coded:
            code = signal.resample(np.random.default_rng(5).choice([-0.7, 0.7], 200), 1200)
            chirp = code * np.cos(2 * np.pi * self.carrier_hz * time_s)
        leading, closing = (np.tile(np.pad(chirp, (0, 1200)), n) for n in self.chirps)
        period, margin = 6 * (self.subcarriers + self.guard), 6 * 20
        blocks = np.zeros(len(symbols) * period + 2 * margin)
        for number, block in enumerate(symbols):
            baseband = self._baseband(block)
            time_s = (
                np.arange(len(baseband)) + number * period * (not self.restarts)
            ) / self.rate_hz
            carrier = np.exp(2j * np.pi * self.carrier_hz * time_s)
            blocks[number * period :][: len(baseband)] += (baseband * carrier).real
        blocks *= 0.25 / blocks.std()
        pause = np.zeros(6 * self.pause - margin)
        return 0.2 * np.concatenate([leading[:-1200], pause, blocks, pause, closing])

    def _baseband(self, block):
        """With 20 samples on each side for a pulse's tails."""
        n, prefix = self.subcarriers, self.guard * self.cyclic
        if not self.roll_off:
            samples = np.fft.ifft(np.fft.ifftshift(np.pad(block, 5 * n // 2)))
            return np.pad(np.append(samples[6 * (n - prefix) :], samples), 120)
        samples = np.fft.ifft(np.fft.ifftshift(block))
        samples = np.pad(np.append(samples[n - prefix :], samples), 20)
        frequency = abs(np.fft.fftfreq(6 * len(samples), 1 / 6))
        pulse = np.cos(np.pi / 2 * np.clip((frequency - 0.5) / self.roll_off + 0.5, 0, 1))
        return np.fft.ifft(np.tile(np.fft.fft(samples), 6) * pulse)

    def train(self, packets, gaps_s=(0.6, 0.9, 0.7)):
        parts = [
            np.pad(packet, (round(gaps_s[n % len(gaps_s)] * self.rate_hz), 0))
            for n, packet in enumerate(packets)
        ]
        return np.pad(np.concatenate(parts), (0, self.rate_hz // 2))


@pytest.fixture
def water():
    return through_water


@pytest.fixture
def foreign():
    return Foreign


@pytest.fixture
def wav(tmp_path):
    """Write samples, or a list of channels, to a new file."""
    numbers = count()

    def write(samples, rate_hz, name=None):
        if isinstance(samples, list):
            length = max(map(len, samples))
            samples = np.transpose([np.pad(each, (0, length - len(each))) for each in samples])
        path = tmp_path / (name or f"heard-{next(numbers)}.wav")
        path.parent.mkdir(exist_ok=True)
        soundfile.write(path, samples, rate_hz, "PCM_24" if path.suffix == ".flac" else "FLOAT")
        return path

    return write
