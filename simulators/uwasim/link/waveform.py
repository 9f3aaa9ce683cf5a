"""From bits to OFDM blocks, and from equalised symbols back to hard or soft bits.

A symbol is one Gray-coded level on each axis: two levels for BPSK and QPSK, four for 16-QAM.
A block's bits run through its data subcarriers, and in each through the real axis first.
"""

from functools import cache

import numpy as np
import scipy.fft

from uwadata.arrays import Bools, Complexes, Floats, Ints
from uwasim.link.modem import Modem


def qam_geometry(bits_per_symbol: Ints | int) -> tuple[Floats, Floats]:
    """The levels on each axis of a square constellation of unit power, and half of their step."""
    n_axes = np.minimum(bits_per_symbol, 2)
    n_levels = 2.0 ** (np.minimum(bits_per_symbol, 12) / n_axes)
    return n_levels, np.sqrt(3 / (n_axes * (n_levels**2 - 1)))


def random_bits(rng: np.random.Generator, modem: Modem) -> Bools:
    """A packet's payload, with axes (block, bit)."""
    n_axes, depth, _ = _axes(modem.bits_per_symbol)
    shape = (modem.blocks, n_axes * len(modem.carriers.data))
    return _gray_bits(rng.integers(2**depth, size=shape, dtype=np.uint8), depth)


def modulate(bits: Bools, modem: Modem) -> Complexes:
    """The blocks without their guards, with axes (block, sample) and unit mean power."""
    n_axes, depth, half_step = _axes(modem.bits_per_symbol)
    carriers = modem.carriers
    gray = bits.view(np.uint8).reshape(len(bits), -1, n_axes, depth)
    levels = gray[..., 0]
    for place in range(1, depth):
        levels = 2 * levels + ((levels & 1) ^ gray[..., place])
    axes = np.zeros((*levels.shape[:-1], 2), np.float32)
    axes[..., :n_axes] = (levels - np.float32((2**depth - 1) / 2)) * (2 * half_step)
    spectrum = np.zeros((len(bits), modem.subcarriers), np.complex64)
    spectrum[:, carriers.data] = axes.view(np.complex64)[..., 0]
    spectrum[:, carriers.pilots] = carriers.pilot_symbols
    blocks: Complexes = scipy.fft.ifft(spectrum, norm="forward", overwrite_x=True)
    blocks *= (len(carriers.data) + len(carriers.pilots)) ** -0.5
    return blocks


def hard_bits(symbols: Complexes, bits_per_symbol: int) -> Bools:
    """The bits of the nearest points of the constellation. The last axis becomes one of bits."""
    n_axes, depth, half_step = _axes(bits_per_symbol)
    levels = _coordinates(symbols, n_axes) / (2 * half_step) + 2**depth / 2
    return _gray_bits(np.clip(levels, 0, 2**depth - 1).astype(np.uint8), depth)


def soft_bits(symbols: Complexes, snr: Floats, bits_per_symbol: int) -> Floats:
    """Each bit's log-likelihood ratio, ln P(1) / P(0), in Gaussian noise at each symbol's SNR."""
    n_axes, depth, half_step = _axes(bits_per_symbol)
    levels = np.arange(2**depth, dtype=np.uint8)
    points = (half_step * (2.0 * levels - levels[-1])).astype(np.float32)
    distance = np.subtract.outer(points, _coordinates(symbols, n_axes))
    likelihood = -(distance**2) * np.repeat(snr, n_axes, -1)
    ratios = [
        np.logaddexp.reduce(likelihood[is_one]) - np.logaddexp.reduce(likelihood[~is_one])
        for is_one in _gray_bits(levels, depth).reshape(-1, depth).T
    ]
    return np.stack(ratios, -1).reshape(*symbols.shape[:-1], -1)


def _coordinates(symbols: Complexes, n_axes: int) -> Floats:
    return symbols.real if n_axes == 1 else symbols.astype(np.complex64, "C", copy=False).view("f4")


def _gray_bits(levels: Ints, depth: int) -> Bools:
    if depth == 1:
        return levels.view(bool)
    gray = levels ^ (levels >> 1)
    return np.stack([gray > 1, (gray & 1).view(bool)], -1).reshape(*levels.shape[:-1], -1)


@cache
def _axes(bits_per_symbol: int) -> tuple[int, int, float]:
    """The axes in use, the bits on each, and half of the step between levels."""
    n_axes = min(2, bits_per_symbol)
    return n_axes, bits_per_symbol // n_axes, float(qam_geometry(bits_per_symbol)[1])
