"""The Leaderboard: what `run`, `leaderboard` and `score` return."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

from uwabench.report import terminal
from uwabench.report.standings import Standings
from uwabench.scoring.records import SuiteRecord
from uwabench.scoring.tables import OVERALL_COLUMNS, TASK_COLUMNS, data_frame
from uwadata.errors import UserError, unknown_name

if TYPE_CHECKING:
    import pandas as pd


class Leaderboard:
    """The results that `run`, `leaderboard` and `score` return. Each suite has its own ranks.

    Printing it shows every suite's tables, as the commands do.

    Parameters
    ----------
    suites
        The record of each suite, as a results file holds it.

    Attributes
    ----------
    table
        A data frame with a row for each task and model, as in leaderboard.csv.
    overall
        A data frame with a row for each suite and model, as in overall.csv.

    Examples
    --------
    >>> data = uwabench.simulate("space08-sim", packets=2, jobs=1)
    >>> board = uwabench.run("future/sea", models="dummy", data={"sea": data}, jobs=1)
    >>> board.table.set_index("model")["task"]["dummy"]
    'future/sea'
    """

    def __init__(self, suites: Sequence[SuiteRecord]) -> None:
        self.suites = list(suites)
        self.standings = [Standings(suite) for suite in suites]

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each task and model. One with no result has its `status` and `reason`."""
        return data_frame((row for each in self.standings for row in each.task_rows), TASK_COLUMNS)

    @property
    def overall(self) -> "pd.DataFrame":
        """A row for each suite and model. One that lacks a task has no score and no rank."""
        return data_frame((row for each in self.standings for row in each.overall), OVERALL_COLUMNS)

    def predictions(self, task: str, model: str) -> "pd.DataFrame":
        """Give what a model predicted for each row that a task tested.

        Shipped results keep no predictions, so the model must have been run.

        Parameters
        ----------
        task, model
            Their names, as in `table`. Of several seeds, the first is given.

        Returns
        -------
        A data frame with each tested row's `fold`, its `row` in the dataset, `ber`,
        `ber_predicted`, its position and its conditions. A model that gives intervals adds
        `ber_low` and `ber_high`. In `adaptation` a row is a frame, with the `mode` that was sent,
        its `goodput` in bit/s and whether it `failed`.

        Examples
        --------
        >>> data = uwabench.simulate("space08-sim", packets=2, jobs=1)
        >>> board = uwabench.run("future/sea", models="dummy", data={"sea": data}, jobs=1)
        >>> list(board.predictions("future/sea", "dummy"))[:4]
        ['fold', 'row', 'ber', 'ber_predicted']
        """
        import pandas as pd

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
        """Show every suite's tables in the terminal, with your own models highlighted."""
        for each in self.standings:
            terminal.print_standings(each, terminal.console())

    def __repr__(self) -> str:
        text = io.StringIO()
        for each in self.standings:
            terminal.print_standings(each, terminal.console(file=text, force_jupyter=False))
        return text.getvalue()
