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
    """Predict the BER of each row of a dataset, which needs no labels.

    If the data do not say how their CIRs were measured, a `UserError` asks for the missing `facts`.

    Parameters
    ----------
    data
        A `Dataset`, or anything else that `load_data` takes.
    model
        `"pretrained"`, `"q-function"`, a model file, the result of `train`, or any fitted object
        with `predict(X)`.
    modes
        One or more modes to predict for, such as `"16qam-3/4"`. `"all"` means the usual five.
    block_s
        The seconds that a row's blocks last with their guards, as one value or with shape (rows,).
        The goodput of `modes` needs it, unless a modem or the data's times give it.
    earlier_blocks
        Whether `pretrained` may also read the CIRs that came before a row in its packet.
    jobs
        The number of processes that simulate a scenario. None means one for each core.
    facts
        How the CIRs were measured, named as the command's options are. Each overrides the data.
        The link is given by `bandwidth_hz`, `carrier_hz`, `pilots`, `equaliser_taps` and
        `constellation`, or by `modem` and its `settings`. The noise is given by `raw`,
        `noise_power`, `averaged` or `modelled`, with `snr_db` and `sir_db`. Frequency responses
        need `spectrum`, and CIRs from `sound` need `probe_level_db`.

    Returns
    -------
    table
        A pandas DataFrame with one row for each row of `data`. It has `row`, the row's position
        where that is known, and `ber_predicted`. Where they apply, it also has the 90% interval
        `ber_low` to `ber_high`, the flag `unfamiliar`, and the true `ber`. Each mode adds
        `ber_MODE`, `failure_MODE` and `goodput_MODE` in bit/s, and then come `best_mode` and
        `best_goodput`.

    Examples
    --------
    >>> data = uwabench.load_data("kwaug14-sim", packets=2)
    >>> table = uwabench.predict(data)
    >>> table[["ber_low", "ber_predicted", "ber_high"]].shape
    (40, 3)
    >>> uwabench.predict(data, modes="qpsk-1/2").columns[-3:].tolist()
    ['goodput_qpsk_1_2', 'best_mode', 'best_goodput']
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
