"""Keep the shipped results true.

python benchmarks/ship_results.py renew [MODEL...]   compute the scores afresh, by default all
python benchmarks/ship_results.py confirm            after an edit that should change no answer
"""

import sys

import typer

import uwabench
from uwabench.models.registry import BUILT_IN
from uwabench.results import shipped

SUITES = ("core", "paper", "stress", "receivers", "measured", "quick")
# One kind of processor repeats a score exactly. Another rounds differently, and must renew.
TOLERANCE = 1e-3

app = typer.Typer(help=__doc__)


@app.command()
def renew(models: list[str] = typer.Argument(None)):  # noqa: B008
    def run(suite):
        named = [name for name in models or () if suite != "paper" or BUILT_IN[name].in_paper]
        return uwabench.run(suite, models=[*named, "oracle"] if models else ()).suites[0]

    shipped.ship([run(suite) for suite in SUITES])


@app.command()
def confirm():
    """Compute `quick` again for the models whose code has changed, and stamp those that agree."""
    if not (models := list(filter(shipped.is_outdated, shipped.shipped_models()))):
        return
    (suite,) = uwabench.run("quick", models=models).suites
    for model in models:
        stored = shipped.scores_of(model)
        pairs = [(task.results[model], stored[task.identity]) for task in suite.tasks]
        change = max(abs(now.fold_mae / then.fold_mae - 1).max() for now, then in pairs)
        print(f"{model}: the MAE of a fold changed by up to {change:.2%}")
        if change <= TOLERANCE:
            shipped.stamp(model, BUILT_IN[model].fingerprint)
    if changed := " ".join(filter(shipped.is_outdated, models)):
        sys.exit(f"The answers have changed. Run: python {sys.argv[0]} renew {changed}")


if __name__ == "__main__":
    app()
