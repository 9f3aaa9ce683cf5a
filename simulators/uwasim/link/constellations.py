"""The geometry of square constellations, which the link and the models' formulas share."""

import numpy as np

from uwadata.arrays import Floats, Ints

BITS_PER_SYMBOL = {"bpsk": 1, "qpsk": 2, "16qam": 4}


def qam_geometry(bits_per_symbol: Ints | int) -> tuple[Floats, Floats]:
    """The levels on each axis of a square constellation of unit power, and half of their step."""
    n_axes = np.minimum(bits_per_symbol, 2)
    n_levels = 2.0 ** (np.minimum(bits_per_symbol, 12) / n_axes)
    return n_levels, np.sqrt(3 / (n_axes * (n_levels**2 - 1)))


def neighbours_a_bit(bits_per_symbol: Ints | int) -> Floats:
    """The mean number of decision boundaries next to a symbol, for each of its bits."""
    n_levels, _ = qam_geometry(bits_per_symbol)
    return np.asarray(2 * (1 - 1 / n_levels) / np.log2(n_levels))
