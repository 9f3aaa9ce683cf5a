"""How often intervals over seeds cover, and how often two groups of one model's seeds tie.

python benchmarks/seed_coverage.py made-up    errors whose true mean is known
python benchmarks/seed_coverage.py trained    many seeds of a real network, dealt into groups
"""

from types import SimpleNamespace

import numpy as np
import typer

import uwabench
from uwabench.scoring.bootstrap import ALPHA, StudentT
from uwabench.scoring.estimates import mean_log_scores
from uwabench.scoring.seeds import pooled

N_UNITS, N_TASKS = 25, 2
# The spread of log error that is due to a seed, to a seed in each fold, and to a seed in each unit.
CASES = {
    "None": (0, 0, 0),
    "Small, and alike on every unit": (0.03, 0, 0),
    "Large, and alike on every unit": (0.2, 0, 0),
    "Separate for each fold": (0, 0.2, 0),
    "Separate for each unit": (0, 0, 0.3),
    "All three": (0.05, 0.1, 0.2),
}

app = typer.Typer(help=__doc__)


def made_up_tasks(rng, spreads, n_seeds):
    """Two entries of one model, whose mean error is 1. One fit serves all the tasks."""

    def factor(spread, *shape):
        return np.exp(spread * rng.normal(size=shape) - spread**2 / 2)

    of_seed, of_fold, of_unit = spreads
    errors = (
        factor(0.3, N_TASKS, 1, 1, N_UNITS)
        * factor(of_seed, 2, n_seeds, 1)
        * factor(of_fold, 2, n_seeds, 5).repeat(N_UNITS // 5, axis=-1)
        * factor(of_unit, N_TASKS, 2, n_seeds, N_UNITS)
    )
    return [
        SimpleNamespace(
            spec=SimpleNamespace(group=""),
            unit=np.arange(N_UNITS) + 2 * N_UNITS * number,
            sums={"rows": np.ones(N_UNITS)},
            ber_floor=1e-6,
            results={
                name: SimpleNamespace(
                    seeds=range(n_seeds),
                    n_seeds=n_seeds,
                    sums={"absolute": each.mean(axis=0)},
                    by_seed={"absolute": each} if n_seeds > 1 else {},
                )
                for name, each in zip("ab", entries, strict=True)
            },
        )
        for number, entries in enumerate(errors)
    ]


def rates(spreads, n_seeds, trials):
    """The share of intervals that cover, and the share of pairs that tie."""
    rng = np.random.default_rng(0)
    draws = [made_up_tasks(rng, spreads, n_seeds) for _ in range(trials)]
    student = StudentT.of([task.unit for task in draws[0]])
    pairs = [mean_log_scores(tasks, "mae").estimate for tasks in draws]
    return (
        np.mean([abs(pair.value) < student.margin(pair) for pair in pairs]),
        np.mean([student.p_values(pair) > ALPHA for pair in pairs]),
    )


@app.command()
def made_up(trials: int = 2000):
    for name, spreads in CASES.items():
        cells = ("{:.0%}, {:.0%}".format(*rates(spreads, n, trials)) for n in (1, 2, 3, 5))
        print("|", " | ".join([name, *cells]), "|")


@app.command()
def trained(model: str = "mlp-cir", seeds: int = 60, trials: int = 500):
    (suite,) = uwabench.run("quick", models=model, seeds=seeds, jobs=1).suites
    rng, student = np.random.default_rng(0), StudentT.of([task.unit for task in suite.tasks])

    def entry(task, group):
        return pooled(task, [task.results[model].repeats[n] for n in group])

    def scores(a, b):
        tasks = [t.with_entries({"a": entry(t, a), "b": entry(t, b)}) for t in suite.tasks]
        return mean_log_scores(tasks, "mae").estimate

    for size in (1, 2, 3, 5):
        deals = (rng.choice(seeds, (2, size), replace=False) for _ in range(trials))
        ties = np.mean([student.p_values(scores(a, b)) > ALPHA for a, b in deals])
        print(f"{model}: two groups of {size} tie in {ties:.0%} of trials")


if __name__ == "__main__":
    app()
