import arlpy.uwapm as pm
import numpy as np
import pandas as pd
import pytest

import uwabench
import uwasim
from uwabench.tasks.catalogue import Catalogue, by_name
from uwadata.errors import UserError

SSP = [[0, 1524], [8, 1521], [19, 1508], [26, 1506], [44, 1509]]
SLOPE = [[0, 40], [300, 31], [700, 36]]


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setattr(pm, "_models", list(pm._models))
    uwasim.register_arlpy()


@pytest.fixture
def bellhop():
    pytest.importorskip("pelagic.arlpy").register()
    return "pelagic"


def shelf(**changes):
    fields = {"soundspeed": SSP, "depth": 40, "tx_depth": 21, "rx_depth": 13, "rx_range": 700}
    return pm.create_env2d(**{**fields, "min_angle": -9, "max_angle": 13, **changes})


@pytest.mark.parametrize(
    "changes",
    [
        {"soundspeed": 1490, "tx_depth": [5, 21], "rx_depth": [13, 30], "rx_range": [300, 700]},
        {"depth": SLOPE, "bottom_soundspeed": 1700, "bottom_absorption": 0.7},
        {"soundspeed_interp": pm.linear, "bottom_density": 1900, "rx_range": 350},
    ],
)
def test_arrivals_are_those_that_arlpy_gets_from_bellhop(changes, bellhop):
    env = shelf(**changes, nbeams=1101, frequency=2000)
    ours, theirs = pm.compute_arrivals(env), pm.compute_arrivals(env, model=bellhop)
    assert ours.dtypes.to_dict() == theirs.dtypes.to_dict()
    assert ours.index[0] == theirs.index[0]
    # Bellhop may share a ray between two rows.
    theirs["is_down"], ours["is_down"] = theirs.angle_of_arrival > 0, ours.angle_of_arrival > 0
    keys = [*ours.columns[:6], "surface_bounces", "bottom_bounces", "is_down"]
    ours, theirs = (table.groupby(keys).arrival_amplitude.sum() for table in (ours, theirs))
    assert np.linalg.norm(ours.sub(theirs, fill_value=0)) < 0.08 * np.linalg.norm(theirs)


def test_the_amplitude_holds_the_carrier_and_thorps_absorption():
    direct = uwasim.arlpy_arrivals(pm.create_env2d(frequency=10_000, rx_depth=5)).iloc[0]
    level = 1e-3 * 10 ** (-1.19 / 20)
    assert direct.arrival_amplitude == pytest.approx(level * np.exp(-2j * np.pi * 1e7 / 1500), 1e-3)


def test_rays_reach_the_receiver_and_plot(monkeypatch):
    shown = []
    monkeypatch.setattr("arlpy.plot._show", shown.append)
    env = shelf(depth=SLOPE)
    rays, arrivals = pm.compute_eigenrays(env), pm.compute_arrivals(env)
    assert np.median([abs(course[-1] - (700, 13)).max() for course in rays.ray]) < 0.1
    pm.plot_rays(rays, env=env)
    pm.plot_arrivals(arrivals[:3])
    assert len(shown) == 2
    assert np.count_nonzero(pm.arrivals_to_impulse_response(arrivals, fs=1e6)) == len(arrivals)


def test_a_fan_bounces_as_in_bellhop(bellhop):
    env = shelf(depth=SLOPE, nbeams=9)
    ours, theirs = (pm.compute_rays(env, model=model) for model in (None, bellhop))
    assert ours.iloc[:, :3].to_numpy() == pytest.approx(theirs.iloc[:, :3].to_numpy())


def test_a_fan_may_run_onto_a_beach():
    fan = pm.compute_rays(pm.create_env2d(depth=[[0, 30], [1000, 0]], nbeams=3))
    assert 900 < fan["ray"][1][:, 0].max() < 1000


@pytest.mark.parametrize("nbeams", [None, -1, 1e9])
def test_a_fan_needs_a_possible_number_of_rays(nbeams):
    with pytest.raises(UserError, match="'nbeams'"):
        pm.compute_rays(shelf(nbeams=nbeams))


def test_a_grid_passes_over_receivers_that_are_out_of_the_water():
    table = pm.compute_arrivals(shelf(depth=SLOPE, rx_depth=[0, 34], rx_range=[300, 700]))
    assert {*zip(table.rx_depth_ndx, table.rx_range_ndx, strict=True)} == {(1, 1)}


def test_an_environment_is_a_scenario(tmp_path):
    env, settings = shelf(depth=SLOPE, rx_depth=[13, 20]), {"geometry.receiver_depth_m": 20}
    place = uwabench.load_rays(env, {"receiver_depth_m": 20}).environment
    uwasim.write_env(place, tmp_path / "same.env")
    data = uwabench.simulate(env, packets=1, settings=settings)
    assert data.identity == uwabench.simulate(tmp_path / "same.env", packets=1).identity
    with pytest.raises(UserError, match=r"receiver depths are 13, 20 m\. Set receiver_depth_m"):
        uwabench.simulate(env)


def test_an_environment_is_data_for_the_benchmark():
    env = shelf(name="pier", soundspeed=1500)
    catalogue = Catalogue(by_name(env), packets=1, jobs=1)
    assert catalogue.source("pier").ber == pytest.approx(uwabench.simulate(env, packets=1).ber)
    assert uwabench.load_data(env, packets=1).identity == uwabench.simulate(env, packets=1).identity
    with pytest.raises(UserError, match="Two datasets are called 'pier'"):
        uwabench.run(data=[env, {**env, "frequency": 9000}])


def test_the_benchmark_runs_on_an_environment():
    env = shelf(name="pier", soundspeed=1500, rx_range=100, frequency=8000)
    board = uwabench.run(data=env, models="dummy", packets=12, jobs=1)
    (task,) = board.table.itertuples()
    assert "pier" in task.task
    assert 0 < task.mae < 0.5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"surface": [[0, 0], [700, 1]]}, "'surface'"),
        ({"tx_directionality": [[-90, 0], [90, -10]]}, "'tx_directionality'"),
        ({"depth": SLOPE, "depth_interp": pm.curvilinear}, "'depth_interp'"),
        ({"soundspeed": pd.DataFrame({0: 1500, 900: 1510}, [0, 10, 20, 40])}, "with range"),
        ({"tx_depth": 90}, "tx_depth cannot exceed"),
        ({"wind": 3}, "Unknown key: wind"),
        ({"tx_depth": "deep"}, "not valid"),
        ({"rx_range": np.inf}, "'rx_range' must be"),
    ],
)
def test_what_cannot_be_traced_is_refused_by_name(changes, message):
    with pytest.raises(UserError, match=message):
        uwasim.load_recipe({**shelf(), **changes})
