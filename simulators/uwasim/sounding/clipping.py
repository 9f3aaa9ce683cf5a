"""Recognising clipped samples by their flat tops, at whatever level those lie."""

import numpy as np

from uwadata.arrays import Floats

# Gaussian noise that has this share of its samples clipped is distorted by about -29 dB.
MAX_CLIPPED = 0.01
_FLAT = 0.0025  # of the range: a flat top may have been dithered since
_PARTS, _SNAPPED_PARTS = 128, 8


def is_clipped(samples: Floats) -> bool:
    """Whether enough of a probe's samples are clipped to spoil its CIR. A few snaps are not."""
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
