"""Our rays as arlpy's tables, and as a model that arlpy calls in place of Bellhop."""

import itertools
import math
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from uwadata.arrays import Floats
from uwadata.errors import UserError
from uwasim.propagation.boundaries import DB_PER_NEPER
from uwasim.propagation.courses import trace_ray
from uwasim.propagation.eigenrays import Eigenrays
from uwasim.propagation.environment import Environment
from uwasim.propagation.limits import SHALLOWEST_M
from uwasim.propagation.search import find_eigenrays
from uwasim.propagation.uwapm.env import POSITIONS, ArlpyChannel, ArlpyEnv
from uwasim.propagation.uwapm.plots import mend_plots
from uwasim.propagation.water import thorp_db_per_m

if TYPE_CHECKING:
    from pandas import DataFrame

MODEL = "uwabench"
FAN_RAYS = 50  # where `nbeams` leaves it open, as in Bellhop
MAX_FAN_RAYS = 100_000
TOUCH_M = 1e-4
_NO_RAYS = Eigenrays(*(np.empty(0, kind) for kind in (float, complex, int, int, float, float)))


def arlpy_arrivals(env: ArlpyEnv) -> "DataFrame":
    """Compute the table of `arlpy.uwapm.compute_arrivals` with uwabench's solver.

    Parameters
    ----------
    env
        The dictionary that `arlpy.uwapm.create_env2d` returns.

    Returns
    -------
    DataFrame
        A row for each eigenray of every transmitter and receiver, with arlpy's columns. As in
        arlpy, `arrival_amplitude` is conj(a) exp(-2j pi f t). Here a is the ray's `amplitude`, and
        t is the `complex_time_of_arrival`, whose imaginary part is Thorp's absorption. In a grid
        of receivers, those that are out of the water have no rows.

    Examples
    --------
    >>> import arlpy.uwapm as pm
    >>> table = uwasim.arlpy_arrivals(pm.create_env2d(rx_range=1500))
    >>> table["time_of_arrival"].round(3).tolist()[0]
    1.0
    """
    from pandas import DataFrame

    mend_plots()
    channel, parts = ArlpyChannel.of(env), []
    listed_m = channel.positions_m
    names = [*(f"{name}_ndx" for name in POSITIONS.values()), *POSITIONS.values()]
    is_grid = len(listed_m["receiver_depth_m"]) * len(listed_m["range_m"]) > 1
    for position in itertools.product(*map(enumerate, listed_m.values())):
        indices, metres = zip(*position, strict=True)
        rays, time_s = _NO_RAYS, np.empty(0, complex)
        if not is_grid or _is_in_water(channel, *metres):
            environment = channel.environment(dict(zip(listed_m, metres, strict=True)))
            rays = _launched(environment, channel)
            time_s = rays.delay_s - 1j * _absorption_s(rays, environment)
        carrier = np.exp(-2j * np.pi * channel.fields["frequency_hz"] * time_s)
        parts.append(
            {name: np.full(len(rays), v) for name, v in zip(names, indices + metres, strict=True)}
            | {
                "arrival_number": np.arange(len(rays)),
                "arrival_amplitude": rays.amplitude.conj() * carrier,
                "time_of_arrival": rays.delay_s,
                "complex_time_of_arrival": time_s,
                "angle_of_departure": rays.launch_angle_deg,
                "angle_of_arrival": rays.arrival_angle_deg,
                "surface_bounces": rays.surface_bounces,
                "bottom_bounces": rays.bottom_bounces,
            }
        )
    table = DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
    return table.set_axis(table.index + 1)


def _is_in_water(channel: ArlpyChannel, source_m: float, receiver_m: float, range_m: float) -> bool:
    seabed = channel.fields["bathymetry"]
    water_m = seabed.depth_at(range_m) if seabed else channel.fields["water_depth_m"]
    return bool(SHALLOWEST_M <= receiver_m <= water_m and (range_m or receiver_m != source_m))


def _launched(environment: Environment, channel: ArlpyChannel) -> Eigenrays:
    """The eigenrays within the environment's fan."""
    low_deg, high_deg = sorted(channel.launch_deg)
    rays = find_eigenrays(environment, max_launch_deg=min(max(-low_deg, high_deg, 1), 90))
    return rays[(low_deg <= rays.launch_angle_deg) & (rays.launch_angle_deg <= high_deg)]


def _absorption_s(rays: Eigenrays, environment: Environment) -> Floats:
    """Each ray's loss in nepers, over the angular frequency."""
    profile, frequency_hz = environment.profile, environment.frequency_hz
    if environment.bathymetry or not environment.range_m:
        speed_m_s = profile.speed_at(np.linspace(0, environment.water_depth_m)).mean()
    else:  # the rms over a ray's time, as its range is the integral of slowness x c^2
        source_m_s = profile.speed_at(environment.source_depth_m)
        slowness_s_m = np.cos(np.radians(rays.launch_angle_deg)) / source_m_s
        speed_m_s = np.sqrt(environment.range_m / (slowness_s_m * rays.delay_s))
    loss_db = thorp_db_per_m(frequency_hz) * speed_m_s * rays.delay_s
    return np.asarray(loss_db / (DB_PER_NEPER * 2 * math.pi * frequency_hz))


def _eigenray_table(env: ArlpyEnv) -> "DataFrame":
    channel = ArlpyChannel.of(env)
    environment = channel.environment({})
    rays = _launched(environment, channel)
    courses = [np.column_stack(trace_ray(environment, a)) for a in rays.launch_angle_deg]
    return _ray_table(rays.launch_angle_deg, rays.surface_bounces, rays.bottom_bounces, courses)


def _fan_table(env: ArlpyEnv) -> "DataFrame":
    channel = ArlpyChannel.of(env)
    if max(map(abs, channel.launch_deg)) >= 90:
        raise UserError("A fan of rays needs 'min_angle' and 'max_angle' within 90 degrees.")
    if not (isinstance(n_rays := env["nbeams"], Real) and 0 <= float(n_rays) <= MAX_FAN_RAYS):
        raise UserError(f"'nbeams' is {n_rays!r}. It must be from 0 to {MAX_FAN_RAYS:,}.")
    # No receiver plays a part, so one is put just under the surface, as far off as there is water.
    at_source = channel.environment({"range_m": 0.01, "receiver_depth_m": SHALLOWEST_M})
    ranges_m = np.linspace(channel.positions_m["range_m"].max(), 0, 1001).tolist()
    far_m = next(range_m for range_m in ranges_m if at_source.depth_at(range_m) > SHALLOWEST_M)
    environment = channel.environment({"range_m": far_m, "receiver_depth_m": SHALLOWEST_M})
    launch_deg = np.linspace(*channel.launch_deg, int(env["nbeams"]) or FAN_RAYS)
    courses = [np.column_stack(trace_ray(environment, angle)) for angle in launch_deg]
    surface = [_touches(course[:, 1]) for course in courses]
    seabed = environment.seabed
    bottom = [_touches(seabed.depth_at(r) - z) for r, z in map(np.transpose, courses)]
    return _ray_table(launch_deg, surface, bottom, courses)


def _touches(clearance_m: Floats) -> int:
    return int((np.diff((clearance_m < TOUCH_M).astype(int)) > 0).sum())


def _ray_table(launch_deg: Floats, surface: Any, bottom: Any, courses: list[Floats]) -> "DataFrame":
    from pandas import DataFrame

    columns = {"surface_bounces": surface, "bottom_bounces": bottom, "ray": courses}
    return DataFrame({"angle_of_departure": launch_deg, **columns})


_TABLES = {"arrivals": arlpy_arrivals, "eigenrays": _eigenray_table, "rays": _fan_table}


class _Model:
    """What arlpy asks of a model. An environment that we cannot trace is refused when it is run."""

    def supports(self, env: ArlpyEnv | None = None, task: str | None = None) -> bool:
        return task is None or task in _TABLES

    def run(self, env: ArlpyEnv, task: str, debug: bool, fname_base: str | None) -> "DataFrame":
        if task not in _TABLES:
            raise UserError(f"{MODEL} gives arrivals and rays, but no transmission loss.")
        if fname_base is not None:
            raise UserError(f"{MODEL} writes no files for 'fname_base'. Use uwasim.write_env.")
        return _TABLES[task](env)


def register_arlpy() -> None:
    """Make arlpy use uwabench's solver, so that it needs no Bellhop program.

    It then serves `compute_arrivals`, `compute_eigenrays` and `compute_rays`. The call also mends
    arlpy's plots, which otherwise fail under NumPy 2.

    Examples
    --------
    >>> import arlpy.uwapm as pm
    >>> uwasim.register_arlpy()
    >>> pm.models()[0]
    'uwabench'
    """
    from arlpy.uwapm import _models  # it has no public way to add one

    mend_plots()
    _models[:] = [(MODEL, _Model), *(model for model in _models if model[0] != MODEL)]
