"""Our eigenrays beside those of two builds of Bellhop.

bellhop_cases.jsonl is the output of Fortran Bellhop (the aubellhop 0.2.1 wheel; 40,001 hat beams
over +-80 degrees; rows of neighbouring beams merged) for 40 invented environments. A path is:
delay, real and imaginary amplitude, surface and bottom bounces, launch and arrival angles, and
whether a second run and a separate closed-form solver both confirmed it.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from uwasim.propagation.bellhop.arrivals import read_arrivals
from uwasim.propagation.bellhop.env import write_env
from uwasim.propagation.boundaries import Bottom
from uwasim.propagation.eigenrays import Eigenrays
from uwasim.propagation.environment import Environment, Profile
from uwasim.propagation.search import find_eigenrays

CASES = [*map(json.loads, Path(__file__).with_name("bellhop_cases.jsonl").read_text().splitlines())]


def agreement(ours, theirs, level_db, delay_s=1e-6, phase_deg=1):
    """Which of their paths (rows) match which of ours (columns)."""

    def apart(name):
        return np.abs(getattr(theirs, name)[:, None] - getattr(ours, name))

    return (
        (apart("delay_s") <= delay_s * (1 + ours.delay_s))
        & (apart("level_db") <= level_db)
        & (np.abs(np.angle(theirs.amplitude[:, None] / ours.amplitude, deg=True)) <= phase_deg)
        & (apart("surface_bounces") + apart("bottom_bounces") == 0)
        & (np.maximum(apart("launch_angle_deg"), apart("arrival_angle_deg")) <= 0.05)
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_case(case):
    environment = Environment(*case["geometry"], Profile(*case["profile"]), Bottom(*case["bottom"]))
    delay_s, real, imaginary, *rest, confirmed = np.array(case["paths"]).T
    theirs = Eigenrays(delay_s, real + 1j * imaginary, *rest)
    ours = find_eigenrays(environment, max_launch_deg=80)
    level_db = 0.01 if environment.profile.is_constant else 0.15

    assert agreement(ours, theirs[confirmed == 1], level_db).any(1).all()
    assert abs(len(ours) - len(theirs)) <= 1
    assert (np.diff(ours.delay_s) >= 0).all()


def random_environment(rng):
    depth_m = 10 ** rng.uniform(1, 3)
    corners_m = np.sort([0, *rng.uniform(0, depth_m, rng.integers(0, 4)), depth_m])
    speeds = 1500 + np.cumsum(rng.normal(0, 6, len(corners_m)))
    bottom = Bottom(rng.uniform(1450, 1900), rng.uniform(1300, 2200), rng.uniform(0.1, 1))
    ends_m = rng.uniform(0.05, 0.95, 2) * depth_m
    range_m = depth_m * rng.uniform(3, 40)
    return Environment(depth_m, range_m, 12e3, *ends_m, Profile(corners_m, speeds), bottom)


@pytest.mark.parametrize("seed", range(8))
def test_random_environment_through_pelagic(seed, tmp_path):
    """All the way round: our .env file, its solver, and our reading of its .arr file."""
    pelagic = pytest.importorskip("pelagic")
    environment = random_environment(np.random.default_rng(seed))
    write_env(environment, tmp_path / "case.env")
    pelagic.bellhop.load(tmp_path / "case.env").run().write_native(tmp_path / "out")
    theirs = read_arrivals(next(tmp_path.rglob("*.arr")))
    ours = find_eigenrays(environment)

    # The tolerances are those of its finite steps and beams, and close up as they are made finer.
    assert len(theirs) == len(ours)
    assert agreement(ours, theirs, level_db=0.5, delay_s=1e-5, phase_deg=3).any(0).all()
