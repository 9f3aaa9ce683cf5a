"""What `hybrid` reads in a CIR: each decision's margin, and features that correct it.

All of it is a ratio of powers, so the CIR's phase and gain drop out before any network sees it.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from uwabench.cirs.spectra import N_BANDS, band_means, carrying_data
from uwabench.models.physics.earlier import changes_since
from uwabench.models.physics.equalisation import Equalised, Landing, by_equalised
from uwabench.models.physics.features import (
    LEAST_RATE,
    N_BAND_FEATURES,
    branch_features,
    link_features,
)
from uwabench.models.physics.link import bits_per_block
from uwabench.models.physics.subcarriers import histogram
from uwabench.models.sharing import shared
from uwadata.arrays import Floats, Ints
from uwadata.dataset import Rows
from uwasim.link.constellations import neighbours_a_bit, qam_geometry

_KNEE, _STEP, _FIRST = 2.0, 0.1, -10
# In standard deviations of the noise: close together near zero, and ever wider apart up to 18.
MARGINS = (_KNEE * np.sinh(_STEP * (np.arange(40) + _FIRST))).astype(np.float32)
_RATES = ndtr(-MARGINS[:, None] * np.array([1, 0.7], np.float32))  # as the noise is, and 3 dB up


class HybridInputs(NamedTuple):
    """Arrays whose first axis is the row."""

    margins: Any  # (row, sub-band, margin): the share of the block's bits at each of MARGINS
    band_features: Any  # (row, sub-band, feature)
    row_features: Any  # (row, feature)
    band_changes: Any  # since the earlier blocks, and zero where there are none
    row_changes: Any
    n_bits: Any
    gate: Any  # from 1 for a row like those of training down to 0

    def take(self, rows: Ints | slice) -> "HybridInputs":
        return HybridInputs(*(values[rows] for values in self))


@shared
def hybrid_inputs(
    X: Rows, lead_taps: int, previous: Ints | None = None, is_former: bool = False
) -> HybridInputs:
    """The arguments are those of `by_equalised` and `changes_since`."""
    n_a_band = len(MARGINS) + N_BAND_FEATURES + 1
    table = by_equalised(lambda batch: _read(batch, X), X, lead_taps, is_former)
    bands = table[:, : N_BANDS * n_a_band].reshape(len(X), N_BANDS, n_a_band)
    margins, band_features, noise = np.split(bands, [len(MARGINS), -1], axis=-1)
    row_features, n_bits = table[:, N_BANDS * n_a_band :], bits_per_block(X).astype(np.float32)
    changes = changes_since(previous, X, noise[..., 0], band_features, row_features)
    return HybridInputs(
        margins, band_features, row_features, *changes, n_bits, np.ones_like(n_bits)
    )


def _read(batch: Equalised, X: Rows) -> Floats:
    """One batch's inputs, flattened. Hydrophones that are combined share their mean features."""
    margins = _margin_shares(batch.landing, batch.link.bits_per_symbol)
    rates = np.log(margins.sum(axis=1) @ _RATES + LEAST_RATE)
    each = [branch_features(branch, batch, rates) for branch in batch.branches]
    of_bands, of_row = (sum(features) / len(each) for features in zip(*each, strict=True))
    noise = np.log(band_means(batch.branches[0].parts.noise))[..., None]
    bands = np.concatenate([margins, of_bands, noise], axis=-1)
    flat = bands.reshape(len(bands), N_BANDS * bands.shape[-1])
    return np.concatenate([flat, of_row, link_features(batch, X)], axis=1, dtype=np.float32)


def _margin_shares(landing: Landing, bits: int) -> Floats:
    """How far each noiseless symbol lands from a decision boundary, as a histogram a sub-band.

    Each of the three places between two pilots stands for another symbol.
    """
    n_rows, _, n_pilots = landing.size.shape
    data, (n_levels, half_step) = carrying_data(n_pilots), map(float, qam_geometry(bits))
    size, gain, scale = landing.size[..., data], landing.gain[..., data], half_step * 2**0.5 / _KNEE
    own_axis = np.linspace(3 - n_levels, n_levels - 1, 3, dtype=np.float32)[:, None]
    along = (size + own_axis * (gain.real - size)) * scale
    across = gain.imag * ((bits > 1) * ((n_levels**2 - 1) / 3) ** 0.5 * scale)

    margin = np.concatenate([along + across, along - across], axis=1)
    np.clip(margin, MARGINS[0] / _KNEE, (MARGINS[-1] - 0.002) / _KNEE, out=margin)
    place = np.log(margin + np.sqrt(1 + margin**2)) / _STEP  # faster than NumPy's arcsinh
    place += (np.arange(n_pilots)[data] * N_BANDS // n_pilots * len(MARGINS) - _FIRST).astype("f4")
    shares = histogram(place.reshape(n_rows, 6 * place.shape[-1]), N_BANDS * len(MARGINS))
    return float(neighbours_a_bit(bits)) * shares.reshape(n_rows, N_BANDS, len(MARGINS))
