"""`map`: where a scenario's link works."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uwabench.cli.options import Jobs, Output, Seed, Settings
from uwabench.report.figure_files import FIGURE_FILE, save_figure
from uwadata.errors import UserError, counted

if TYPE_CHECKING:
    from uwasim.campaigns.coverage.coverage import Coverage


def map_scenario(
    scenario: Annotated[str, typer.Argument(help="A built-in site, a .toml or a Bellhop .env.")],
    output: Output,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw to this PNG, PDF or SVG file.")
    ] = None,
    desert: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the range table that the DESERT simulator reads."),
    ] = None,
    range_m: Annotated[
        tuple[float, float] | None,
        typer.Option(
            "--range", metavar="FROM TO", help="In metres.", show_default="to twice the scenario's"
        ),
    ] = None,
    depth_m: Annotated[
        tuple[float, float] | None,
        typer.Option(
            "--depth", metavar="FROM TO", help="The receiver's, in metres.", show_default="all"
        ),
    ] = None,
    grid: Annotated[str, typer.Option(metavar="NxM", help="How many ranges and depths.")] = "30x20",
    packets: Annotated[
        int | None,
        typer.Option(
            help="How many to send to each cell.", show_default="4 to 24, by the grid's size"
        ),
    ] = None,
    seed: Seed = 0,
    settings: Settings = None,
    jobs: Jobs = None,
) -> None:
    """Simulate BER, delivery ratio and goodput over range and depth, and write a .csv table."""
    from uwasim.campaigns.coverage.coverage import DESERT_FILE, MAP_FILE, map_coverage
    from uwasim.scenario.reading import read_scenario
    from uwasim.support.settings import parse_settings

    if not (counts := re.fullmatch(r"\s*(\d{1,9})\s*[xX,]\s*(\d{1,9})\s*", grid)):
        raise UserError(
            f"--grid is '{grid}'. Give the numbers of ranges and depths, such as 30x20."
        )
    overrides = parse_settings(settings)
    _, inputs = read_scenario(scenario, overrides)
    outputs = {MAP_FILE: output, FIGURE_FILE: plot, DESERT_FILE: desert}
    for kind, path in outputs.items():
        if path:
            kind.check(path, inputs)
    if desert and desert.resolve() in (output.resolve(), plot and plot.resolve()):
        raise UserError(f"{desert} is named for two outputs. Give --desert a name of its own.")

    found = map_coverage(
        scenario,
        range_m=range_m,
        depth_m=depth_m,
        grid=(int(counts[1]), int(counts[2])),
        packets=packets,
        seed=seed,
        settings=overrides,
        jobs=jobs,
    )
    found.save(output)
    cells = counted(len(found.table), "simulated cell")
    print(f"{_overview(found)}\n\nWrote {cells} to {output}")
    if desert:
        found.save_desert(desert)
        print(f"Wrote the delivery ratio at {found.own_depth_m:g} m deep to {desert}")
    if plot:
        from uwabench.report.coverage_plot import plot_coverage

        save_figure(plot_coverage(found, Path(scenario).stem), plot)
        print(f"Drew {plot}")


def _overview(found: "Coverage") -> str:
    """The cells at one depth."""
    from uwabench.report.text import limits

    cells = found.table[found.table["depth_m"] == found.own_depth_m].to_dict("records")
    form = "{:>9}  {:<28}{:<21}{:<24}{}"
    lines = [
        f"Simulated at {found.own_depth_m:g} m deep, with 95% intervals from "
        f"{cells[0]['packets']} packets a cell. BER and delivery are for {cells[0]['own_mode']}.",
        form.format("range (m)", "BER", "delivery ratio", "goodput (bit/s)", "best mode"),
    ]
    for cell in cells:
        figures = [
            f"{cell[name + unit]:{spec}} "
            f"({limits(cell[f'{name}_low{unit}'], cell[f'{name}_high{unit}'], spec)})"
            for name, unit, spec in (
                ("ber", "", ".4f"),
                ("delivery_ratio", "", ".2f"),
                ("goodput", "_bps", ".0f"),
            )
        ]
        mode = cell["best_mode"] + ", in shadow" * cell["in_shadow"]
        lines.append(form.format(f"{cell['range_m']:.6g}", *figures, mode))
    lines.append(
        "Each packet is scored in the mode that the others choose, so where two modes are close "
        "the goodput is lower than either's."
    )
    return "\n".join(lines)
