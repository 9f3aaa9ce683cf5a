"""A picture of a map: each quantity over range and depth, between the ends of its interval."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap, LogNorm, Normalize, to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from uwabench.report.ray_plot import draw_seabed
from uwabench.report.text import printable
from uwadata.arrays import Array, Floats
from uwasim.campaigns.coverage.coverage import Coverage
from uwasim.link.modes import MODES, Mode

_LEAST_BER = 1e-4
_BOUNDS = {"": "", "_low": ": at least", "_high": ": at most"}


def plot_coverage(coverage: Coverage, name: str = "Scenario") -> Figure:
    """Draw a map of coverage: the BER, the delivery ratio, the goodput, the best mode and the SNR.

    In every panel a lighter cell is a better one. A map of one depth is drawn as curves.

    Parameters
    ----------
    coverage
        What `map_coverage` returned.
    name
        What the title calls the scenario.

    Returns
    -------
    A Matplotlib figure. Its `savefig` writes a file.

    Examples
    --------
    >>> found = uwabench.map_coverage("space08-sim", grid=(2, 1), packets=2, jobs=1)
    >>> uwabench.plot_coverage(found, "Twin").get_suptitle()
    'Twin: simulated coverage of a source ... m deep'
    """
    source_m = coverage.scenario.geometry.source_depth_m
    figure = Figure(figsize=(14, 11), layout="constrained")
    figure.suptitle(
        printable(f"{name[:32]}: simulated coverage of a source {source_m:g} m deep"),
        parse_math=False,
    )
    draw = _draw_cells if coverage.table["depth_m"].nunique() > 1 else _draw_curves
    draw(figure, coverage)
    return figure


def _draw_curves(figure: Figure, coverage: Coverage) -> None:
    table = coverage.table
    own_mode, n_packets = table["own_mode"].iloc[0], table["packets"].iloc[0]
    figure.supxlabel(
        f"The receiver is {coverage.own_depth_m:g} m deep. Bars are 95% intervals, from "
        f"{n_packets} packets at each range. A BER below {_LEAST_BER:g} is drawn at that level.",
        size="medium",
    )
    steps_m = np.diff(table["range_m"])
    # A ridge in the way leaves a gap.
    has_gap = len(steps_m) > 1 and steps_m.max() > 1.5 * steps_m.min()
    line = "o" if has_gap else "o-"
    panels = ber_axes, _, goodput_axes, snr_axes = figure.subplots(4, sharex=True)
    labels = {
        "ber{}": f"Uncoded BER of {own_mode.split('-')[0]}",
        "delivery_ratio{}": f"Delivery in {own_mode}",
        "goodput{}_bps": "Best mode's goodput (bit/s)",
    }
    for axes, (column, label) in zip(panels, labels.items(), strict=False):
        least = _LEAST_BER * (axes is ber_axes)
        value, low, high = (table[column.format(bound)].clip(least) for bound in _BOUNDS)
        axes.plot(table["range_m"], value, line, lw=1)
        axes.vlines(table["range_m"], low, high, lw=1)
        axes.set_ylabel(label)
    ber_axes.set_yscale("log")
    for mode, colour in reversed(_mode_colours(coverage).items()):
        if len(cells := table[table["best_mode"] == mode]):
            places = cells["range_m"], cells["goodput_bps"]
            goodput_axes.plot(*places, "o", color=colour, mec="0.3", ms=9, label=mode, zorder=3)
    goodput_axes.legend(title="Delivered most", loc="center left", bbox_to_anchor=(1, 0.5))
    snr_axes.plot(table["range_m"], table["snr_db"], line, lw=1)
    if len(shadow := table[table["in_shadow"]]):
        snr_axes.plot(shadow["range_m"], shadow["snr_db"], "kx", ms=10, label="In a shadow zone")
        snr_axes.legend()
    snr_axes.set(xlabel="Range (m)", ylabel="Median SNR (dB)")


def _draw_cells(figure: Figure, coverage: Coverage) -> None:
    table = coverage.table
    own_mode, n_packets = table["own_mode"].iloc[0], table["packets"].iloc[0]
    figure.supxlabel(
        f"The star is the source. Bounds are those of a 95% interval, from {n_packets} packets a "
        "cell." + " Crosses mark a shadow zone." * bool(table["in_shadow"].any()),
        size="medium",
    )
    grid = figure.subplots(4, 3, sharex=True, sharey=True)
    most_bps = table["goodput_high_bps"].max()
    quantities = (
        (
            "ber{}",
            f"BER of {own_mode.split('-')[0]}",
            "Uncoded BER",
            LogNorm(_LEAST_BER, 0.5, True),
        ),
        ("delivery_ratio{}", f"Delivery in {own_mode}", "Share of blocks", Normalize(0, 1)),
        ("goodput{}_bps", "Best mode's goodput", "bit/s", Normalize(0, most_bps)),
    )
    for row, (column, title, unit, norm) in zip(grid, quantities, strict=False):
        is_ber = isinstance(norm, LogNorm)
        for axes, (bound, words) in zip(row, _BOUNDS.items(), strict=True):
            values = np.maximum(table[column.format(bound)].to_numpy(), _LEAST_BER * is_ber)
            mesh = _draw(axes, coverage, values, colormaps["viridis" + "_r" * is_ber], norm)
            axes.set_title(title + words, size="medium")
        figure.colorbar(mesh, ax=row, label=unit, pad=0.01, extend="min" if is_ber else "neither")

    modes_axes, key_axes, snr_axes = grid[-1]
    _draw_modes(modes_axes, key_axes, coverage)
    grid[-2, 1].tick_params(labelbottom=True)
    mesh = _draw(
        snr_axes, coverage, table["snr_db"].to_numpy(), colormaps["viridis"], Normalize(-10, 50)
    )
    figure.colorbar(mesh, ax=grid[-1], label="dB", pad=0.01, extend="both")
    snr_axes.set_title("Median SNR", size="medium")
    for axes in (modes_axes, snr_axes, grid[-2, 1]):
        axes.set_xlabel("Range (m)")
    for axes in grid[:, 0]:
        axes.set_ylabel("Receiver depth (m)")
    modes_axes.invert_yaxis()


def _mode_colours(coverage: Coverage) -> dict[str, str]:
    """From "none" to the fastest, and from dark to light."""
    modes = {*MODES, Mode(*coverage.table["own_mode"].iloc[0].split("-"))}
    rising = sorted(modes, key=lambda mode: (mode.bits_per_symbol * mode.rate, mode.name))
    names = ["none", *(mode.name for mode in rising)]
    shades = colormaps["magma"](np.linspace(0.05, 0.97, len(names)))
    return dict(zip(names, map(to_hex, shades), strict=True))


def _draw_modes(axes: Axes, key_axes: Axes, coverage: Coverage) -> None:
    best, by_name = coverage.table["best_mode"], _mode_colours(coverage)
    names, colours = list(by_name), ListedColormap(list(by_name.values()))
    norm = BoundaryNorm(np.arange(len(names) + 1) - 0.5, len(names))
    _draw(axes, coverage, np.array([names.index(name) for name in best]), colours, norm)
    key = [Patch(facecolor=colours(n), edgecolor="0.5", label=name) for n, name in enumerate(names)]
    key_axes.legend(handles=key[::-1], loc="center left", frameon=False)
    key_axes.set_axis_off()
    axes.set_title("Mode that delivered most", size="medium")


def _draw(
    axes: Axes, coverage: Coverage, values: Array, colours: Colormap, norm: Normalize
) -> QuadMesh:
    table = coverage.table
    cells = table.assign(value=values).pivot(index="depth_m", columns="range_m", values="value")
    across_m, down_m = _edges(cells.columns.to_numpy()), _edges(cells.index.to_numpy())
    mesh = axes.pcolormesh(across_m, down_m, cells, cmap=colours, norm=norm, rasterized=True)
    if seabed := coverage.scenario.geometry.seabed(0):
        draw_seabed(axes, seabed, 0, across_m[-1], down_m[-1])
    shadow = table[table["in_shadow"]]
    axes.plot(shadow["range_m"], shadow["depth_m"], "x", color="0.7", markersize=3, mew=0.6)
    source_m = coverage.scenario.geometry.source_depth_m
    axes.plot(0, source_m, "*", color="red", mec="white", markersize=13, clip_on=False)
    axes.margins(0)
    return mesh


def _edges(middles: Floats) -> Floats:
    """Halfway between the cells. A single one is drawn a tenth as wide as its value."""
    if len(middles) == 1:
        return np.asarray(middles * [0.95, 1.05])
    extended = np.pad(middles, 1, "reflect", reflect_type="odd")
    return np.asarray(np.maximum((extended[1:] + extended[:-1]) / 2, 0))
