"""`list`, `info`, `simulate` and `rays`: what data there are, and making more."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uwabench.cli.options import Cluster, Jobs, Output, Seed, Settings
from uwabench.models.policies.registry import POLICIES
from uwabench.models.registry import MODELS
from uwabench.report.figure_files import FIGURE_FILE, save_figure
from uwabench.tasks.families import SUITES, TASKS
from uwadata.errors import UserError
from uwadata.sources.trials import TRIALS, is_supplied
from uwasim.campaigns.replay.ready import REPLAYS
from uwasim.scenario.sites import is_scenario, site_description, site_names

if TYPE_CHECKING:
    from uwasim.propagation.eigenrays import Eigenrays


def list_names() -> None:
    """List the built-in data, models, suites and tasks."""
    from uwadata.sources import aquaapp

    supplied = {False: "not public, and not supplied yet", True: "supplied"}
    sections = {
        "Simulated data": {name: site_description(name) for name in site_names()},
        "Replayed data, after 'uwabench fetch NAME'": REPLAYS,
        "Measured data, after 'uwabench fetch aquaapp'": {
            name: site.description for name, site in aquaapp.SITES.items()
        },
        "Measured data, after 'uwabench import FILE... --trial NAME'": {
            name: f"{trial.description} ({supplied[is_supplied(name)]})"
            for name, trial in TRIALS.items()
        },
        "Models": MODELS,
        "Policies, for adaptation": POLICIES,
        "Suites": SUITES,
        "Tasks": TASKS,
    }
    for title, entries in sections.items():
        width = max(map(len, entries))
        print(
            title, *(f"  {name:<{width}}  {text}" for name, text in entries.items()), "", sep="\n"
        )


def info(
    data: Annotated[str, typer.Argument(metavar="DATA", help="A built-in name or a file.")],
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Draw CIRs, their scattering function and crossplots to a PNG, PDF or SVG file.",
        ),
    ] = None,
    row: Annotated[
        int | None, typer.Option(min=0, help="The CIR to draw.", show_default="of median SNR")
    ] = None,
    settings: Settings = None,
) -> None:
    """Summarise a dataset: its kind, size, link, labels and conditions, and why its BER is high."""
    from uwabench.report.summary import summarise
    from uwabench.tasks.data import data_name, load_data
    from uwasim.support.settings import parse_settings

    if settings and not is_scenario(data):
        raise UserError(f"--set changes a scenario, and {data} is not one.")
    if plot:
        FIGURE_FILE.check(plot, [data])
    elif row is not None:
        raise UserError("--row chooses the CIR to draw, so it needs --plot FILE.png.")
    dataset, name = load_data(data, settings=parse_settings(settings)), data_name(data)
    if plot:
        from uwabench.report.summary_plot import plot_summary

        save_figure(plot_summary(dataset, name, row), plot)
    typer.echo(summarise(dataset, name) + (f"\n\nDrew {plot}." if plot else ""))


def simulate(
    scenario: Annotated[str, typer.Argument(help="A built-in site, a .toml or a Bellhop .env.")],
    output: Output,
    packets: Annotated[
        int | None, typer.Option(min=1, help="How many to send.", show_default="the scenario's")
    ] = None,
    seed: Seed = 0,
    settings: Settings = None,
    oracle: Annotated[bool, typer.Option(help="Also store ber_oracle, which is slow.")] = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Simulate CIR and BER pairs, and write them to an .h5, .mat or .npz file."""
    from uwasim.campaigns.simulation import simulate_to_file
    from uwasim.support.settings import parse_settings

    n_rows = simulate_to_file(
        scenario,
        output,
        packets=packets,
        seed=seed,
        settings=parse_settings(settings),
        oracle=oracle,
        jobs=jobs,
        cluster=cluster,
    )
    print(f"Wrote {n_rows:,} simulated rows to {output}")


def rays(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SCENARIO", help="A site, a scenario's .toml, or a Bellhop .env or .arr file."
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list, no table.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw to this PNG, PDF or SVG file.")] = None,
    env: Annotated[
        Path | None, typer.Option(help="Write this Bellhop .env file, and any .bty.")
    ] = None,
    settings: Settings = None,
) -> None:
    """List and plot a channel's eigenrays."""
    from uwabench.api.rays import load_rays
    from uwasim.propagation.bellhop.env import write_env
    from uwasim.support.settings import parse_settings

    channel = load_rays(source, parse_settings(settings))
    found, environment = channel.eigenrays, channel.environment
    if plot:
        FIGURE_FILE.check(plot, channel.files)
    if env:
        if env.suffix.lower() != ".env":
            raise UserError(f"End the name {env} with .env.")
        if environment is None:
            raise UserError("Given arrivals have no environment to write. Leave out --env.")
        write_env(environment, env, channel.files)
    if plot:
        from uwabench.report.ray_plot import plot_rays

        save_figure(plot_rays(found, environment, title=Path(source).name), plot)
    is_sloping = environment is not None and environment.is_sloping
    print(json.dumps(found.records(grazing=is_sloping), indent=1) if as_json else _table(found))


def _table(found: "Eigenrays") -> str:
    import numpy as np

    if not len(found):
        return "No ray reaches the receiver: it is in a shadow zone."
    columns = {
        "delay (ms)": (1000 * found.delay_s, ".4f"),
        "level (dB)": (found.level_db, ".2f"),
        "phase (deg)": (np.angle(found.amplitude, deg=True).round(1) % 360, "z.1f"),
        "surface": (found.surface_bounces, "d"),
        "bottom": (found.bottom_bounces, "d"),
        "launch (deg)": (found.launch_angle_deg, "z.2f"),
        "arrival (deg)": (found.arrival_angle_deg, "z.2f"),
    }
    cells = [
        [name, *(format(value, spec).rjust(len(name)) for value in values)]
        for name, (values, spec) in columns.items()
    ]
    note = f"{len(found)} eigenrays. Levels are re 1 m, unabsorbed. Positive angles point down."
    return "\n".join([*map("  ".join, zip(*cells, strict=True)), note])
