"""Keep the shipped results true.

python benchmarks/ship_results.py renew [MODEL...]   compute the scores afresh, by default all
python benchmarks/ship_results.py confirm            after an edit that should change no answer
"""

import sys

import typer

import uwabench
from uwabench.models.policies.registry import ENTRIES, POLICIES
from uwabench.models.registry import MODELS
from uwabench.results import shipped
from uwabench.results.merging import changes_by_seed
from uwabench.running.lineup import USUAL_ENTRIES

SUITES = ("core", "paper", "stress", "receivers", "measured", "adaptation", "quick")
# One kind of processor repeats a score exactly. Another rounds differently, and must renew.
TOLERANCE = 1e-3

app = typer.Typer(help=__doc__)


@app.command()
def renew(
    models: list[str] = typer.Argument(None),  # noqa: B008
    suite: list[str] = typer.Option(SUITES, help="Only this one. Confirm the others first."),  # noqa: B008
    seeds: int = typer.Option(3, min=1, help="Of each model that depends on a seed."),
):
    """Each suite is stored when it is done. That of `measured` needs `uwabench fetch aquaapp`."""
    known = [each.name for each in shipped.shipped_suites()]
    for name in suite:
        named = [model for model in models or () if model in USUAL_ENTRIES.get(name, MODELS)]
        if named or not models:
            references = ["oracle"] * (bool(named) and name not in [*known, "measured"])
            board = uwabench.run(name, models=[*named, *references], seeds=seeds)
            shipped.ship(board.suites, SUITES)


@app.command()
def confirm():
    """Compute one seed of a sample again where code has changed, and stamp those that agree."""
    models = list(filter(shipped.is_outdated, shipped.shipped_models()))
    for sample, kind in [("quick", MODELS), ("adaptation/shelf-sim", POLICIES)]:
        named = [model for model in models if model in kind]
        tasks = uwabench.run(sample, models=named).suites[0].tasks if named else []
        for model in named:
            stored = shipped.scores_of(model)
            change = max(
                max(changes_by_seed(t, stored[t.identity], t.results[model])) for t in tasks
            )
            print(f"{model}: the scores of a task changed by up to {change:.2%}")
            if change <= TOLERANCE:
                shipped.stamp(model, ENTRIES[model].fingerprint)
    if changed := " ".join(filter(shipped.is_outdated, models)):
        sys.exit(f"The answers have changed. Run: python {sys.argv[0]} renew {changed}")


if __name__ == "__main__":
    app()
