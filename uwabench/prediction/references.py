"""Reference rows: yardsticks that read labels, and so are not entries."""

from uwabench.prediction.calls import Prediction
from uwabench.tasks.task import Task

ORACLE = "oracle"
LAST_BER = "last-ber"


def available(task: Task) -> list[str]:
    known = {ORACLE: task.tested_on.oracle, LAST_BER: task.tested_on.last_ber}
    return [name for name, values in known.items() if values is not None]


def reference_predictions(name: str, task: Task) -> list[Prediction]:
    source = task.tested_on
    ber = source.oracle() if name == ORACLE and source.oracle else source.last_ber
    assert ber is not None
    return [Prediction(ber[fold.test.rows]) for fold in task.folds]
