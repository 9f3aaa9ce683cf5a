"""The work of given_taps.py, done by Sionna and by hand-tuned NumPy at their fastest settings."""

from functools import cache

import numpy as np
import scipy.fft
from given_taps import MODEM, N_FFT, N_INSTANTS, N_TAPS, NOISE_POWER, mean_ber
from side_by_side import keep_freed_memory

from uwasim.support.numerics import chebyshev_weights

K, CARRIERS = MODEM.subcarriers, MODEM.carriers
N_OUT = K + N_TAPS - 1
WEIGHTS = chebyshev_weights(N_INSTANTS, N_FFT)
SIONNA_BATCH = 10


def numpy_link(taps, rng):
    bits = rng.integers(2, size=(len(taps), len(CARRIERS.data), 2), dtype=np.int8)
    grid = np.zeros((len(taps), K), np.complex64)
    grid[:, CARRIERS.pilots] = CARRIERS.pilot_symbols
    grid[:, CARRIERS.data] = ((1 - 2 * bits) * np.float32(0.5**0.5)).view(np.complex64)[..., 0]
    spectrum = scipy.fft.fft(scipy.fft.ifft(grid, norm="ortho"), N_FFT)
    frozen = scipy.fft.ifft(scipy.fft.fft(taps, N_FFT) * spectrum[:, None], overwrite_x=True)
    heard = (frozen * WEIGHTS).sum(axis=1)[:, : MODEM.window_samples]
    noise = rng.standard_normal((len(taps), 2 * MODEM.window_samples), np.float32)
    heard += noise.view(np.complex64) * (NOISE_POWER / 2) ** 0.5
    heard[:, :N_TAPS] += heard[:, K:]
    received = scipy.fft.fft(heard[:, :K], norm="ortho")
    cir = scipy.fft.ifft(
        np.fft.ifftshift(received[:, CARRIERS.pilots] / CARRIERS.pilot_symbols, -1)
    )
    response = scipy.fft.fft(cir[:, :N_TAPS], K)[:, CARRIERS.data - CARRIERS.middle_pilot]
    soft = received[:, CARRIERS.data] * response.conj()
    n_errors = ((soft.real < 0) != bits[..., 0]).sum(1) + ((soft.imag < 0) != bits[..., 1]).sum(1)
    return n_errors / MODEM.n_bits


def sionna_receiver():
    """Sionna's grid, and its receiver from samples (block, 1, hydrophone, sample) to bits.

    It has no zero padding, and takes the nulls for pilots of zero.
    """
    import torch
    from sionna.phy import mapping, mimo, ofdm

    is_pilot = np.ones(K, bool)
    is_pilot[CARRIERS.data + K // 2] = False
    symbols = np.zeros(K, np.complex64)
    symbols[CARRIERS.pilots + K // 2] = CARRIERS.pilot_symbols
    pattern = ofdm.PilotPattern(is_pilot[None, None, None], symbols[is_pilot][None, None])
    grid = ofdm.ResourceGrid(1, K, MODEM.bandwidth_hz / K, pilot_pattern=pattern)
    true_pilots = torch.tensor(np.flatnonzero(symbols[is_pilot]))

    class ThroughTaps(ofdm.BaseChannelInterpolator):
        def __call__(self, estimates, variances):
            cir = torch.fft.ifft(torch.fft.ifftshift(estimates[..., true_pilots], -1))
            response = torch.fft.fft(cir[..., :N_TAPS], K).roll(K // 2 + CARRIERS.middle_pilot, -1)
            response = response[..., None, :]
            return response, torch.full(response.shape, NOISE_POWER / 2)

    demodulate = ofdm.OFDMDemodulator(K, 0, 0)
    estimate = ofdm.LSChannelEstimator(grid, interpolator=ThroughTaps())
    equalise = ofdm.MFEqualizer(grid, mimo.StreamManagement(np.ones((1, 1), int), 1))
    decide = mapping.Demapper("maxlog", "qam", 2, hard_out=True)
    noise_power = torch.tensor(NOISE_POWER)

    def receive(heard):
        heard[..., : heard.shape[-1] - K] += heard[..., K:]
        received = demodulate(heard[..., :K])
        return decide(*equalise(received, *estimate(received, noise_power), noise_power))

    return grid, receive


def sionna_ber(n_laps, threads=1):
    import torch

    torch.set_num_threads(threads)
    keep_freed_memory()
    return mean_ber(sionna_link(), n_laps)


@cache
def sionna_link():
    import torch
    from sionna.phy import channel, mapping, ofdm

    grid, receive = sionna_receiver()
    source, mapper = mapping.BinarySource(), mapping.Mapper("qam", 2)
    to_grid, modulate = ofdm.ResourceGridMapper(grid), ofdm.OFDMModulator(0)
    convolve, add_noise = channel.ApplyTimeChannel(K, N_TAPS), channel.AWGN()
    weights, noise_power = torch.tensor(WEIGHTS[:, :N_OUT].T.copy()), torch.tensor(NOISE_POWER)

    @torch.no_grad()
    def batch(taps):
        every_sample = (weights @ taps.view(torch.float32)).view(torch.complex64)
        bits = source([len(taps), 1, 1, MODEM.n_bits])
        sent = modulate(to_grid(mapper(bits)))
        heard = add_noise(convolve(sent, every_sample[:, None, None, None, None]), noise_power)
        return (receive(heard) != bits).float().mean(-1).ravel()

    return lambda taps, _: np.concatenate([*map(batch, torch.from_numpy(taps).split(SIONNA_BATCH))])
