"""Our eigenrays beside Bellhop's (`pelagic`), over random slopes, ridges and rough seabeds.

python benchmarks/compare_slopes.py [CASES]

Bellhop steps a little past each boundary, which blurs the levels of a fine fan. So it gets short
steps here, and the fan is run in parts to stay within its limit on points.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pelagic

from uwasim import Bathymetry, Bottom, Environment, Profile, find_eigenrays, write_env

GAP_DEG, PART_DEG, WIDEST_DEG, STEPS_A_DEPTH = 0.012, 6, 60, 40
COLUMNS = ("source_angle_degrees", "amplitude", "travel_time_s", "top_bounces", "bottom_bounces")


def random_environment(seed):
    rng = np.random.default_rng(seed)
    depth_m = 10 ** rng.uniform(1.2, 2.5)
    range_m = depth_m * rng.uniform(4, 30)
    crest, width = rng.uniform(0.3, 0.7), rng.uniform(0.1, 0.25)
    along, down = [
        ([0, 0.5, 1], np.linspace(1, rng.uniform(0.3, 0.8), 3)[:: rng.choice([-1, 1])]),
        ([0, crest - width, crest, crest + width, 1], [1, 1, rng.uniform(0.4, 0.8), 1, 1]),
        (np.linspace(0, 1, 12), 1 + np.cumsum(rng.normal(0, 0.05, 12))),
    ][seed % 3]
    seabed = Bathymetry(range_m * np.array(along), depth_m * np.array(down))
    top = rng.uniform(0.1, 0.4)
    layers_m = seabed.depth_m.max() * np.array([0, top, top + rng.uniform(0.1, 0.3), 1])
    thermocline = Profile(layers_m, [1520, 1520.3, 1520 - rng.uniform(5, 25), 1492])
    profile = thermocline if seed % 2 else Profile.constant(1500)
    bottom = Bottom(rng.uniform(1550, 1900), rng.uniform(1400, 2200), rng.uniform(0.1, 1))
    ends_m = rng.uniform(0.05, 0.95, 2) * seabed.depth_m[[0, -1]]
    return Environment(depth_m, range_m, 12e3, *ends_m, profile, bottom, bathymetry=seabed)


def bellhop_rays(environment):
    """Delays and levels. At a megahertz, Bellhop does not merge rays that arrive close together."""
    with tempfile.TemporaryDirectory() as folder:
        write_env(replace(environment, frequency_hz=1e6), Path(folder, "case.env"))
        case = pelagic.bellhop.load(Path(folder, "case.env")).to_dict()
    case["bellhop"]["step"] = environment.water_depth_m / STEPS_A_DEPTH
    parts = []
    for first in range(-WIDEST_DEG, WIDEST_DEG, PART_DEG):
        last, count = first + PART_DEG - GAP_DEG, round(PART_DEG / GAP_DEG)
        case["bellhop"]["angles"] = {"from": first, "to": last, "count": count}
        arrivals = pelagic.bellhop.Case.from_dict(case).run().arrivals
        parts.append(np.array([getattr(arrivals, name) for name in COLUMNS], float))
    rows = np.hstack(parts)
    launch_deg, share, delay_s, *bounces = rows[:, rows[0].argsort()]
    # Two neighbouring beams share each eigenray.
    is_new = (np.diff(launch_deg) > 1.5 * GAP_DEG) | np.diff(bounces).any(axis=0)
    starts = np.flatnonzero(np.append(True, is_new))
    amplitude = np.add.reduceat(share, starts)
    return np.add.reduceat(share * delay_s, starts) / amplitude, 20 * np.log10(amplitude)


def matched(some, others):
    """Whether each ray within 20 dB of the strongest has a twin within 30 us and 1 dB."""
    delay_s, level_db = np.array(some)[:, some[1] > some[1].max() - 20, None]
    return ((abs(delay_s - others[0]) < 30e-6) & (abs(level_db - others[1]) < 1)).any(axis=1)


found = {"Bellhop's rays that we have": [], "our rays that Bellhop has": []}
for place in map(random_environment, range(int(sys.argv[1]) if sys.argv[1:] else 30)):
    rays = find_eigenrays(place, max_launch_deg=WIDEST_DEG)
    pair = bellhop_rays(place), (rays.delay_s, rays.level_db)
    for cases, order in zip(found.values(), (1, -1), strict=True):
        cases.append(matched(*pair[::order]))
for name, cases in found.items():
    every, shares = np.concatenate(cases), np.array([case.mean() for case in cases])
    print(f"{name}: {every.mean():.1%} of {len(every):,}, and {shares.min():.0%} in the worst case")
