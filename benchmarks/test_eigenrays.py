"""One environment's eigenrays on one core, beside Bellhop (`pelagic`) at its fastest settings.

Bellhop gets a prepared case, and only the narrow fan and coarse steps that each channel allows.
We search every launch angle.
"""

import numpy as np
import pytest

from uwasim.propagation.bellhop.env import write_env
from uwasim.propagation.environment import Bottom, Environment, Profile
from uwasim.propagation.search import find_eigenrays

SAND = Bottom(1650, 1900, 0.8)
STILL = Profile.constant(1500)
THERMOCLINE = Profile([0, 20, 45, 100], [1520, 1520.3, 1495, 1490])
_depth_m = np.linspace(0, 5000, 51)
_scaled = 2 * (_depth_m - 1300) / 1300
MUNK = Profile(_depth_m, 1500 * (1 + 0.00737 * (_scaled - 1 + np.exp(-_scaled))))

# The environment, then Bellhop's beams, widest angle (degrees) and step (m).
CASES = {
    "isovelocity, 10 m": (Environment(10, 312, 17e3, 4.3, 6.1, STILL, SAND), 101, 30, 30),
    "isovelocity, 15 m": (Environment(15, 200, 13e3, 11, 10, STILL, SAND), 151, 35, 45),
    "thermocline": (Environment(100, 3000, 13e3, 30, 60, THERMOCLINE, SAND), 3201, 30, 5),
    "Munk": (Environment(5000, 50e3, 1e3, 1000, 800, MUNK, SAND), 2401, 35, 100),
}


@pytest.mark.parametrize("case", CASES)
def test_uwabench(benchmark, case):
    benchmark.group = f"eigenrays: {case}"
    assert len(benchmark(find_eigenrays, CASES[case][0])) > 10


@pytest.mark.parametrize("case", CASES)
def test_bellhop(benchmark, case, tmp_path, monkeypatch):
    monkeypatch.setenv("RAYON_NUM_THREADS", "1")
    pelagic = pytest.importorskip("pelagic")
    environment, n_beams, widest_deg, step_m = CASES[case]
    write_env(environment, tmp_path / "case.env")
    settings = pelagic.bellhop.load(tmp_path / "case.env").to_dict()
    settings["bellhop"]["angles"] = {"from": -widest_deg, "to": widest_deg, "count": n_beams}
    settings["bellhop"]["step"] = step_m
    benchmark.group = f"eigenrays: {case}"
    result = benchmark(pelagic.bellhop.Case.from_dict(settings).run)
    assert len(result.arrivals.amplitude) > 10
