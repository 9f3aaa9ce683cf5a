"""The models that need no labels, row by row: python benchmarks/untrained_models.py [DATA ...]

DATA are labelled files or sites, and by default the built-in sites. A site gets a seed of its own,
so the benchmark's test rows play no part.
"""

import sys

import numpy as np

from uwabench import Inputs, load_data, load_model
from uwasim.scenario.sites import site_names

SEED = 1

print("| Data | Median | `q-function` | `pretrained` | Its bias | Its intervals cover |")
print("|---" * 6 + "|")
for name in sys.argv[1:] or site_names():
    data = load_data(name, seed=SEED, jobs=1) if name in site_names() else load_data(name)
    X, ber = Inputs.of(data, hydrophones=True), data.ber
    formula = load_model("q-function").predictor.predict(X)
    median, low, high = load_model("pretrained").predictor.answers(X).values()
    errors = [f"{np.abs(each - ber).mean():.4f}" for each in (np.median(ber), formula, median)]
    bias, covered = np.mean(median - ber), np.mean((low <= ber) & (ber <= high))
    print(f"| `{name}` | {' | '.join(errors)} | {bias:+.4f} | {covered:.0%} |", flush=True)
