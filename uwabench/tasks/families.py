"""The kinds of task, and what a task declares of itself. Only this file reads a task's name.

Nothing heavy is imported, so that `list` answers at once.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from uwadata.errors import UserError, unknown_name

CIR = "cir"
WAVEFORM = "waveform features"
HYDROPHONES = "other hydrophones"
HISTORY = "history"
REPORTS = "reports on earlier frames"
CUSTOM = "custom"  # the suite of tasks that were named one by one, or that --data alone implies
MAX_UNITS = 25  # in a dataset. In results files, each dataset's count from a multiple of this


@dataclass(frozen=True)
class Metric:
    """What a task ranks by: a column of the leaderboard that is a positive mean over rows.

    Every entry is also given its gain over the `baseline`, if one is named.
    """

    name: str = "mae"
    higher_is_better: bool = False
    baseline: str | None = None


@dataclass(frozen=True)
class TaskSpec:
    """What a task is. `inputs` are what a model may ask for, and `target` is the column to predict.

    The tasks of one `group` share one weight in a suite's overall score.
    """

    name: str
    family: str
    parameters: Mapping[str, str]
    group: str
    inputs: tuple[str, ...]
    target: str
    metric: Metric


@dataclass(frozen=True)
class Family:
    """A kind of task. `folds` names the function, in this package, that takes its parameters.

    Each of `forms` is one way to write the parameters after the family's name. Tasks that are
    named one by one are ranked together in `suite`, so a new metric needs a suite of its own.
    """

    name: str
    folds: str
    forms: tuple[str, ...]
    usage: str
    description: str
    group: str = "{family}"
    inputs: tuple[str, ...] = (CIR, WAVEFORM)
    target: str = "ber"
    metric: Metric = Metric()
    suite: str = CUSTOM

    def task(self, **parameters: object) -> TaskSpec:
        texts = {key: str(value) for key, value in parameters.items()}
        form = next(each for each in self.forms if set(_FIELD.findall(each)) == texts.keys())
        name, group = (
            f"{self.name}/{form.format(**texts)}",
            self.group.format(family=self.name, **texts),
        )
        return TaskSpec(name, self.name, texts, group, self.inputs, self.target, self.metric)


_FIELD = re.compile(r"\{(\w+)\}")
_PATTERNS = {"key": "[^/=]+", "training": "[^/=]+", "value": ".+"}  # the others take no slash

FAMILIES = {
    family.name: family
    for family in (
        Family(
            "in-domain",
            "generalisation:in_domain",
            ("{data}",),
            "DATA",
            "Cross-validation, with runs of packets kept whole.",
        ),
        Family(
            "future",
            "generalisation:future",
            ("{data}",),
            "DATA",
            "Train on the first 60% of the packets and test on the rest.",
        ),
        Family(
            "transfer",
            "generalisation:transfer",
            ("{origin}/{data}",),
            "FROM/TO",
            "Train on one dataset and test on another.",
        ),
        Family(
            "unseen", "generalisation:unseen", ("{data}",), "DATA", "Train on all the other sites."
        ),
        Family(
            "few-shot",
            "generalisation:few_shot",
            ("{origin}/{data}/{shots}",),
            "FROM/TO/PACKETS",
            "Transfer, with a few labelled packets of the target.",
        ),
        Family(
            "forecast",
            "forecast:forecast",
            ("{data}/{horizon}",),
            "DATA/block|second|packet|TIME",
            "Predict the BER that far ahead, as in 2.5s, from a CIR and the link's history.",
        ),
        Family(
            "episode-forecast",
            "forecast:episode_forecast",
            ("{data}/{horizon}",),
            "SITE/round-trip|TIME",
            "The same, on links that keep one channel for minutes.",
            group="{horizon}",
        ),
        Family(
            "receiver",
            "receivers:in_domain",
            ("{data}/{receiver}",),
            "SITE/RECEIVER",
            "Cross-validation on the labels of least-squares, omp, banded or mrc.",
        ),
        Family(
            "receiver-transfer",
            "receivers:transfer",
            ("{data}/{origin}/{receiver}",),
            "SITE/FROM/TO",
            "Train on one receiver's labels and test on another's.",
        ),
        Family(
            "receiver-few-shot",
            "receivers:few_shot",
            ("{data}/{origin}/{receiver}/{shots}",),
            "SITE/FROM/TO/PACKETS",
            "The same, with a few packets that the other receiver has labelled.",
        ),
        Family(
            "from-simulation",
            "measured:from_simulation",
            ("{data}/{training}",),
            "DATA/sites|phones",
            "Train on the built-in sites or on simulated phones, and test on all of DATA.",
        ),
        Family(
            "adaptation",
            "adaptation:adaptation",
            ("{data}",),
            "SITE",
            "Choose the mode of every frame, from the reports that have come back.",
            inputs=(CIR, WAVEFORM, REPORTS),
            metric=Metric("goodput", higher_is_better=True, baseline="eesm-olla"),
            suite="adaptation",
        ),
        Family(
            "stress",
            "stress:stress",
            ("{data}/{key}", "{data}/{key}={value}"),
            "DATA/nominal|KEY=VALUE",
            "Test with one scenario key, or the CIR alone, changed.",
            group="{key}",
        ),
        Family(
            "augment",
            "generalisation:augment",
            ("{data}/{training}", "{data}/{training}={percent}"),
            "DATA/simulation|alone=PERCENT|both=PERCENT",
            "Test on your data, however trained.",
            group="{training}",
        ),
        Family(
            "learning-curve",
            "generalisation:learning_curve",
            ("{data}/{percent}",),
            "DATA/PERCENT",
            "Train on that share of the first 60% of the packets, and test on the rest.",
            group="{percent}%",
        ),
        Family(
            "paper",
            "paper:paper",
            ("{protocol}/{data}", "{protocol}/{origin}/{data}"),
            "random|whole/DATA|FROM/TO|combined",
            "The paper's tasks, with its folds or with ours.",
            group="paper/{protocol}",
        ),
    )
}
TASKS = {f"{name}/{family.usage}": family.description for name, family in FAMILIES.items()}
SUITES = {
    "quick": "In-domain and transfer on a little development data of the twins. The default.",
    "paper": "Tables 1 to 6 of Lucas and Wang (2022), in their protocol and with packets whole.",
    "core": "In-domain, future, transfer, unseen, few-shot and forecast tasks on all the sites.",
    "stress": "Train at nominal conditions, then shift one at a time.",
    "forecasts": "Forecasts on lasting links: one round trip, 10 s and 30 s ahead.",
    "receivers": "In-domain, transfer and few-shot tasks between four receivers.",
    "measured": "In-domain, unseen and from simulation, on the recordings of 'fetch aquaapp'.",
    "adaptation": "Goodput at all the sites, with a model or a policy choosing each frame's mode.",
    "augment": "Train on your --data alone, on simulation alone and on both, as its share grows.",
    "learning-curve": "Learning curves: error against the amount of training, on fixed test rows.",
}


def parse_task(name: str) -> TaskSpec:
    """The task that a user means by `name`."""
    first, _, rest = name.partition("/")
    if first not in FAMILIES:
        raise unknown_name("suite or task", name, [*SUITES, *TASKS])
    for form in FAMILIES[first].forms:
        pattern = _FIELD.sub(lambda key: f"(?P<{key[1]}>{_PATTERNS.get(key[1], '[^/]+')})", form)
        if found := re.fullmatch(pattern, rest):
            return FAMILIES[first].task(**found.groupdict())
    raise UserError(
        f"'{name}' does not match {first}/{FAMILIES[first].usage}. A file goes by its stem, with "
        "its path in --data."
    )
