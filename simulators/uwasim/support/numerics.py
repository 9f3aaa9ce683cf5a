"""Small numerical tools for the hot loop, all in single precision."""

from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.polynomial import chebyshev

from uwadata.arrays import Array, Complexes, Floats

_FINE_BINS = 32
_PHASES = np.exp(2j * np.pi * (np.arange(4096) + 0.5) / 4096).astype(np.complex64)

# Once glibc has freed a block this large, it keeps freed memory for reuse. Otherwise it may hand
# each packet's arrays back to the system, and the page faults then take 40% of the time.
np.empty(2**24, np.uint8)


@lru_cache(maxsize=32)
def bin_frequencies(n_fft: int) -> Floats:
    """In cycles a sample. The array is shared, so it cannot be written to."""
    frequencies = np.fft.fftfreq(n_fft)
    frequencies.flags.writeable = False
    return frequencies


def phasors(cycles: Floats) -> Complexes:
    """exp(2j pi cycles). Whole cycles are removed first, so no precision is lost to them."""
    angle = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32, copy=False)
    result = np.empty(angle.shape, np.complex64)
    np.cos(angle, out=result.real)
    np.sin(angle, out=result.imag)
    return result


def tones(rates: Floats, points: Floats) -> Complexes:
    """phasors(rates[..., None] * points), for `points` that are evenly spaced within each 32.

    A coarse tone times a fine one is four times as fast.
    """
    coarse_and_fine = np.concatenate([points[::_FINE_BINS], points[:_FINE_BINS] - points[0]])
    both, n_fine = phasors(rates[..., None] * coarse_and_fine), min(len(points), _FINE_BINS)
    # NumPy multiplies whole rows faster than it broadcasts such short ones.
    product = both[..., :-n_fine].repeat(n_fine, axis=-1)
    product *= both[..., None, -n_fine:].repeat(both.shape[-1] - n_fine, -2).reshape(product.shape)
    return product[..., : len(points)]


def every_window(values: Array, length: int) -> Array:
    """`sliding_window_view` along the last axis, without the checks that take most of its time."""
    values = np.ascontiguousarray(values)
    shape = (*values.shape[:-1], values.shape[-1] - length + 1, length)
    return np.ndarray(
        shape, values.dtype, values, 0, (*values.strides[:-1], *[values.itemsize] * 2)
    )


def complex_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> Complexes:
    """Circular Gaussian samples of unit power, by Box and Muller: thrice as fast as `normal`.

    Of each 64 random bits, 12 choose the phase from a table and 52 the magnitude.
    """
    bits = np.asarray(rng.bit_generator.random_raw(shape)).view(np.int64)
    samples: Complexes = _PHASES.take(bits & (len(_PHASES) - 1), mode="clip")
    bits |= 1
    uniform = bits.astype(np.float32)
    np.abs(uniform, out=uniform)
    uniform *= np.float32(2**-63)
    samples *= np.sqrt(-np.log(uniform, out=uniform))
    return samples


def mean_power(values: Complexes) -> Floats:
    """The mean of |values|^2 along the last axis."""
    return np.asarray(np.vecdot(values, values).real / values.shape[-1])


def decibels(ratio: Floats) -> Floats:
    """10 log10(ratio), and -100 dB where there is no power at all."""
    return 10 * np.log10(np.maximum(ratio, 1e-10))


def parabola_top(values: Floats, index: int | np.intp, limit: float) -> float:
    """How far from `index` the parabola through that value and its neighbours has its top."""
    before, at, after = values[index + np.arange(-1, 2)]
    bend = 2 * at - before - after
    return min(max(float((after - before) / (2 * bend)), -limit), limit) if bend > 0 else 0.0


@lru_cache(maxsize=64)
def chebyshev_nodes(n_nodes: int) -> Floats:
    """The points of (0, 1) from which a smooth function is best interpolated."""
    return np.asarray((chebyshev.chebpts1(n_nodes) + 1) / 2)


@lru_cache(maxsize=64)
def chebyshev_weights(n_nodes: int, n_points: int) -> Floats:
    """The (node, point) matrix that interpolates from the nodes to linspace(0, 1, n_points)."""
    at_points = chebyshev.chebvander(np.linspace(-1, 1, n_points), n_nodes - 1)
    return np.linalg.solve(_polynomials_at_nodes(n_nodes).T, at_points.T).astype(np.float32)


@lru_cache(maxsize=64)
def to_chebyshev(n_nodes: int) -> Complexes:
    """The matrix from values at the nodes to the coefficients of their Chebyshev series."""
    return np.linalg.inv(_polynomials_at_nodes(n_nodes)).astype(np.complex64)


def _polynomials_at_nodes(n_nodes: int) -> Floats:
    return np.asarray(chebyshev.chebvander(chebyshev.chebpts1(n_nodes), n_nodes - 1))


def fft_size(n_samples: int) -> int:
    """The least length that holds `n_samples` and suits both the FFT and `sum_of_paths`."""
    step = 2 * _FINE_BINS
    return step * scipy.fft.next_fast_len(-(-n_samples // step))


def sum_of_paths(gain: Complexes, delay_taps: Floats, n_fft: int) -> Complexes:
    """The sum over the last axis of gain exp(-2j pi f delay), at the frequencies of an FFT.

    With f split into a coarse and a fine part, the sum is a small matrix product.
    """
    n_coarse = n_fft // _FINE_BINS
    fine_step, coarse_step, to_lowest = phasors(
        np.multiply.outer([-1 / n_fft, -1 / n_coarse, 0.5], delay_taps)
    )
    fine = np.empty((_FINE_BINS, *gain.shape), np.complex64)
    fine[0] = 1
    _continue_progression(fine, fine_step)
    coarse = np.empty((2, n_coarse // 2, *gain.shape), np.complex64)
    coarse[:, 0] = gain, gain * to_lowest  # an FFT runs up from zero, then up from the lowest
    _continue_progression(coarse.swapaxes(0, 1), coarse_step)
    outer, paths = range(1, gain.ndim), gain.ndim
    by_coarse = coarse.reshape(n_coarse, *gain.shape).transpose(*outer, 0, paths)
    product = by_coarse @ fine.transpose(*outer, paths, 0)
    return product.reshape(*gain.shape[:-1], n_fft)


def _continue_progression(terms: Complexes, ratio: Complexes) -> None:
    """Fill terms[n] with terms[0] ratio^n by doubling, which is far cheaper than exponentials."""
    done = 1
    while done < len(terms):
        more = min(done, len(terms) - done)
        np.multiply(terms[:more], ratio, out=terms[done : done + more])
        ratio = ratio * ratio
        done += more
