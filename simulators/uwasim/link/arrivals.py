"""Where the first arrival lies in a delay profile. The receiver and the models share this rule."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from uwadata.arrays import Array, Bools, Floats, Ints
from uwasim.support.numerics import every_window

ARRIVAL_THRESHOLD = 9.0  # the paper's, in power: three times the noise's standard deviation
FIRST_ARRIVAL_SHARE = 0.05  # of the strongest
NOISE_MARGIN = 8.0  # times the median tap


def first_arrival_in_span(tap_power: Floats, span: int) -> Ints:
    """Each row's first clear tap, in the `span` taps round the circle that hold the most energy."""
    n_taps = tap_power.shape[1]
    start = uniform_filter1d(tap_power, span, mode="wrap").argmax(axis=1) - span // 2
    inside = rolled(tap_power, start, span)
    clear = clear_taps(inside, median=np.sort(tap_power)[:, n_taps // 2, None])
    return np.asarray((start + clear.argmax(axis=1)) % n_taps)


def clear_taps(tap_power: Floats, median: Floats) -> Bools:
    """Those that may be a first arrival: well above the noise, and not far below the strongest."""
    peak = tap_power.max(axis=1, keepdims=True)
    return np.asarray(tap_power >= np.clip(NOISE_MARGIN * median, FIRST_ARRIVAL_SHARE * peak, peak))


def rolled(values: Array, first: Ints, length: int) -> Array:
    """`length` of each row's values, from its own `first` on and round the circle."""
    n_taps = values.shape[1]
    laps = np.concatenate([values] * (2 + (length - 1) // n_taps), axis=1)
    windows = every_window(laps, length)
    return np.asarray(windows[np.arange(len(values)), first % n_taps])
