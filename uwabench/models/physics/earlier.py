"""How a block differs from the earlier ones of its packet and hydrophone.

One block measures its noise to within several per cent, and hardly tells it from a long tail. The
mean over earlier blocks is surer, so the network is shown how far the block lies from that.
"""

import numpy as np

from uwabench.cirs.spectra import TINY
from uwadata.arrays import Floats, Ints
from uwadata.dataset import Rows
from uwadata.errors import UserError

_MEMORY = 6  # blocks
_BATCH_ROWS = 256
_FOLLOWED = [*range(15), *range(19, 23)]  # the row's features that change from block to block
_FOLLOWED_IN_BANDS = [0, 4, 5]
N_BAND_CHANGES = 1 + len(_FOLLOWED_IN_BANDS)
N_ROW_CHANGES = len(_FOLLOWED) + 2


def changes_since(
    previous: Ints | None, X: Rows, noise: Floats, band_features: Floats, row_features: Floats
) -> tuple[Floats, Floats]:
    """The changes in each sub-band and in the row. All are zero for a row with no earlier one.

    `previous` has the index of the row of each row's block before, or -1. `noise` is the logarithm
    of each sub-band's noise, beside the row's largest tap.
    """
    of_bands = np.zeros((*noise.shape, N_BAND_CHANGES), np.float32)
    of_rows = np.zeros((len(X), N_ROW_CHANGES), np.float32)
    if previous is None or not len(later := np.flatnonzero(previous >= 0)):
        return of_bands, of_rows
    parts = np.ascontiguousarray(X.cir).view(np.float32)
    peak = np.maximum(parts.max(axis=1), -parts.min(axis=1)).astype(float) + 1e-50
    level = noise + 2 * np.log(peak)[:, None].astype(np.float32)
    bands = np.dstack([level, band_features[..., _FOLLOWED_IN_BANDS]])
    values = np.hstack([bands.reshape(len(X), -1), row_features[:, _FOLLOWED]])
    changes, n_earlier = _from_running_mean(values, previous)
    weight = (n_earlier / (n_earlier + 1))[:, None]
    changes = np.arcsinh(4 * weight * changes) / 2
    of_bands[:] = changes[:, : of_bands[0].size].reshape(of_bands.shape)
    of_rows[:, :-2], of_rows[:, -2:-1] = changes[:, of_bands[0].size :], weight

    # A channel that is soon unlike itself also changes within a block, or since its estimate.
    for rows in np.array_split(later, 1 + len(later) // _BATCH_ROWS):
        now, before = (X.cir[each] / peak[each, None] for each in (rows, previous[rows]))
        energies = np.vecdot(now, now).real * np.vecdot(before, before).real
        likeness = np.abs(np.vecdot(now, before)) ** 2 / (energies + TINY)
        of_rows[rows, -1] = -np.log(1.001 - likeness) / 3
    return of_bands, of_rows


def _from_running_mean(values: Floats, previous: Ints) -> tuple[Floats, Floats]:
    """Each row less the mean of the last few before it, and about how many that mean rests on."""
    changes, means, n_earlier = np.zeros_like(values), values.copy(), np.zeros(len(values))
    following = np.full(len(values), -1)
    following[previous[previous >= 0]] = np.flatnonzero(previous >= 0)
    rows, count = np.flatnonzero(previous < 0), 0
    while len(rows := following[rows][following[rows] >= 0]):
        count, before = min(count + 1, _MEMORY), means[previous[rows]]
        changes[rows], n_earlier[rows] = values[rows] - before, count
        means[rows] = before + changes[rows] / min(count + 1, _MEMORY)
    return changes, n_earlier


def checked_previous(previous: Ints | None, n_rows: int) -> Ints | None:
    if previous is None:
        return None
    rows = np.asarray(previous)
    if rows.shape != (n_rows,) or (n_rows and (rows.dtype.kind != "i" or rows.max() >= n_rows)):
        raise UserError(f"'previous' must hold a row's index or -1 for each of the {n_rows} rows.")
    return rows
