"""Fitting a constellation to symbols of unknown scale and rotation."""

import numpy as np

from uwadata.arrays import Bools, Complexes, Floats
from uwasim.link.constellations import qam_geometry

FEW_SYMBOLS = 64  # that are enough for a search
_ANGLES = 16
_QAM_SCALES = 1.07 ** np.arange(-4, 4)  # about the median, which is a point's of the middle ring
_NEAR = 0.6  # of the distance from a point to its decision boundary


def symmetry(bits_per_symbol: int) -> float:
    """The least angle that turns the constellation into itself."""
    return np.pi if bits_per_symbol == 1 else np.pi / 2


def nearest_points(symbols: Complexes, bits_per_symbol: int) -> Complexes:
    n_levels, half_step = map(float, qam_geometry(bits_per_symbol))
    axes = np.ascontiguousarray(symbols, np.complex64).view(np.float32)
    levels = np.clip(2 * np.floor(axes / (2 * half_step)) + 1, 1 - n_levels, n_levels - 1)
    levels[..., 1::2] *= bits_per_symbol > 1
    return np.asarray((half_step * levels).view(np.complex64))


def are_points(symbols: Complexes, bits_per_symbol: int) -> Bools:
    """Whether each is so near a point that its bits are beyond doubt."""
    return _distance(symbols, bits_per_symbol) < 1


def closeness(symbols: Complexes, bits_per_symbol: int, strictness: float = 1) -> Floats:
    """For each row, 1 if all are on points, and 0 if none is near one."""
    distance = strictness * _distance(symbols, bits_per_symbol)
    return np.asarray(np.maximum(1 - distance**2, 0).mean(axis=-1))


def rough_gains(
    symbols: Complexes, bits_per_symbol: int, level: float | None = None
) -> tuple[Complexes, Floats]:
    """For each row of `symbols`, the gain on a grid that fits best, and its `closeness`.

    Symbols that are no points, as pilots may be, do not sway it. Its size is near `level` if given.
    """
    few = symbols[..., np.unique(np.linspace(0, symbols.shape[-1] - 1, FEW_SYMBOLS, dtype=int))]
    levels = np.median(abs(few), axis=-1, keepdims=True) + 1e-30
    scales = _QAM_SCALES if bits_per_symbol > 2 else np.ones(1)
    if level is not None:
        levels, scales = np.full_like(levels, level), _QAM_SCALES[3:6]
    turns = np.exp(1j * symmetry(bits_per_symbol) * (np.arange(_ANGLES) / _ANGLES - 0.25))
    trials = np.outer(scales, turns).ravel()
    tried = (few / levels)[..., None, :] * (1 / trials[:, None]).astype(np.complex64)
    fits = closeness(tried, bits_per_symbol)
    return levels[..., 0] * trials[fits.argmax(axis=-1)], fits.max(axis=-1)


def gains_of(symbols: Complexes, bits_per_symbol: int, level: float | None = None) -> Complexes:
    """Each row's scale and rotation, by least squares on those of its symbols that are points."""
    gains, _ = rough_gains(symbols, bits_per_symbol, level)
    for _ in range(2):
        scaled = symbols / gains[..., None]
        points = nearest_points(scaled, bits_per_symbol) * are_points(scaled, bits_per_symbol)
        gains = gains * (np.vecdot(points, scaled) + 1e-9) / (np.vecdot(points, points) + 1e-9)
    return gains


def gains_of_blocks(blocks: Complexes, bits_per_symbol: int) -> Complexes:
    """As `gains_of`. A few points of 16-QAM do not show their scale, so one for all is tried."""
    own = gains_of(blocks, bits_per_symbol)
    if bits_per_symbol <= 2 or blocks.shape[-1] >= FEW_SYMBOLS:
        return own
    shared = gains_of(blocks, bits_per_symbol, float(np.sqrt(np.mean(abs(blocks) ** 2))))
    fits = [closeness(blocks / each[..., None], bits_per_symbol).mean() for each in (own, shared)]
    return own if fits[0] > fits[1] + 0.02 else shared


def _distance(symbols: Complexes, bits_per_symbol: int) -> Floats:
    """To the nearest point, as a share of what counts as near."""
    near = _NEAR * min(float(qam_geometry(bits_per_symbol)[1]), 0.5)
    return np.asarray(abs(symbols - nearest_points(symbols, bits_per_symbol)) / near)
