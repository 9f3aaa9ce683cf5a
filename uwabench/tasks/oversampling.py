"""One delay axis for CIRs that span the same time in bands of different widths."""

import numpy as np

from uwabench.cirs.spectra import at_pilots, to_taps
from uwabench.tasks.task import TaskData


def oversampled(source: TaskData, n_taps: int) -> TaskData:
    """Every raw CIR interpolated to `n_taps`, with its own sample rate as its `bandwidth_hz`.

    A narrow band's row would otherwise be mostly padding, which a simple model takes for silence.
    Nothing is lost, and the built-in models convert the rows back.
    """
    data = source.data
    response = np.zeros((len(data), n_taps), np.complex64)
    for own in np.unique(data.n_taps):
        rows, lowest = data.n_taps == own, n_taps // 2 - own // 2
        response[rows, lowest : lowest + own] = at_pilots(data.cir[rows, :own])
    changed = data.replace(
        cir=to_taps(response),
        n_taps=n_taps,
        sample_rate_hz=data.sample_rate_hz * n_taps / data.n_taps,
        bandwidth_hz=data.sample_rate_hz,
        provenance=data.provenance,
    )
    return source.altered(f"oversampled to {n_taps} taps", changed)
