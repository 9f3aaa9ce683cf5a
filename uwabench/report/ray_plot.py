"""A picture of a channel's eigenrays."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uwadata.arrays import Array
from uwasim.propagation.bathymetry import Bathymetry
from uwasim.propagation.courses import trace_ray
from uwasim.propagation.eigenrays import Eigenrays
from uwasim.propagation.environment import Environment

MAX_DRAWN = 12
# Indexed by (touches the surface) + 2 (touches the seabed).
KINDS = ("no bounce", "surface only", "seabed only", "surface and seabed")
COLOURS = np.array(["#d55e00", "#0072b2", "#009e73", "#777777"])


def plot_rays(rays: Eigenrays, environment: Environment | None = None, title: str = "") -> Figure:
    """Draw the eigenrays' arrivals, with the sound speed profile and the strongest rays' courses.

    Parameters
    ----------
    rays
        The eigenrays, as `load_rays` or `uwasim.find_eigenrays` gives them.
    environment
        The water that they travelled through. Without it, only the arrivals are drawn.
    title
        The text above the figure.

    Returns
    -------
    A Matplotlib figure. Its `savefig` writes a file.

    Examples
    --------
    >>> channel = uwabench.load_rays("space08-sim")
    >>> figure = uwabench.plot_rays(channel.eigenrays, channel.environment)
    >>> [axes.get_xlabel() for axes in figure.axes]
    ['Sound speed (m/s)', 'Range (m)', 'Delay (ms)']
    """
    figure = Figure(figsize=(10, 7 if environment else 4), layout="constrained")
    figure.suptitle(title, parse_math=False)
    if environment is None:
        _draw_arrivals(figure.subplots(), rays)
        return figure
    axes = figure.subplot_mosaic("pr;aa", width_ratios=[1, 4], height_ratios=[3, 2])
    axes["r"].sharey(axes["p"])
    _draw_profile(axes["p"], environment)
    _draw_courses(axes["r"], rays, environment)
    _draw_arrivals(axes["a"], rays)
    return figure


def _kinds(rays: Eigenrays) -> Array:
    return np.asarray((rays.surface_bounces > 0) + 2 * (rays.bottom_bounces > 0))


def _draw_profile(axes: Axes, environment: Environment) -> None:
    depth_m = environment.profile.corners_between(0, environment.water_depth_m)
    axes.plot(environment.profile.speed_at(depth_m), depth_m, color="black")
    axes.set(xlabel="Sound speed (m/s)", ylabel="Depth (m)", ylim=(depth_m[-1], 0))
    axes.ticklabel_format(useOffset=False)
    axes.locator_params("x", nbins=3)


def _draw_courses(axes: Axes, rays: Eigenrays, environment: Environment) -> None:
    drawn = rays[np.argsort(np.abs(rays.amplitude))[-MAX_DRAWN:]]
    strength = np.abs(drawn.amplitude) / np.abs(drawn.amplitude).max(initial=1e-300)
    axes.update_datalim([(0, 0), (environment.range_m, 0)])
    for angle_deg, kind, share in zip(drawn.launch_angle_deg, _kinds(drawn), strength, strict=True):
        axes.plot(*trace_ray(environment, angle_deg), color=COLOURS[kind], lw=0.4 + 1.1 * share)
    if environment.bathymetry:
        near_m, far_m = axes.dataLim.intervalx
        draw_seabed(axes, environment.bathymetry, near_m, far_m, environment.water_depth_m)
    axes.plot(0, environment.source_depth_m, "k*", markersize=13, clip_on=False)
    axes.plot(environment.range_m, environment.receiver_depth_m, "ko", clip_on=False)
    axes.set(xlabel="Range (m)", title=f"The strongest {len(drawn)} of {len(rays)} eigenrays")
    axes.tick_params(labelleft=False)
    axes.margins(x=0.01)


def draw_seabed(axes: Axes, seabed: Bathymetry, near_m: float, far_m: float, base_m: float) -> None:
    """Fill in the ground between two ranges, down to the depth `base_m`."""
    range_m = seabed.corners_between(near_m, far_m)
    depth_m = seabed.depth_at(range_m).clip(0)
    where = depth_m <= base_m
    axes.fill_between(range_m, depth_m, base_m, where, interpolate=True, fc="#d8c9a8", ec="#6b5b3e")


def _draw_arrivals(axes: Axes, rays: Eigenrays) -> None:
    axes.set(xlabel="Delay (ms)", ylabel="Level (dB re 1 m, no absorption)")
    if not len(rays):
        axes.text(0.5, 0.5, "No ray reaches the receiver", ha="center", transform=axes.transAxes)
        return
    delay_ms, level_db, kinds = 1000 * rays.delay_s, rays.level_db, _kinds(rays)
    floor_db = max(level_db.min(), level_db.max() - 60) - 3
    axes.vlines(delay_ms, floor_db, np.maximum(level_db, floor_db), list(COLOURS[kinds]), lw=1)
    for kind in np.unique(kinds)[::-1]:
        ours = kinds == kind
        axes.plot(delay_ms[ours], level_db[ours], "o", ms=4, c=COLOURS[kind], label=KINDS[kind])
    axes.set_ylim(bottom=floor_db)
    axes.ticklabel_format(useOffset=False)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, reverse=True)
