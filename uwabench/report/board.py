"""The Leaderboard: what `run`, `leaderboard` and `score` return."""

import io
from collections.abc import Sequence

import pandas as pd

from uwabench.report import terminal
from uwabench.report.plots.looks import Looks, looks_of
from uwabench.report.standings import Standings
from uwabench.scoring.records import SuiteRecord
from uwadata.errors import UserError, unknown_name


class Leaderboard:
    """Results by suite. Each suite has its own ranks."""

    def __init__(self, suites: Sequence[SuiteRecord]) -> None:
        self.suites = list(suites)
        self.standings = [Standings(suite) for suite in suites]

    @property
    def table(self) -> pd.DataFrame:
        """One row for each task and model, as in leaderboard.csv."""
        return pd.concat([each.by_task for each in self.standings], ignore_index=True)

    @property
    def overall(self) -> pd.DataFrame:
        """One row for each suite and model."""
        return pd.concat([each.overall for each in self.standings], ignore_index=True)

    @property
    def looks(self) -> Looks:
        """Each model's colour and marker, in every suite. The user's own choose first."""
        entries = [entry for each in self.standings for entry in each.entries.values()]
        return looks_of(e.name for e in sorted(entries, key=lambda e: (not e.is_own, e.name)))

    def predictions(self, task: str, model: str) -> pd.DataFrame:
        """Each tested row's `fold`, `row`, `ber`, `ber_predicted`, position and conditions.

        In `adaptation` a row is a frame, with the `mode` sent, its `goodput` and if it `failed`.
        """
        tasks = {each.name: each for suite in self.suites for each in suite.tasks}
        if task not in tasks:
            raise unknown_name("task", task, tasks)
        record = tasks[task]
        if model not in record.results:
            raise unknown_name(f"result on {task}", model, record.results)
        result = record.results[model]
        if result.predicted is None:
            raise UserError(f"Shipped results keep no predictions. Run {model} to get them.")
        columns = {"fold": record.fold, "row": record.row, "ber": record.ber}
        table = pd.DataFrame(columns | {"ber_predicted": result.predicted} | result.frames)
        if result.interval is not None:
            table[["ber_low", "ber_high"]] = result.interval
        return table.assign(**{name: v for name, v in record.columns.items() if name not in table})

    def print(self) -> None:
        for each in self.standings:
            terminal.print_standings(each, terminal.console())

    def __repr__(self) -> str:
        text = io.StringIO()
        for each in self.standings:
            terminal.print_standings(each, terminal.console(file=text, force_jupyter=False))
        return text.getvalue()
