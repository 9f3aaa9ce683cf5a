"""Figures 1 to 3 of Lucas and Wang (2022) for any dataset, and how its channel changes."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from scipy.ndimage import gaussian_filter

from uwabench.models.features import arrivals, cir_features
from uwabench.report.change_plot import draw_change
from uwabench.report.summary import headline
from uwabench.report.text import printable
from uwadata.arrays import Floats
from uwadata.dataset import Dataset
from uwadata.errors import UserError

_COLOUR, _MARK_COLOUR = "#1f5f8b", "#d1495b"
_MOST_POINTS = 10_000
_HISTOGRAM_BINS = 40
_DENSITY_BINS = 80
_ENCLOSED_SHARES = (0.9, 0.7, 0.5, 0.3, 0.1)


def plot_summary(data: Dataset, name: str = "Dataset", row: int | None = None) -> Figure:
    """Draw a dataset: one CIR, how its packet's CIRs change, and crossplots of all the rows.

    The change is shown over time and as a scattering function. The crossplots are of each row's
    SNR, delay spread and BER.

    Parameters
    ----------
    data
        The dataset.
    name
        What the title calls it.
    row
        The row whose CIR is drawn, counted from 0. The default is the row of median SNR.

    Returns
    -------
    A Matplotlib figure. Its `savefig` writes a file.

    Examples
    --------
    >>> data = uwabench.simulate("space08-sim", packets=1, jobs=1)
    >>> uwabench.plot_summary(data, "SPACE08's twin").get_suptitle()
    "SPACE08's twin: 40 simulated rows of ... taps, in 1 packet"
    """
    if not 0 <= (row or 0) < len(data):
        raise UserError(f"There is no row {row or 0}: the {len(data)} rows count from 0.")
    snr_db, spread_ms = cir_features(data).T
    if row is None:
        row = int(np.argsort(snr_db)[len(data) // 2])
    quantities = {"SNR (dB)": snr_db, "Delay spread (ms)": spread_ms}
    if data.ber is not None:
        quantities["BER"] = data.ber

    figure = Figure(figsize=(15, 9), layout="constrained")
    figure.suptitle(printable(f"{name[:32]}: {headline(data)}"), parse_math=False)
    panels = figure.add_gridspec(1, 2, width_ratios=(1, 1.15))
    left, right = figure.add_subfigure(panels[0]), figure.add_subfigure(panels[1])
    axes, over_time, scattering = left.subplots(3, sharex=True)
    draw_change(over_time, scattering, data, row)
    _draw_cir(axes, data[row])
    label = "" if data.ber is None else f", BER {data.ber[row]:.3g}"
    axes.set_title(
        f"Row {row}: SNR {snr_db[row]:.1f} dB, delay spread {spread_ms[row]:.2f} ms{label}",
        fontsize="medium",
    )
    _draw_crossplots(right, quantities)
    return figure


def _draw_cir(axes: Axes, one: Dataset) -> None:
    n_taps = one.n_taps[0]
    delay_ms = 1e3 * np.arange(n_taps) / one.sample_rate_hz[0]
    magnitude, found = np.abs(one.cir[0, :n_taps]), arrivals(one)[0, :n_taps]
    axes.plot(delay_ms, magnitude, color=_COLOUR, linewidth=1)
    axes.plot(
        delay_ms[found], magnitude[found], "o", color=_MARK_COLOUR, fillstyle="none", markersize=5
    )
    axes.legend(["CIR", "Arrival: over 3 times the rms noise"], frameon=False)
    axes.set(xlabel="Delay (ms)", ylabel="Magnitude", xlim=(0, delay_ms[-1] or None), ylim=0)
    axes.tick_params(labelbottom=True)


def _draw_crossplots(figure: SubFigure, quantities: Mapping[str, Floats]) -> None:
    """Histograms on the diagonal, points above it and density contours below."""
    labels, values = list(quantities), list(quantities.values())
    limits = [_limits(v) for v in values]
    n_rows = len(values[0])
    shown = np.random.default_rng(0).permutation(n_rows)[:_MOST_POINTS]
    opacity = float(np.clip(20 / np.sqrt(len(shown)), 0.1, 0.8))
    grid = figure.subplots(len(values), len(values), sharex="col", sharey="row")
    for (down, across), axes in np.ndenumerate(grid):
        x, y = values[across], values[down]
        if down == across:
            counts = axes.twinx()
            counts.hist(x, bins=_bin_edges(x), color=_COLOUR)
            counts.set_yticks([])
        elif down < across:
            axes.scatter(x[shown], y[shown], 5, _COLOUR, alpha=opacity, lw=0, rasterized=True)
        else:
            _draw_density(axes, x, y, (limits[across], limits[down]))
        axes.set(xlim=limits[across], ylim=limits[down], xlabel=labels[across], ylabel=labels[down])
        axes.label_outer()
    sample = f"Points are {len(shown):,} rows drawn at random. " if len(shown) < n_rows else ""
    key = "Histograms count rows. Contours enclose 10, 30, 50, 70 and 90% of them."
    figure.supxlabel(sample + key, size="small")


def _draw_density(
    axes: Axes, x: Floats, y: Floats, limits: tuple[tuple[float, float], ...]
) -> None:
    counts, *edges = np.histogram2d(x, y, _DENSITY_BINS, limits)
    # Scott's rule for the kernel's width, and no less than a bin and a half.
    widths = [
        np.std(v) * len(v) ** (-1 / 6) / (e[1] - e[0]) for v, e in zip((x, y), edges, strict=True)
    ]
    density = gaussian_filter(counts, np.maximum(widths, 1.5), mode="constant")
    densest_first = np.argsort(density, axis=None)[::-1]
    enclosed = np.cumsum(counts.ravel()[densest_first]) / len(x)
    levels = np.unique(density.ravel()[densest_first][np.searchsorted(enclosed, _ENCLOSED_SHARES)])
    centres = [(e[1:] + e[:-1]) / 2 for e in edges]
    axes.contour(*centres, density.T, levels * (1 - 1e-6), colors=_COLOUR, linewidths=0.9)


def _bin_edges(values: Floats) -> list[float]:
    """BER and delay spread come in steps. Bins of a whole number of steps show no false comb."""
    low, high = _limits(values)
    width = (high - low) / _HISTOGRAM_BINS
    gaps = np.diff(np.unique(values))
    step = gaps[gaps > 1e-6 * width].min(initial=3 * width)
    width = step * np.ceil(width / step)
    return list(np.arange(values.min() - step / 2, values.max() + width, width))


def _limits(values: Floats) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    margin = 0.08 * (high - low) or 0.1 * abs(high) or 0.01
    return low - margin, high + margin
