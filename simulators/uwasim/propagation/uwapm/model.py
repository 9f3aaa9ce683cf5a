"""Our rays as arlpy's tables, and as a model that arlpy calls in place of Bellhop."""

import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from uwadata.arrays import Floats
from uwadata.errors import UserError
from uwasim.propagation.arcs import trace_ray
from uwasim.propagation.boundaries import DB_PER_NEPER
from uwasim.propagation.eigenrays import Eigenrays
from uwasim.propagation.environment import Environment
from uwasim.propagation.search import find_eigenrays
from uwasim.propagation.uwapm.env import ArlpyEnv, Survey
from uwasim.propagation.uwapm.plots import mend_plots
from uwasim.propagation.water import thorp_db_per_m

if TYPE_CHECKING:
    from pandas import DataFrame

MODEL = "uwabench"
FAN_RAYS = 50  # where `nbeams` leaves it open, as in Bellhop
TOUCH_M = 1e-4
_POSITIONS = ("tx_depth", "rx_depth", "rx_range")
_NO_RAYS = Eigenrays(*(np.empty(0, kind) for kind in (float, complex, int, int, float, float)))


def arlpy_arrivals(env: ArlpyEnv) -> "DataFrame":
    """The table of `arlpy.uwapm.compute_arrivals`, for every transmitter and receiver.

    As in arlpy, `arrival_amplitude` is conj(a) exp(-2j pi f t) for our amplitude a, where t is the
    `complex_time_of_arrival`, whose imaginary part is Thorp's absorption. In a grid of receivers,
    those that are out of the water have no rows.
    """
    from pandas import DataFrame

    mend_plots()
    survey, parts = Survey.of(env), []
    listed_m = survey.positions_m
    is_grid = len(listed_m["receiver_depth_m"]) * len(listed_m["range_m"]) > 1
    for position in itertools.product(*map(enumerate, listed_m.values())):
        indices, metres = zip(*position, strict=True)
        rays, time_s = _NO_RAYS, np.empty(0, complex)
        if not is_grid or _is_in_water(survey, *metres):
            environment = survey.environment(dict(zip(listed_m, metres, strict=True)))
            rays = _launched(environment, survey)
            time_s = rays.delay_s - 1j * _absorption_s(rays, environment)
        carrier = np.exp(-2j * np.pi * survey.channel["frequency_hz"] * time_s)
        names = [*(f"{name}_ndx" for name in _POSITIONS), *_POSITIONS]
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


def _is_in_water(survey: Survey, source_m: float, receiver_m: float, range_m: float) -> bool:
    seabed = survey.channel["bathymetry"]
    water_m = seabed.depth_at(range_m) if seabed else survey.channel["water_depth_m"]
    return bool(0.001 <= receiver_m <= water_m and (range_m or receiver_m != source_m))


def _launched(environment: Environment, survey: Survey) -> Eigenrays:
    """The eigenrays within the environment's fan."""
    low_deg, high_deg = sorted(survey.launch_deg)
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
    survey = Survey.of(env)
    environment = survey.environment({})
    rays = _launched(environment, survey)
    courses = [np.column_stack(trace_ray(environment, a)) for a in rays.launch_angle_deg]
    return _ray_table(rays.launch_angle_deg, rays.surface_bounces, rays.bottom_bounces, courses)


def _fan_table(env: ArlpyEnv) -> "DataFrame":
    survey = Survey.of(env)
    if max(map(abs, survey.launch_deg)) >= 90:
        raise UserError("A fan of rays needs 'min_angle' and 'max_angle' within 90 degrees.")
    # No receiver plays a part, so one is put just under the surface, as far off as there is water.
    at_source = survey.environment({"range_m": 0.01, "receiver_depth_m": 0.001})
    ranges_m = np.linspace(survey.positions_m["range_m"].max(), 0, 1001).tolist()
    far_m = next(range_m for range_m in ranges_m if at_source.depth_at(range_m) > 0.001)
    environment = survey.environment({"range_m": far_m, "receiver_depth_m": 0.001})
    launch_deg = np.linspace(*survey.launch_deg, int(env["nbeams"]) or FAN_RAYS)
    courses = [np.column_stack(trace_ray(environment, angle)) for angle in launch_deg]
    seabed = environment.bathymetry
    surface, bottom = [], []
    for range_m, depth_m in (course.T for course in courses):
        floor_m = seabed.depth_at(range_m) if seabed else environment.water_depth_m
        surface.append(_touches(depth_m))
        bottom.append(_touches(floor_m - depth_m))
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
    """Make uwabench arlpy's first choice for `compute_arrivals`, `_eigenrays` and `_rays`."""
    from arlpy.uwapm import _models  # it has no public way to add one

    mend_plots()
    _models[:] = [(MODEL, _Model), *(model for model in _models if model[0] != MODEL)]
