"""One environment's eigenrays on one core, beside Bellhop (`pelagic`) at its fastest settings.

Bellhop gets a prepared case, and only the narrow fan and coarse steps that each channel allows.
Over a slope, those are the cheapest that give 95% of the strong rays within 30 us and 1 dB.
We search every launch angle.
"""

import numpy as np
import pytest

from uwasim.propagation.bathymetry import Bathymetry
from uwasim.propagation.bellhop.env import write_env
from uwasim.propagation.boundaries import Bottom
from uwasim.propagation.environment import Environment, Profile
from uwasim.propagation.search import find_eigenrays

SAND = Bottom(1650, 1900, 0.8)
STILL = Profile.constant(1500)
THERMOCLINE = Profile([0, 20, 45, 100], [1520, 1520.3, 1495, 1490])
_depth_m = np.linspace(0, 5000, 51)
_scaled = 2 * (_depth_m - 1300) / 1300
MUNK = Profile(_depth_m, 1500 * (1 + 0.00737 * (_scaled - 1 + np.exp(-_scaled))))
WEDGE = Bathymetry([0, 300], [15, 8])
RIDGE = Bathymetry([0, 500, 750, 1000, 1500], [60, 60, 30, 55, 60])
SLOPE = Bathymetry([0, 1200, 3000], [100, 85, 55])

# The environment, then Bellhop's beams, widest angle (degrees) and step (m).
CASES = {
    "isovelocity, 10 m": (Environment(10, 312, 17e3, 4.3, 6.1, STILL, SAND), 101, 30, 30),
    "isovelocity, 15 m": (Environment(15, 200, 13e3, 11, 10, STILL, SAND), 151, 35, 45),
    "thermocline": (Environment(100, 3000, 13e3, 30, 60, THERMOCLINE, SAND), 3201, 30, 5),
    "Munk": (Environment(5000, 50e3, 1e3, 1000, 800, MUNK, SAND), 2401, 35, 100),
    "wedge": (Environment(15, 300, 13e3, 8, 4, STILL, SAND, bathymetry=WEDGE), 51, 18, 45),
    "ridge": (Environment(60, 1500, 13e3, 30, 40, STILL, SAND, bathymetry=RIDGE), 3201, 25, 180),
    "thermocline over a slope": (
        Environment(100, 3000, 13e3, 30, 40, THERMOCLINE, SAND, bathymetry=SLOPE),
        *(3201, 16, 10),
    ),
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
