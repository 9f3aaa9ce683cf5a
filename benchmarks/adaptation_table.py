"""Print the table of docs/adaptation.md, from the shipped results or from the folder of a run.

python benchmarks/adaptation_table.py [RUN]

The figures after the table need the episodes, which take minutes to simulate if not cached.
"""

import sys

import numpy as np

import uwabench
from uwabench.report.standings import rank_text
from uwabench.report.text import limits, number_text
from uwabench.tasks.adaptation import adaptation
from uwabench.tasks.catalogue import Catalogue
from uwasim.scenario.sites import site_names

board = uwabench.leaderboard(*sys.argv[1:])
(standings,) = (each for each in board.standings if each.suite.name == "adaptation")
print("| Entry | Rank | Goodput, bit/s | Gain (95% interval) | By site | Failed frames | MAE |")
print("|---" * 7 + "|")
for row in standings.shown:
    gains = [rows[row.model].gain for rows in standings.by_task.values()]
    cells = [
        f"`{row.model}`",
        rank_text(row) if row.league == "CIR only" else "Apart",
        f"{row.goodput:.0f}",
        f"{row.gain:+z.1%} ({limits(row.gain_low, row.gain_high, '+z.1%')})",
        limits(min(gains), max(gains), "+z.1%"),
        f"{row.failed_share:.0%}",
        number_text(row.mae, ".4f"),
    ]
    print("|", " | ".join(cells), "|")
print("", *standings.notes, sep="\n")

ratios = []
for site in site_names():
    test = uwabench.Episodes.of(adaptation(Catalogue({}), site)[0].test.source.data)
    best_single = test.goodput.mean(axis=1).max(axis=1).mean()
    ratios.append(best_single / standings.by_task[f"adaptation/{site}"]["eesm-olla"].goodput)
    episodes = zip(test.ber[..., -1], test.lag, strict=True)
    memory = np.mean([np.corrcoef(ber[lag:], ber[:-lag])[0, 1] for ber, lag in episodes])
    print(f"{site}: BERs a round trip apart have a correlation of {memory:z.2f}.")
print(f"Each episode's best single mode gains {np.expm1(np.log(ratios).mean()):.1%}.")
