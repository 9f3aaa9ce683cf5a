"""From bits to a packet's samples, and from equalised symbols back to hard or soft bits.

A symbol is one Gray-coded level on each axis: two levels for BPSK and QPSK, four for 16-QAM.
A block's bits run through its data subcarriers, and in each through the real axis first.
"""

from functools import cache, lru_cache

import numpy as np
import scipy.fft

from uwadata.arrays import Bools, Complexes, Floats, Ints
from uwasim.link.carriers import Carriers
from uwasim.link.coding import code_of
from uwasim.link.constellations import qam_geometry
from uwasim.link.modem import Modem
from uwasim.link.preamble import preamble

_LEAST_EXPONENT = -60  # far from where single precision underflows, and turns slow


def random_bits(rng: np.random.Generator, modem: Modem) -> Bools:
    """A packet's channel bits, with axes (row, bit). With a code, each row is a codeword."""
    code = modem.code_rate and code_of(modem.code_rate, modem.n_bits)
    n_bits = modem.n_rows * (code.n_information_bits if code else modem.n_bits)
    octets = np.frombuffer(rng.bytes(n_bits // 8 + 1), np.uint8)
    message = np.unpackbits(octets, count=n_bits).view(bool).reshape(modem.n_rows, -1)
    return code.encode(message) if code else message


def transmit(bits: Bools, modem: Modem) -> Complexes:
    """A whole packet at complex baseband."""
    layout, sent = modem.layout, np.zeros(modem.packet_samples, np.complex64)
    for start in map(int, layout.preambles):
        sent[start : start + layout.preamble_samples] = preamble(modem)
    blocks, prefix = modulate(bits, modem), int(layout.prefix)
    periods = sent[int(layout.blocks[0]) - prefix :][: len(blocks) * modem.period_samples]
    periods = periods.reshape(len(blocks), -1)
    periods[:, :prefix] = blocks[:, modem.subcarriers - prefix :]
    periods[:, prefix : prefix + modem.subcarriers] = blocks
    return sent


def modulate(bits: Bools, modem: Modem) -> Complexes:
    """The blocks without their guards, with axes (block, sample) and unit mean power."""
    blocks: Complexes = scipy.fft.ifft(sent_symbols(bits, modem), norm="forward", overwrite_x=True)
    blocks *= modem.carriers.block_energy**-0.5
    return blocks


def sent_symbols(bits: Bools, modem: Modem) -> Complexes:
    """Every block's subcarriers in the order of an FFT, training blocks included."""
    fixed, places = _block_map(modem.carriers, modem.subcarriers)
    data = qam_symbols(bits, modem.bits_per_symbol).reshape(-1, len(modem.carriers.data))
    blocks = np.empty((len(data), len(fixed) + data.shape[1]), np.complex64)
    blocks[:, : len(fixed)], blocks[:, len(fixed) :] = fixed, data
    blocks = blocks.take(places, axis=1)  # far faster than assigning to the data's subcarriers
    if modem.training_interval:
        return np.insert(blocks, np.arange(0, len(data), modem.training_interval), fixed, axis=0)
    return blocks


@lru_cache(maxsize=16)
def _block_map(carriers: Carriers, n_subcarriers: int) -> tuple[Complexes, Ints]:
    """A block of pilots alone, and where each subcarrier is in that block followed by the data."""
    fixed, places = np.zeros(n_subcarriers, np.complex64), np.arange(n_subcarriers)
    fixed[carriers.pilots] = carriers.pilot_symbols
    places[carriers.data] = n_subcarriers + np.arange(len(carriers.data))
    return fixed, places


def qam_symbols(bits: Bools, bits_per_symbol: int) -> Complexes:
    """The inverse of `hard_bits`."""
    n_axes, depth, half_step = _axes(bits_per_symbol)
    gray = bits.view(np.uint8).reshape(*bits.shape[:-1], -1, n_axes, depth)
    levels = gray[..., 0]
    for place in range(1, depth):
        levels = 2 * levels + ((levels & 1) ^ gray[..., place])
    axes = np.zeros((*levels.shape[:-1], 2), np.float32)
    axes[..., :n_axes] = (levels - np.float32((2**depth - 1) / 2)) * (2 * half_step)
    return axes.view(np.complex64)[..., 0]


def hard_bits(symbols: Complexes, bits_per_symbol: int) -> Bools:
    """The bits of the nearest points of the constellation. The last axis becomes one of bits."""
    n_axes, depth, half_step = _axes(bits_per_symbol)
    margin = _coordinates(symbols, n_axes)
    bits = [margin >= 0]
    for place in range(depth - 1, 0, -1):  # a Gray code mirrors itself about each boundary
        margin = 2**place * half_step - abs(margin)
        bits.append(margin >= 0)
    return (np.stack(bits, -1) if depth > 1 else bits[0]).reshape(*symbols.shape[:-1], -1)


def soft_bits(symbols: Complexes, snr: Floats, bits_per_symbol: int) -> Floats:
    """Each bit's log-likelihood ratio, ln P(1) / P(0), in Gaussian noise at each symbol's SNR."""
    n_axes, depth, half_step = _axes(bits_per_symbol)
    axes = by_axis(symbols)[:n_axes]
    if depth == 1:
        ratios = list(axes * (4 * half_step * snr))
    else:
        levels, likelihood = _likelihoods(axes, snr, bits_per_symbol)
        labels = hard_bits(levels + 0j, bits_per_symbol).reshape(len(levels), -1)[:, :depth].T
        ones, zeros = (np.tensordot(each, likelihood, 1) for each in (labels, ~labels))
        ratios = [bit for axis in np.log(ones / zeros).swapaxes(0, 1) for bit in axis]
    return np.stack(ratios, -1).reshape(*symbols.shape[:-1], -1)


def soft_symbols(symbols: Complexes, snr: Floats, bits_per_symbol: int) -> Complexes:
    """The mean of what may have been sent, given each symbol and its SNR."""
    means, _ = soft_levels(by_axis(symbols), snr, bits_per_symbol)
    decided = np.zeros(symbols.shape, np.complex64)
    for part, mean in zip((decided.real, decided.imag), means, strict=False):
        part[...] = mean
    return decided


def soft_levels(axes: Floats, snr: Floats, bits_per_symbol: int) -> tuple[Floats, Floats | float]:
    """For symbols `by_axis`, the mean level that was sent on each axis in use, and its power."""
    n_axes, depth, half_step = _axes(bits_per_symbol)
    if depth == 1:
        means = axes[:n_axes] * (2 * half_step * snr)
        return np.multiply(np.tanh(means, out=means), half_step, out=means), 1.0
    levels, likelihood = _likelihoods(axes, snr, bits_per_symbol)
    total, first, second = np.tensordot([levels**0, levels, levels**2], likelihood, 1)
    return first / total, (second / total).sum(axis=0)


def by_axis(symbols: Complexes) -> Floats:
    """The real and the imaginary parts, along a new first axis. Arithmetic is far faster so."""
    return np.stack([symbols.real, symbols.imag])


def _likelihoods(axes: Floats, snr: Floats, bits_per_symbol: int) -> tuple[Floats, Floats]:
    """The levels of an axis, and along a new first axis how likely each is beside the likeliest."""
    _, depth, half_step = _axes(bits_per_symbol)
    levels = half_step * np.arange(1 - 2**depth, 2**depth, 2, dtype=np.float32)
    exponent = np.subtract.outer(levels, axes) ** 2
    exponent -= exponent.min(axis=0)
    exponent *= -snr
    return levels, np.exp(np.maximum(exponent, _LEAST_EXPONENT, out=exponent), out=exponent)


def _coordinates(symbols: Complexes, n_axes: int) -> Floats:
    return symbols.real if n_axes == 1 else symbols.astype(np.complex64, "C", copy=False).view("f4")


@cache
def _axes(bits_per_symbol: int) -> tuple[int, int, float]:
    """The axes in use, the bits on each, and half of the step between levels."""
    n_axes = min(2, bits_per_symbol)
    return n_axes, bits_per_symbol // n_axes, float(qam_geometry(bits_per_symbol)[1])
