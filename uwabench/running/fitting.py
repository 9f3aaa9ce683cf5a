"""The calls that the benchmark makes on a predictor. A user's process imports little else."""

import copy
import sysconfig
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uwabench.cirs.inputs import Inputs
from uwabench.models.answers import Prediction, predicted_ber, predicted_interval
from uwabench.models.policies.playing import Links
from uwabench.models.policies.policy import Policy
from uwabench.models.sharing import unshared_clock_s
from uwabench.models.size import size_of
from uwabench.running.entrants import Model
from uwabench.tasks.episodes import Episodes
from uwadata.arrays import Floats
from uwadata.dataset import Dataset
from uwadata.errors import UserError

_SPOT_CHECK_ROWS = 16


Outcome = Prediction | str  # or the reason why there is none


class Question(NamedTuple):
    """All that a model is shown of a fold: the test inputs, and any rows to adapt to first."""

    X: Inputs
    shots: tuple[Inputs, Floats] | None


def fit_and_answer(
    model: Model, seed: int, train: tuple[Inputs, Floats], questions: Sequence[Question]
) -> list[Outcome]:
    """Fit once. Where there are several questions, each adapts a copy of the fitted model."""
    try:
        fitted = model.build(seed)
        fit_s = _timed(fitted.fit, *train)
    except (Exception, SystemExit) as error:
        return [reason_for(error)] * len(questions)

    def answer(X: Inputs, shots: tuple[Inputs, Floats] | None) -> Outcome:
        try:
            predictor = copy.deepcopy(fitted) if shots and len(questions) > 1 else fitted
            adapt_s = _timed(predictor.adapt, *shots) if shots else 0.0
            return _answered(model, predictor, X, fit_s + adapt_s)
        except (Exception, SystemExit) as error:
            return reason_for(error)

    return [answer(*question) for question in questions]


def fit_and_play(
    model: Model,
    seed: int,
    train: tuple[Inputs, Floats],
    practice: Episodes,
    links: Links,
    afterwards: Callable[[], Inputs],
) -> Outcome:
    """Once the episodes are over, a predictor also answers for all their frames, for its MAE."""
    try:
        entrant = model.build(seed)
        if isinstance(entrant, Policy):
            fit_s = _timed(entrant.fit, practice)
            size, no_ber = size_of(entrant), np.full(len(links) * links.n_frames, np.nan)
            return Prediction(no_ber, None, fit_s, _timed(entrant.play_links, links), size)
        from uwabench.models.policies.adapter import PredictorPolicy  # late: it needs SciPy

        policy = PredictorPolicy(partial(predicted_ber, entrant))
        fit_s = _timed(entrant.fit, *train) + _timed(policy.fit, practice)
        policy.play_links(links)
        return _answered(model, entrant, afterwards(), fit_s)
    except (Exception, SystemExit) as error:
        return reason_for(error)


def _answered(model: Model, predictor: Any, X: Inputs, fit_s: float) -> Prediction:
    start = unshared_clock_s()
    ber = predicted_ber(predictor, X)
    predict_s = unshared_clock_s() - start
    if not model.is_built_in:
        check_rows_are_independent(predictor, X, ber)
    return Prediction(ber, predicted_interval(predictor, X), fit_s, predict_s, size_of(predictor))


def _timed(work: Any, *arguments: object) -> float:
    start = unshared_clock_s()
    work(*arguments)
    return unshared_clock_s() - start


def training_pair(model: Model, data: Dataset, target: str = "ber") -> tuple[Inputs, Floats]:
    X = Inputs.of(data, packets=True, waveform=model.uses_waveform_features)
    return X, data.columns[target].copy()


def check_rows_are_independent(predictor: Any, X: Inputs, ber: Floats) -> None:
    """Refuse a predictor whose answers for a few rows change when the other rows are withheld."""
    few, before = X[:_SPOT_CHECK_ROWS], ber[:_SPOT_CHECK_ROWS]
    alone = predicted_ber(predictor, few)
    # Answers that never repeat are noise, which gains a model nothing.
    if not agree(alone, before) and agree(alone, predicted_ber(predictor, few)):
        raise UserError(
            "Its prediction for a row depends on the other test rows. Take any scale or "
            "statistic from the training rows in fit, or from each row alone."
        )


def agree(first: Floats, second: Floats) -> bool:
    """Equal but for rounding, which may also tip a few rows into another leaf of a tree."""
    return bool(np.isclose(first, second, rtol=5e-3, atol=1e-6).mean() >= 0.8)


def reason_for(error: BaseException) -> str:
    """One line on why a model failed, with the last place outside any library."""
    if isinstance(error, UserError):
        return str(error)
    ours = str(Path(__file__).parents[1]), sysconfig.get_path("stdlib")
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if "-packages" not in f.filename and not f.filename.startswith(ours)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}{place}"
