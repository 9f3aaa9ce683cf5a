"""Each receiver's mean BER at each built-in site, on the same channels, bits and noise.

python benchmarks/compare_receivers.py
"""

from uwasim import simulate
from uwasim.scenario.sites import site_names

OMP, BANDED, MRC = {"estimator": "omp"}, {"equaliser": "banded"}, {"combiner": "mrc"}
RECEIVERS = {
    "Default": {},
    "OMP": OMP,
    "Banded, depth 1": BANDED,
    "Banded, depth 3": BANDED | {"banded_depth": 3},
    "MRC": MRC,
    "OMP, depth 3 and MRC": OMP | BANDED | MRC | {"banded_depth": 3},
}
# Every packet has weather of its own, so that a few of them cover the site.
SHARED = {"draws": "receivers", "weather_packets": 1, "geometry.hydrophones": 2, "modem.blocks": 10}


def mean_ber(site, keys):
    settings = SHARED | {f"modem.{key}": value for key, value in keys.items()}
    return simulate(site, packets=30, settings=settings, jobs=1).columns["ber"].mean()


if __name__ == "__main__":
    print("| Site |", " | ".join(RECEIVERS), "|\n" + "|---" * (1 + len(RECEIVERS)) + "|")
    for site in site_names():
        row = (f"{mean_ber(site, keys):.4f}" for keys in RECEIVERS.values())
        print(f"| `{site}` |", " | ".join(row), "|")
