"""The known signal by which a receiver finds a packet."""

from functools import lru_cache

import numpy as np

from uwadata.arrays import Complexes
from uwasim.link.carriers import as_complex
from uwasim.link.modem import Modem
from uwasim.support.numerics import phasors

_AMPLITUDE = 2  # still below a block's peaks


@lru_cache(maxsize=8)
def preamble(modem: Modem) -> Complexes:
    """The given preamble, or else a linear chirp, of which only the part in the band is kept.

    The default chirp is a quarter of a block long and has one block's energy. So short a sweep is
    hardly shifted by the waves.
    """
    if modem.preamble is not None:
        given = as_complex(modem.preamble)
        return np.asarray(given * (_AMPLITUDE / abs(given).max()))
    n_samples = modem.preamble_samples
    middle, sweep = modem.chirp_sweep
    time = np.arange(n_samples) - (n_samples - 1) / 2
    in_band = abs(middle + sweep * time / n_samples) <= 0.5
    samples = _AMPLITUDE * phasors(middle * time + sweep * time**2 / (2 * n_samples))
    return np.asarray(samples * in_band)


@lru_cache(maxsize=8)
def preamble_energy(modem: Modem) -> int:
    return round(float(np.sum(abs(preamble(modem)) ** 2)))
