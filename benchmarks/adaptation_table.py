"""Print the table of docs/adaptation.md, from the shipped results or from the folder of a run.

python benchmarks/adaptation_table.py [RUN]
"""

import sys

import uwabench
from uwabench.report.standings import rank_text
from uwabench.report.text import limits, number_text

board = uwabench.leaderboard(*sys.argv[1:])
(standings,) = (each for each in board.standings if each.suite.name == "adaptation")
print("| Entry | Rank | Goodput, bit/s | Gain (95% interval) | By site | Failed frames | MAE |")
print("|---" * 7 + "|")
for row in standings.shown.itertuples():
    sites = standings.by_task[standings.by_task["model"] == row.model]
    cells = [
        f"`{row.model}`",
        rank_text(row) if row.league == "CIR only" else "Apart",
        f"{row.goodput:.0f}",
        f"{row.gain:+z.1%} ({limits(row.gain_low, row.gain_high, '+z.1%')})",
        limits(sites["gain"].min(), sites["gain"].max(), "+z.1%"),
        f"{row.failed_share:.0%}",
        number_text(row.mae, ".4f"),
    ]
    print("|", " | ".join(cells), "|")
print("", *standings.notes, sep="\n")
