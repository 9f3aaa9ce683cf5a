"""The link benchmark's work: bits to CIR and BER over 128 taps that vary within each block."""

import numpy as np
import scipy.fft

from uwasim.link.modem import Modem
from uwasim.link.noise import Noise
from uwasim.link.receiver import Receiver
from uwasim.link.reception import count_errors
from uwasim.link.stream import carry
from uwasim.link.waveform import modulate, random_bits
from uwasim.support.numerics import chebyshev_nodes

MODEM = Modem(offset_search=0, lead_taps=10)
N_TAPS, N_INSTANTS, N_FFT = 128, 4, 1280
N_PACKETS = 6
BLOCKS_A_LAP = N_PACKETS * MODEM.blocks
STARTS = np.array(MODEM.layout.blocks)
INSTANTS = STARTS[:, None] - STARTS[0] + chebyshev_nodes(N_INSTANTS) * (N_FFT - 1)
# 15 dB on each active subcarrier, when those have unit power.
NOISE_POWER = 10**-1.5
N_ACTIVE = len(MODEM.carriers.pilots) + len(MODEM.carriers.data)


def fading_taps(n_paths=12, doppler_hz=0.5):
    """One steady path and eleven that fade, with axes (packet, block, instant, tap)."""
    rng = np.random.default_rng(1)
    delay = np.append(10, rng.uniform(12, 115, n_paths - 1))
    energy = np.exp(-(delay - 10) / 35)
    starts_s = MODEM.blocks_s * np.arange(N_PACKETS)[:, None, None]
    time_s = starts_s + INSTANTS / MODEM.bandwidth_hz
    cycles = time_s[..., None, None] * rng.normal(0, doppler_hz, (n_paths, 8))
    gain = np.exp(2j * np.pi * (cycles + rng.random((n_paths, 8)))).sum(-1) / 8**0.5
    gain[..., 0] = 1
    lag = np.arange(N_TAPS) - delay[:, None]
    pulses = np.sinc(lag) * np.cos(np.pi * np.clip(lag, -10, 10) / 20) ** 2
    return ((gain * np.sqrt(energy / energy.sum())) @ pulses).astype(np.complex64)


TAPS = fading_taps()


def mean_ber(link, n_laps):
    """A lap is each packet of `TAPS` once."""
    rng = np.random.default_rng(0)
    return np.mean([link(taps, rng) for _ in range(n_laps) for taps in TAPS])


def heard(bits, taps, rng):
    """A packet's windows, after `taps` with axes (hydrophone, block, instant, tap)."""
    blocks, responses = modulate(bits, MODEM), scipy.fft.fft(taps, N_FFT)
    clean = carry(blocks, responses, STARTS, MODEM.layout.blocks, MODEM.window_samples)
    windows = Noise().draw(rng, clean.shape)
    windows *= (NOISE_POWER * MODEM.subcarriers / N_ACTIVE) ** 0.5
    windows += clean
    return windows


def uwabench_link(taps, rng):
    """Our link's BER on one packet."""
    bits = random_bits(rng, MODEM)
    decoded = Receiver().decode(heard(bits, taps[None], rng), MODEM)
    return count_errors(decoded, bits, MODEM).ravel() / MODEM.n_bits
