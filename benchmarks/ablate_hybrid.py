"""What each part of `hybrid` is worth: python benchmarks/ablate_hybrid.py [MODEL ...]

It prints geometric means of the MAE over the sites, times 1000, for each variant and for any other
models named. The data have a seed of their own, so the benchmark's test rows play no part.
"""

import sys
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from scipy.stats import gmean

from uwabench import Inputs, load_data
from uwabench.cirs import spectra
from uwabench.models.physics.hybrid import Hybrid
from uwabench.running.entrants import resolve_model
from uwadata.dataset import concatenate
from uwasim.scenario.sites import site_names

SEED = 1


def unaligned(cir, window, lead_taps):
    return spectra.to_taps(spectra.tapered(spectra.at_pilots(cir)))


def mean_of_quiet_taps(tap_power, quiet, n_early):
    return (np.vecdot(quiet, tap_power) / quiet.sum(axis=1))[:, None]


# Changes to the settings, and functions of uwabench.models.physics to replace.
VARIANTS = {
    "hybrid": ({}, {}),
    "formula alone": ({"learning_rate": 0}, {}),
    "no fall-back on the formula": ({"fallback_rate": 0}, {}),
    "no penalty on corrections": ({"correction_penalty": 0, "weight_decay": 0}, {}),
    "no taper": ({}, {"alignment.tapered": lambda response: response}),
    "tail taken for noise": ({}, {"separation._floor": mean_of_quiet_taps}),
    "no alignment": ({}, {"margins.aligned": unaligned}),
}


def scores(name):
    changes, replacements = VARIANTS.get(name, ({}, {}))
    sites = {site: load_data(site, seed=SEED, jobs=1) for site in site_names()}
    held = {site: data.packet // 8 % 4 == 0 for site, data in sites.items()}

    def errors(train, tested):
        model = Hybrid(changes) if name in VARIANTS else resolve_model(name).build(0)
        model.fit(Inputs.of(train, packets=True), train.ber)
        tests = [sites[site][held[site]] for site in tested]
        return [np.abs(model.predict(Inputs.of(test)) - test.ber).mean() for test in tests]

    in_domain, transfer, unseen = [], [], []
    with ExitStack() as stack:
        for target, replacement in replacements.items():
            stack.enter_context(patch(f"uwabench.models.physics.{target}", replacement))
        for site, data in sites.items():
            others = [other for other in sites if other != site]
            at_home, *away = errors(data[~held[site]], [site, *others])
            in_domain.append(at_home)
            transfer += away
            unseen += errors(concatenate([sites[other][::4] for other in others]), [site])
    return " | ".join([name, *(f"{1e3 * gmean(e):.2f}" for e in (in_domain, transfer, unseen))])


if __name__ == "__main__":
    print("| Variant | In-domain | Transfer | Unseen |\n|---|---|---|---|")
    for name in [*VARIANTS, *sys.argv[1:]]:
        print(f"| {scores(name)} |", flush=True)
