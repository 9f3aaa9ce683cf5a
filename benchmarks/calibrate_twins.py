"""Print the twins' scores beside the rows of the paper's Tables 1 and 2 that they were fitted to.

Usage: python benchmarks/calibrate_twins.py [N_OTHER_SEEDS]

Seed 0 is the benchmark's data. The other seeds show how much of a match is luck.
"""

import sys

import numpy as np

from uwabench.models.classical import Classical
from uwabench.tasks.data import load_data
from uwabench.tasks.paper import N_FOLDS
from uwabench.tasks.splits import random_folds
from uwabench.tasks.task import TaskData
from uwasim.scenario.sites import TWINS

# Lucas and Wang (2022), for KWAUG14 and SPACE08. Their dummy has 0.023 and 0.024 on the first.
PAPER = {
    "`dummy`, MAE": (0.0235, 0.021),
    "`linear-cir`, MAE": (0.022, 0.019),
    "`linear-cir`, r": (0.34, 0.47),
    "`linear-waveform`, MAE": (0.017, 0.017),
    "`linear-waveform`, r": (0.70, 0.63),
}


def fold_figures(fold):
    train, test = fold.train[0].data, fold.test.data
    figures = [np.abs(test.ber - np.median(train.ber)).mean()]
    for features in ("cir", "waveform"):
        predicted = Classical("linear", features).fit(train, train.ber).predict(test)
        figures += [np.abs(test.ber - predicted).mean(), np.corrcoef(test.ber, predicted)[0, 1]]
    return figures


def figures(twin, seed):
    """Those of PAPER, each as its mean over the paper's random folds."""
    source = TaskData.of(twin, load_data(twin, seed=seed, jobs=1))
    return np.mean([fold_figures(fold) for fold in random_folds(source, N_FOLDS)], axis=0)


def main(n_seeds=8):
    print(f"| Twin | Figure | Paper | Seed 0 | Seeds 1 to {n_seeds}: mean (least to most) |")
    print("|---|---|---|---|---|")
    for trial, twin in enumerate(TWINS):
        by_figure = np.transpose([figures(twin, seed) for seed in range(1 + n_seeds)])
        for (name, published), (own, *others) in zip(PAPER.items(), by_figure, strict=True):
            values = published[trial], own, np.mean(others), min(others), max(others)
            cells = [f"{value:.{4 if name.endswith('MAE') else 2}f}" for value in values]
            print("| `{}` | {} | {} | {} | {} ({} to {}) |".format(twin, name, *cells))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
