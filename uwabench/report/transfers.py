"""The transfer matrix: a model's error for each pair of what it trained on and was tested on."""

import math
from collections import defaultdict
from collections.abc import Sequence

from uwabench.report.sheet import Cell, Column, Sheet
from uwabench.report.standings import Standings
from uwabench.report.text import number_text
from uwabench.scoring.records import TaskRecord
from uwabench.scoring.tables import Row

LEGEND = "Cells give the MAE. They are blue where the model beats dummy, and red where it loses."


def transfer_sheets(standings: Standings) -> dict[str, Sheet]:
    """One for each model, or none if no task is a transfer."""
    matrix = _matrix(standings.suite.tasks)
    if all(origin == target for origin in matrix for target in matrix[origin]):
        return {}
    targets = list(dict.fromkeys(target for tasks in matrix.values() for target in tasks))
    columns = [Column("Trained on", is_text=True), *map(Column, targets)]

    def sheet(model: str) -> Sheet:
        cells = [
            [
                Cell(origin),
                *(_cell(standings.by_task.get(tasks.get(to, ""), {}).get(model)) for to in targets),
            ]
            for origin, tasks in matrix.items()
        ]
        return Sheet(model, columns, {"": cells}, LEGEND)

    return {model: sheet(model) for model in standings.models}


def _cell(row: Row | None) -> Cell:
    if row is None:
        return Cell("")
    return Cell(number_text(row.mae), shade=row.skill if math.isfinite(row.skill) else None)


def _matrix(tasks: Sequence[TaskRecord]) -> dict[str, dict[str, str]]:
    """The tasks' names, by what was trained on and then by what was tested."""
    matrix: dict[str, dict[str, str]] = defaultdict(dict)
    for task in sorted(tasks, key=lambda task: task.spec.group == "unseen"):
        spec, site = task.spec, task.data[0]
        target, source = (f"{data.name} ({data.kind})" for data in (site, task.data[-1]))
        if spec.group in ("in-domain", "transfer", "paper/whole") and site.name != "combined":
            matrix[source][target] = task.name
        elif spec.group == "unseen":
            matrix[f"all other sites ({' and '.join(task.trained_on)})"][target] = task.name
        elif spec.family == "from-simulation":
            matrix[f"simulated {spec.parameters['training']}"][target] = task.name
        elif spec.family in ("receiver", "receiver-transfer"):
            receiver = spec.parameters["receiver"]
            matrix[f"{site.name}, {spec.parameters.get('origin', receiver)}"][receiver] = task.name
    return matrix
