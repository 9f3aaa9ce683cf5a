"""`uwabench list`."""

import typer

from uwabench.models.registry import MODELS
from uwabench.tasks.families import SUITES, TASKS
from uwadata.trials import TRIALS, is_supplied
from uwasim.campaigns.replay.ready import REPLAYS
from uwasim.scenario.sites import site_description, site_names

commands = typer.Typer()


@commands.command("list")
def list_names() -> None:
    """List the built-in data, models, suites and tasks."""
    supplied = {False: "not public, and not supplied yet", True: "supplied"}
    sections = {
        "Simulated data": {name: site_description(name) for name in site_names()},
        "Replayed data, after 'uwabench fetch NAME'": REPLAYS,
        "Measured data, after 'uwabench import FILE... --trial NAME'": {
            name: f"{trial.description} ({supplied[is_supplied(name)]})"
            for name, trial in TRIALS.items()
        },
        "Models": MODELS,
        "Suites": SUITES,
        "Tasks": TASKS,
    }
    for title, entries in sections.items():
        width = max(map(len, entries))
        print(
            title, *(f"  {name:<{width}}  {text}" for name, text in entries.items()), "", sep="\n"
        )
