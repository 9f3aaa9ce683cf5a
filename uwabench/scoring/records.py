"""What is kept of a run: enough to rank, resample and plot without the data or the models."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    field_validator,
    model_validator,
)
from pydantic import SerializationInfo as Writing
from pydantic import ValidationInfo as Reading

from uwabench.models.policies.registry import ENTRIES
from uwabench.tasks.families import Metric, TaskSpec, parse_task
from uwadata.arrays import Array
from uwadata.provenance import Kind

# Each is ranked apart from the others, and references are not ranked at all.
League = Literal["CIR only", "waveform features", "own training data", "reference"]
MEANS = {  # the columns that are means over rows, and the sums that they come from
    "mae": "absolute",
    "log_error": "log",
    "bias": "signed",
    "coverage": "covered",
    "interval_score": "interval",
    "goodput": "goodput",
    "failed_share": "failed",
}


def _fetch(value: Any, reading: Reading) -> Array:
    array: Array = (reading.context or np.asarray)(value)
    return array


def _stow(array: Array, writing: Writing) -> Any:
    return writing.context(array) if writing.context else array


# In a file an array is a reference, which the archive passed as the context makes and follows.
Stored = Annotated[Array, PlainValidator(_fetch), PlainSerializer(_stow)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class DataRecord(Record):
    name: str
    kind: Kind
    identity: str
    seed: int | None
    simulator_version: int | None
    n_rows: int
    packet_statistics: Stored


class Source(Record):
    """A user's model as a run found it. `hashes` go by the paths within its file's folder."""

    file: str
    call: str  # such as Net(width=64)
    hashes: dict[str, str]
    read_at: float = 0  # seconds since 1970


class Result(Record):
    """One model on one task. `sums` are over each tested packet; see `scoring.sums`.

    With several seeds, sums and scores are means, and the rows are those of the first `seed`.
    """

    league: League
    fingerprint: str
    seed: int | None = None
    seeds: list[int] = []
    deterministic: bool = False  # no seed changes its answers, so it is fitted once
    source: Source | None = None
    origin: Literal["run", "shipped", "external", "submitted"] = "run"
    own: bool = False  # the user's, in a run or through `score`
    description: str = ""  # one line of plain text
    author: str | None = None  # this and the next two are those of a submitted entry
    link: str | None = None
    verified: bool | None = None
    versions: dict[str, str] | None = None
    fit_s: float | None
    predict_s_a_row: float | None
    size: int | None = None  # the numbers that a fitted model holds, in its largest fold
    fold_mae: Stored
    fold_pearson: Stored
    sums: dict[str, Stored]
    sample: Stored
    predicted: Stored | None = None
    interval: Stored | None = None
    frames: dict[str, Stored] = {}  # a policy's `mode`, `goodput` and `failed` for each tested row
    by_seed: dict[str, Stored] = {}  # what intervals need of several seeds; see `scoring.seeds`
    repeats: list["Result"] = []  # the seeds' own results, which are not shipped

    @model_validator(mode="before")
    @classmethod
    def _seeded(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return fields if fields.get("seed") is None else {"seeds": [fields["seed"]]} | fields

    @property
    def n_seeds(self) -> int | None:
        return len(self.seeds) or None


class Absence(Record):
    league: League
    status: Literal["failed", "cannot run"]
    reason: str
    own: bool = False
    fingerprint: str | None = None  # of the model that failed, and
    seed: int | None = None  # the seed that it failed with


class TaskRecord(Record):
    """`unit`, `sums` and `conditions` have a value for each tested packet.

    `fold`, `row`, `ber` and `columns` have one for each tested row, and are not shipped.
    """

    name: str
    spec: TaskSpec
    identity: str
    data: list[DataRecord]  # the target first
    trained_on: list[Kind]
    trained_range: tuple[float, float] | None  # of the key that a stress task shifts
    n_folds: int
    ber_floor: float
    unit: Stored
    sums: dict[str, Stored]
    conditions: dict[str, Stored]
    sample: Stored
    fold: Stored | None = None
    row: Stored | None = None
    ber: Stored | None = None
    columns: dict[str, Stored] = {}  # each row's position and conditions
    results: dict[str, Result] = {}
    absences: dict[str, Absence] = {}

    @model_validator(mode="before")
    @classmethod
    def _declared(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """The first release stored only a task's name, which then said all that there was."""
        return fields if "spec" in fields else fields | {"spec": parse_task(fields["name"])}

    @field_validator("results", "absences", mode="before")
    @classmethod
    def _owned(cls, results: dict[str, Any]) -> dict[str, Any]:
        """Earlier releases did not store whose a model is, nor what it is. Its name tells."""

        def implied(name: str, fields: dict[str, Any]) -> dict[str, Any]:
            if name in ENTRIES:
                entry = ENTRIES[name]
                return {"description": entry.description, "deterministic": entry.deterministic}
            return {"own": fields.get("league") != "reference"}

        return {
            name: implied(name, each) | each if isinstance(each, dict) else each
            for name, each in results.items()
        }

    def with_entries(self, entries: Mapping[str, Result | Absence]) -> "TaskRecord":
        """This task with `entries` in place of its results and absences."""
        results = {name: each for name, each in entries.items() if isinstance(each, Result)}
        absences = {name: each for name, each in entries.items() if isinstance(each, Absence)}
        return self.model_copy(update={"results": results, "absences": absences})


class SuiteRecord(Record):
    name: str
    notes: list[str]
    tasks: list[TaskRecord]
    dev: bool = False  # on development data

    def with_tasks(self, tasks: list[TaskRecord], *notes: str) -> "SuiteRecord":
        """This suite with `tasks` in place of its own, and with any further `notes`."""
        return self.model_copy(update={"tasks": tasks, "notes": [*self.notes, *notes]})

    @property
    def metric(self) -> Metric:
        return self.tasks[0].spec.metric

    @property
    def kinds(self) -> str:
        return " and ".join(sorted({data.kind for task in self.tasks for data in task.data}))


def on_every_task(results: Sequence[Mapping[str, Result]]) -> list[dict[str, Result]]:
    """Each task's results, less those of any model that lacks one of the tasks."""
    whole = [model for model in results[0] if all(model in each for each in results)]
    return [{model: each[model] for model in whole} for each in results]
