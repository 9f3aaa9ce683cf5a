"""The table that `predict` gives, from any model."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from uwabench.cirs.inputs import Inputs
from uwabench.models.answers import predicted_ber, predicted_interval
from uwabench.models.base import Arrays, BuiltInPredictor
from uwabench.models.registry import BUILT_IN
from uwabench.prediction.facts import Facts
from uwabench.prediction.questions import states_link
from uwabench.prediction.trained import TrainedModel, inputs_for, load_model
from uwabench.tasks.data import Data, load_data
from uwadata.arrays import Floats, Ints
from uwadata.columns import POSITIONS, USUAL_RECEIVER
from uwadata.dataset import Dataset
from uwadata.errors import UserError
from uwadata.output import PathLike

_LINK = ("sample_rate_hz", "n_taps", "carrier_hz", "n_pilots", "equaliser_taps")
_LABELLED_BY = (
    "bits_per_symbol",
    "n_pilots",
    "equaliser_taps",
    "sparse_estimator",
    "banded_depth",
    "n_combined",
)


def predict(
    data: Data,
    model: PathLike | TrainedModel | object = "pretrained",
    *,
    modes: str | Sequence[str] | None = None,
    block_s: ArrayLike | None = None,
    earlier_blocks: bool = True,
    jobs: int | None = None,
    **facts: Any,
) -> pd.DataFrame:
    """A table with one row for each row of `data`, which needs no labels.

    It has `row`, the row's position where known, `ber_predicted`, the 90% interval `ber_low` to
    `ber_high` where the model gives one, `unfamiliar` where a built-in model was trained, and the
    true `ber` where the data have it.

    `model` is a name, a file, the result of `train`, or any fitted object with `predict(X)`.
    `modes`, such as "16qam-3/4" or "all", add each one's BER, chance of failure and goodput, and
    `best_mode`. Goodput needs `block_s`, the seconds that a row's blocks last with their guards,
    unless a modem or the data's times give that. With `earlier_blocks`, `hybrid` and `pretrained`
    also read the blocks that came before a row in its packet.

    `facts` say how the CIRs were measured, as the command's options do: `bandwidth_hz`,
    `carrier_hz`, `pilots`, `equaliser_taps`, `constellation`, `raw`, `noise_power`, `averaged`,
    `modelled`, `snr_db`, `sir_db`, `spectrum`, `modem`, `settings` and `probe_level_db`. The error
    asks for any that are missing.
    """
    stated, ready = Facts(**facts), _ready(model)
    stored = load_data(data, jobs=jobs)
    dataset = stated.applied_to(stored)
    previous = None
    if isinstance(ready, TrainedModel):
        ready.check(stored, stated, dataset)
        if earlier_blocks and ready.predictor.uses_earlier_blocks:
            previous = _previous_rows(dataset)
        answers = ready.answers(inputs_for(dataset, ready.predictor), previous)
    else:
        answers = _own_answers(ready, inputs_for(dataset, ready))
    if dataset.ber is not None and _is_same_link(stored, dataset):
        answers["ber"] = dataset.ber

    def ber_of(changed: Dataset) -> Floats:
        if np.array_equal(changed.columns["n_bits"], dataset.columns["n_bits"]):
            return answers["ber_predicted"]
        if not isinstance(ready, TrainedModel):
            ber = predicted_ber(ready, inputs_for(changed, ready))
            if ((ber > 0) & (ber < 0.5)).any() and np.array_equal(ber, answers["ber_predicted"]):
                raise _one_constellation("Your model ignores X.bits_per_symbol, and so")
            return ber
        if ready.name in BUILT_IN and not BUILT_IN[ready.name].needs_raw_cirs:
            raise _one_constellation(f"'{ready.name}'")
        X = inputs_for(changed, ready.predictor)
        return ready.predictor.answers(X, previous)["ber_predicted"]

    if modes:
        from uwabench.prediction.modes import mode_answers, named_modes, row_period_s

        period_s = row_period_s(dataset, stated.modem_of(dataset), block_s)
        answers |= mode_answers(dataset, named_modes(modes), period_s, ber_of)
    position = {name: dataset.columns[name] for name in POSITIONS if name in dataset.columns}
    return pd.DataFrame({"row": np.arange(len(dataset)), **position, **answers})


def _one_constellation(model: str) -> UserError:
    return UserError(
        f"{model} knows only the constellation that it was trained on. For other modes use "
        "pretrained, hybrid, boosted, eesm or q-function."
    )


def _previous_rows(data: Dataset) -> Ints | None:
    """For each row, that of the block before it on its link and hydrophone, or else -1."""
    order = "block" if data.block is not None else "time_s"
    if data.packet is None or order not in data.columns:
        return None
    rows = pd.DataFrame(dict(data.columns)).assign(row=np.arange(len(data)))
    link = list(rows.filter(["packet", "hydrophone", *_LINK]))
    rows = rows[~rows.duplicated([*link, order], keep=False)]  # as where a replay repeats blocks
    before = rows.sort_values(order).groupby(link)["row"].shift(fill_value=-1)
    return before.reindex(range(len(data)), fill_value=-1).to_numpy()


def _is_same_link(stored: Dataset, stated: Dataset) -> bool:
    """Whether the labels are of the link that is asked about, and not of another modem."""
    usual = USUAL_RECEIVER if states_link(stored) else {}
    was, now = ({**usual, **data.columns} for data in (stored, stated))
    return all(
        np.all(was[name] == now[name]) for name in _LABELLED_BY if name in was and name in now
    )


def _ready(model: Any) -> Any:
    if isinstance(model, str | os.PathLike):
        return load_model(model)
    if isinstance(model, BuiltInPredictor) and not model.needs_training:
        return TrainedModel(type(model).__name__, model, {}, {})
    if isinstance(model, type) or not (
        isinstance(model, TrainedModel) or hasattr(model, "predict")
    ):
        raise UserError("The model must be a name, a file, or a fitted object with predict(X).")
    return model


def _own_answers(predictor: object, X: Inputs) -> Arrays:
    answers = {"ber_predicted": predicted_ber(predictor, X)}
    if (interval := predicted_interval(predictor, X)) is not None:
        answers["ber_low"], answers["ber_high"] = interval.T
    return answers
