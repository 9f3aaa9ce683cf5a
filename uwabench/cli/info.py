"""`uwabench info`."""

from pathlib import Path
from typing import Annotated

import typer

from uwabench.report.figure_files import FIGURE_FILE, save_figure
from uwadata.errors import UserError

commands = typer.Typer()


@commands.command()
def info(
    data: Annotated[str, typer.Argument(metavar="DATA", help="A built-in name or a file.")],
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw a CIR and crossplots to a PNG, PDF or SVG file."),
    ] = None,
    row: Annotated[
        int | None, typer.Option(min=0, help="The CIR to draw.", show_default="of median SNR")
    ] = None,
) -> None:
    """Summarise a dataset: its kind, size, link, labels and conditions."""
    from uwabench.data import data_name, load_data
    from uwabench.summary import summarise

    if plot:
        FIGURE_FILE.check(plot, [data])
    elif row is not None:
        raise UserError("--row chooses the CIR to draw, so it needs --plot FILE.png.")
    dataset, name = load_data(data), data_name(data)
    if plot:
        from uwabench.summary_plot import plot_summary

        save_figure(plot_summary(dataset, name, row), plot)
    typer.echo(summarise(dataset, name) + (f"\n\nDrew {plot}." if plot else ""))
