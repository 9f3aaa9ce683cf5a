"""`uwabench rays`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uwabench.cli.options import Settings
from uwabench.report.figure_files import FIGURE_FILE, save_figure
from uwadata.errors import UserError

if TYPE_CHECKING:
    from uwasim.propagation.eigenrays import Eigenrays

commands = typer.Typer()


@commands.command()
def rays(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SCENARIO", help="A site, a scenario's .toml, or a Bellhop .env or .arr file."
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list, no table.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw to this PNG, PDF or SVG file.")] = None,
    env: Annotated[Path | None, typer.Option(help="Write this Bellhop .env file.")] = None,
    settings: Settings = None,
) -> None:
    """List and plot a channel's eigenrays."""
    from uwabench.api.rays import load_rays
    from uwasim.propagation.bellhop.env import ENV_FILE, write_env
    from uwasim.support.settings import parse_settings

    channel = load_rays(source, parse_settings(settings))
    found, environment = channel.eigenrays, channel.environment
    if plot:
        FIGURE_FILE.check(plot, channel.sources)
    if env:
        ENV_FILE.check(env, channel.sources)
        if env.suffix.lower() != ".env":
            raise UserError(f"End the name {env} with .env.")
        if environment is None:
            raise UserError("Given arrivals have no environment to write. Leave out --env.")
        write_env(environment, env)
    if plot:
        from uwabench.report.ray_plot import plot_rays

        save_figure(plot_rays(found, environment, title=Path(source).name), plot)
    print(json.dumps(found.records(), indent=1) if as_json else _table(found))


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
