"""A measured response as a filter, with the resampling that comes before and after it."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from uwadata.arrays import Complexes, Floats
from uwadata.errors import UserError
from uwadata.formats.channels import MeasuredChannel
from uwasim.support.numerics import every_window

MAX_BYTES = 2**29
_SETTLING = 6  # snapshots, over which a cubic spline forgets its ends by 69 dB
_PREFILTER_REACH = 13  # snapshots, beyond which a weight is lost in single precision
_SNAPSHOTS_A_PRODUCT = 16
_LAGS = np.subtract.outer(
    np.arange(_SNAPSHOTS_A_PRODUCT),
    np.arange(-_PREFILTER_REACH, _SNAPSHOTS_A_PRODUCT + _PREFILTER_REACH),
)
_PREFILTER = (3**0.5 * (3**0.5 - 2) ** abs(_LAGS)).astype(np.float32)  # undoes (1, 4, 1) / 6
_VALUES_IN_CACHE = 2**16
MARGIN = 4  # zeros at each end of a signal, which is all that a position outside it reads
_CURVATURE = 1 / 42
# Rows: the samples at -1, 0, 1 and 2. Columns: powers 0 to 3 of the fractional position.
_B_SPLINE = np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]) / 6
_SECOND_DERIVATIVE = np.pad(_B_SPLINE[:, 2:] * [2, 6], ((0, 0), (0, 2)))
_KERNEL = (_B_SPLINE + _CURVATURE * _SECOND_DERIVATIVE).astype(np.float32)


class VaryingFilter:
    """`n_samples` of a measurement from sample `first` on, as a filter.

    The interpolated response is a sum of B-splines b_j(t), one for each snapshot, so

        sum_k h(t, k) x[t - k] = sum_j b_j(t) (c_j * x)[t]

    The output is cut into pieces of a few intervals between snapshots. In each piece, every
    convolution whose b_j is not zero there is one FFT.
    """

    def __init__(
        self, measured: MeasuredChannel, hydrophones: Sequence[int], first: int, n_samples: int
    ) -> None:
        self.n_samples, self._n_taps = n_samples, measured.n_taps
        self._reach = reach = 2 if measured.interpolation == "cubic" else 1
        self._step = step = measured.tap_rate_hz / measured.snapshot_rate_hz
        lowest = math.floor(first / step) - reach + 1
        highest = math.ceil((first + n_samples - 1) / step) + reach - 1
        n_intervals = max(1, round(math.sqrt(reach * self._n_taps / step)))  # the cheapest piece
        n_splines = n_intervals + 2 * reach - 1
        width = min(math.ceil(n_intervals * step), n_samples)
        self._n_fft = 16 * scipy.fft.next_fast_len(-(-(width + self._n_taps - 1) // 16), real=True)
        _check_size(measured, len(hydrophones), (highest - lowest + 2 * _SETTLING) * self._n_fft)

        opening = np.arange(lowest + reach - 1, highest - reach + 2, n_intervals) * step - first
        self._edges = np.append(np.ceil(opening).clip(0, n_samples), n_samples).astype(int)
        offsets, self._shape = np.unique((self._edges[:-1] - opening).round(3), return_inverse=True)
        centres = (np.arange(n_splines) - reach + 1) * step
        samples = np.subtract.outer(offsets, centres)[..., None] + np.arange(width)
        self._splines = self._spline(samples).repeat(2, axis=-1)  # for real and imaginary parts

        coefficients = self._read(measured, hydrophones, lowest, highest + 1)
        at_first = self._spline(np.arange(lowest, lowest + 2 * reach) * step - first)
        self.first_taps: Complexes = at_first @ coefficients[:, : 2 * reach]  # (hydrophone, tap)
        n_used = (len(opening) - 1) * n_intervals + n_splines
        padded = np.zeros((len(hydrophones), n_used, self._n_fft), np.complex64)
        padded[:, : coefficients.shape[1], : self._n_taps] = coefficients
        spectra = scipy.fft.fft(padded, overwrite_x=True)
        self._spectra = sliding_window_view(spectra, n_splines, axis=1)[:, ::n_intervals].mT

    def __call__(self, signal: Complexes) -> Complexes:
        """The output at each hydrophone, with `MARGIN` zeros at both ends."""
        n_hydrophones, n_pieces, n_splines, n_fft = self._spectra.shape
        width, skip = self._splines.shape[-1] // 2, self._n_taps - 1
        padded = np.zeros(self.n_samples + n_fft, np.complex64)
        padded[skip : skip + len(signal)] = signal
        inputs = scipy.fft.fft(every_window(padded, n_fft)[self._edges[:-1]], overwrite_x=True)
        output = np.zeros((n_hydrophones, self.n_samples + 2 * MARGIN), np.complex64)
        n_together = max(1, _VALUES_IN_CACHE // (n_hydrophones * n_splines * n_fft))
        spans = pairwise((MARGIN + self._edges).tolist())
        for first in range(0, n_pieces, n_together):
            some = slice(first, first + n_together)
            products = np.multiply(self._spectra[:, some], inputs[some, None], order="C")
            frozen = scipy.fft.ifft(products, overwrite_x=True)[..., skip : skip + width]
            weights = self._splines[self._shape[some]]
            pieces = np.einsum("hpjt,pjt->pht", frozen.view(np.float32), weights).view(np.complex64)
            for piece, (start, stop) in zip(pieces, spans, strict=False):
                output[:, start:stop] = piece[:, : stop - start]
        return output

    def _spline(self, samples: Floats) -> Floats:
        """The B-spline, at this many samples from its snapshot."""
        distance = abs(samples / self._step).astype(np.float32)
        inner, outer = np.maximum(1 - distance, 0), np.maximum(2 - distance, 0)
        if self._reach == 1:
            return np.asarray(inner)
        return np.asarray((outer**2 * outer - 4 * inner**2 * inner) / 6)  # a cube would call pow

    def _read(
        self, measured: MeasuredChannel, hydrophones: Sequence[int], start: int, stop: int
    ) -> Complexes:
        """The coefficients c_j. Past its ends, the measurement is continued by odd reflection."""
        margin = _SETTLING * (self._reach - 1)
        start, stop = start - margin, stop + margin
        taps = measured.taps(hydrophones, slice(max(start, 0), stop))
        beyond = max(-start, 0), max(stop - measured.n_snapshots, 0)
        if any(beyond):
            taps = np.pad(taps, ((0, 0), beyond, (0, 0)), "reflect", reflect_type="odd")
        return _spline_coefficients(taps)[:, margin:-margin] if margin else taps


def _spline_coefficients(taps: Complexes) -> Complexes:
    """SciPy's `spline_filter1d` along the snapshots, but as matrix products, which are faster."""
    n_hydrophones, n_snapshots, n_taps = taps.shape
    reach, step = _PREFILTER_REACH, _SNAPSHOTS_A_PRODUCT
    last = n_snapshots - 1
    mirrored = last - abs(np.arange(-reach, last + step + reach) % (2 * last) - last)
    parts = taps.take(mirrored, axis=1).view(np.float32)
    windows = sliding_window_view(parts, step + 2 * reach, axis=1)[:, ::step]
    filtered: Complexes = (_PREFILTER @ windows.mT).view(np.complex64)
    return filtered.reshape(n_hydrophones, -1, n_taps)[:, :n_snapshots]


def _check_size(measured: MeasuredChannel, n_hydrophones: int, n_values: int) -> None:
    if (n_bytes := 8 * n_hydrophones * n_values) > MAX_BYTES:
        raise UserError(
            f"One packet of {measured.name} on {n_hydrophones} hydrophones needs "
            f"{n_bytes / 2**20:,.0f} MiB, and the limit is {MAX_BYTES // 2**20}. Choose fewer "
            "with --hydrophone, or lower modem.blocks."
        )


class Interpolator:
    """The weights that read each row of a padded signal at its own `positions`, in samples.

    The kernel is the cubic B-spline plus 1/42 of its second derivative (O-MOMS). It droops, so the
    signal is sharpened first. What is left is aliasing: -55 dB for a band of half the sample rate.
    """

    def __init__(self, positions: Floats, n_rows: int, n_samples: int) -> None:
        positions = positions.clip(1 - MARGIN, n_samples + MARGIN - 3)
        whole = np.floor(positions)
        powers = np.ones((4, *positions.shape), np.float32)
        powers[1] = positions - whole
        np.square(powers[1], out=powers[2])
        np.multiply(powers[1], powers[2], out=powers[3])
        self._weights = (_KERNEL @ powers.reshape(4, -1)).reshape(powers.shape)
        row_starts = (n_samples + 2 * MARGIN) * np.arange(n_rows)[:, None]
        self._first = whole.astype(np.intp) + (row_starts + MARGIN - 1)

    def read(self, padded: Complexes) -> Complexes:
        flat = padded.ravel()
        values: Complexes = flat.take(self._first) * self._weights[0]
        for step in (1, 2, 3):
            values += flat[step:].take(self._first) * self._weights[step]
        return values


def droop(cycles_a_sample: Floats) -> Floats:
    """The kernel's frequency response."""
    return np.sinc(cycles_a_sample) ** 4 * (1 - _CURVATURE * (2 * np.pi * cycles_a_sample) ** 2)


class Upsampler:
    """Raises the rate of `n_in` samples by `ratio`, ready to be read by `Interpolator`.

    `shift` is the frequency, in cycles an output sample, to which the result will be mixed.
    """

    def __init__(self, n_in: int, ratio: float, shift: float) -> None:
        self._n_fft = 2 * scipy.fft.next_fast_len(n_in // 2 + 32, real=True)
        self.n_out = math.ceil(n_in * ratio)
        frequency = np.linspace(-0.5, 0.5, self._n_fft + 1)
        gain = 1 / droop(frequency / ratio + shift)
        gain[[0, -1]] /= 2  # the two edges of the band share one bin
        self._taps, self._factor = None, round(ratio)
        if not math.isclose(ratio, self._factor, rel_tol=1e-9):
            self._factor = 3
            positions = np.arange(self.n_out)[None] * (self._factor / ratio)
            self._taps = Interpolator(positions, 1, self._factor * self._n_fft)
            gain /= droop(frequency / self._factor)
        self._gain = (self._factor * gain).astype(np.complex64)

    def __call__(self, samples: Complexes) -> Complexes:
        wider = np.zeros(self._factor * self._n_fft, np.complex64)
        spectrum, half = scipy.fft.fft(samples, self._n_fft), self._n_fft // 2
        np.multiply(spectrum[half:], self._gain[:half], out=wider[-half:])
        np.multiply(spectrum[: half + 1], self._gain[half:], out=wider[: half + 1])
        dense = scipy.fft.ifft(wider, overwrite_x=True)
        if self._taps is None:
            return dense[: self.n_out]
        return self._taps.read(np.pad(dense, MARGIN, "wrap")).ravel()
