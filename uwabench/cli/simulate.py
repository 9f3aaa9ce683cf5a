"""`uwabench simulate`."""

from typing import Annotated

import typer

from uwabench.cli.options import Cluster, Jobs, Output, Seed, Settings

commands = typer.Typer()


@commands.command()
def simulate(
    scenario: Annotated[str, typer.Argument(help="A built-in site, a .toml or a Bellhop .env.")],
    output: Output,
    packets: Annotated[int | None, typer.Option(min=1, show_default="the scenario's")] = None,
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
