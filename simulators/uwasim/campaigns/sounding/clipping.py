"""Recognising a clipped transmission, and what becomes of it."""

from collections.abc import Sequence

import numpy as np

from uwadata.arrays import Bools, Floats
from uwadata.errors import UserError

# Gaussian noise that has this share of its samples clipped is distorted by about -29 dB.
MAX_CLIPPED = 0.01
_FLAT = 0.0025  # of the range: a flat top may have been dithered since
_PARTS, _SNAPPED_PARTS = 128, 8
_MOST_LEFT_OUT = 0.1  # of the transmissions: without more of its loudest, a dataset would mislead


def is_clipped(samples: Floats) -> bool:
    """Whether enough of the samples are clipped to spoil a CIR. A few snaps are not."""
    tolerance = _FLAT * float(np.ptp(samples))
    n_clipped = 0.0
    for side in (samples, -samples):
        top = side >= side.max() - tolerance
        if np.count_nonzero(top) < MAX_CLIPPED / 2 * len(side):
            continue
        # A sine wave dwells near its crests too, but has more samples just below them than on them.
        levels = np.unique(side[~top & (side >= (side.max() + side.min()) / 2)])[-3:]
        below = ~top & (side >= levels.min(initial=side.max() - 9 * tolerance))
        by_part = np.bincount(np.flatnonzero(top) * _PARTS // len(side), minlength=_PARTS)
        n_clipped += max(np.sort(by_part)[:-_SNAPPED_PARTS].sum() - below.sum(), 0)
    return n_clipped > MAX_CLIPPED * len(samples)


def without_clipping(
    clipped: Bools, places: Sequence[str], recording: str, keep: bool
) -> tuple[Bools, str]:
    """Which transmissions to store, and what the description must say of the clipped ones.

    `clipped` has the axes (transmission, hydrophone), and `places` say when each one was.
    """
    spoilt = np.asarray(clipped.any(axis=1))
    if keep or not spoilt.any():
        return np.ones_like(spoilt), f", {spoilt.sum()} of them clipped" * bool(spoilt.any())
    if spoilt.mean() <= _MOST_LEFT_OUT:
        return ~spoilt, f", leaving out {spoilt.sum()} more for clipping"
    raise UserError(
        f"{recording} is clipped in {spoilt.sum()} of its {len(spoilt)} transmissions, first at "
        f"{places[int(spoilt.argmax())]}, on hydrophone "
        f"{', '.join(map(str, np.flatnonzero(clipped.any(axis=0))))} (counting from 0). Clipping "
        "adds false echoes and noise to a CIR. Record with less gain, or pass --keep-clipped."
    )
