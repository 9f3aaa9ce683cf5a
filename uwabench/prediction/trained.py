"""Training a built-in model on a dataset, and keeping it in a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uwabench.cirs.forms import oddities
from uwabench.cirs.inputs import Inputs, is_combined
from uwabench.models.answers import declares
from uwabench.models.base import MODEL_FILE, Arrays, BuiltInPredictor, prefixed, unprefixed
from uwabench.models.novelty import familiar_region, unfamiliar
from uwabench.models.registry import BUILT_IN, MODELS
from uwabench.prediction.facts import Facts
from uwabench.prediction.questions import check_answerable, states_link
from uwabench.tasks.data import Data, load_data
from uwadata.arrays import Ints
from uwadata.columns import WAVEFORM_FEATURES
from uwadata.dataset import Dataset
from uwadata.errors import UserError, unknown_name
from uwadata.output import PathLike


@dataclass(frozen=True)
class TrainedModel:
    """A built-in model that is ready for `predict`, as `train` and `load_model` return it.

    Parameters
    ----------
    name
        The built-in model's name, such as `"hybrid"`.
    predictor
        The fitted scikit-learn regressor.
    region
        A summary of the training rows, by which `predict` marks a row as `unfamiliar`.
    trained_on
        A record of the training data, with their `kind`, their number of `rows` and their
        `identity`. It is empty for a model that was not trained.

    Examples
    --------
    >>> model = uwabench.train(uwabench.load_data("kwaug14-sim", packets=2), "eesm")
    >>> model.name, model.trained_on["kind"], model.trained_on["rows"]
    ('eesm', 'simulated', 40)
    """

    name: str
    predictor: BuiltInPredictor
    region: Arrays
    trained_on: dict[str, Any]

    def save(self, path: PathLike) -> None:
        """Write a model file, which `load_model` and `predict` read. It holds no code.

        Parameters
        ----------
        path
            The file to write. It appears whole or not at all.
        """
        about = {
            "model": self.name,
            "parameters": self.predictor.get_params(),
            "arrays_version": self.predictor.arrays_version,
            "trained_on": self.trained_on,
        }
        learnt = prefixed("model", getattr(self.predictor, "arrays_", {}))
        MODEL_FILE.output.check(path)
        MODEL_FILE.write(path, about, learnt | prefixed("region", self.region))

    def check(self, stored: Dataset, facts: Facts, data: Dataset) -> None:
        """Ask or refuse, unless `data` (`stored` with `facts`) are in a form that the model reads.

        A model that was trained without the link's facts reads the form that it was trained on.
        """
        if self.name == "dummy" or declares(self.predictor, "uses_waveform_features"):
            return
        knew_link = not self.region or "range/equaliser_taps" in self.region
        if self.trained_on.get("knew_link", knew_link):
            check_answerable(stored, facts, data)
        elif (usual := self.trained_on.get("oddities")) is not None and (
            odd := oddities(data)
        ) != usual:
            raise UserError(
                f"The model was trained on {_form(usual)}, and these are {_form(odd)}. "
                "Give it CIRs of that form, or train it on these."
            )

    def answers(self, X: Inputs, previous: Ints | None = None) -> Arrays:
        """The predictor's, with 1 in `unfamiliar` for a row unlike all that the model has seen."""
        answers = self.predictor.answers(X, previous)
        regions = filter(None, (self.region, self.predictor.own_region))
        if flags := [unfamiliar(region, X) for region in regions]:
            answers["unfamiliar"] = np.logical_and.reduce(flags).astype(int)
        return answers


def train(data: Data, model: str, *, seed: int = 0, jobs: int | None = None) -> TrainedModel:
    """Fit a built-in model to every row of a labelled dataset.

    Parameters
    ----------
    data
        A `Dataset` with the column `ber`, or anything else that `load_data` takes.
    model
        The name of a built-in model. `"pretrained"` is fine-tuned, for which a few packets are
        enough.
    seed
        The model's seed.
    jobs
        The number of processes that simulate a scenario. None means one for each core.

    Returns
    -------
    model
        A `TrainedModel`, which `predict` takes and whose `save` writes a file.

    Examples
    --------
    >>> data = uwabench.load_data("kwaug14-sim", packets=2)
    >>> model = uwabench.train(data, "eesm")
    >>> len(uwabench.predict(data, model))
    40
    """
    if model not in MODELS:
        raise UserError(
            f"{unknown_name('built-in model', str(model), MODELS)} "
            "A model file holds no code, so it cannot hold a model of your own."
        )
    predictor = BUILT_IN[model](seed)
    dataset = load_data(data, jobs=jobs)
    if dataset.ber is None:
        raise UserError("These data have no 'ber' to train on. Import them with their labels.")
    X, odd = inputs_for(dataset, predictor, packets=True), oddities(dataset)
    if odd and not predictor.needs_training:
        raise UserError(
            f"'{model}' reads a receiver's raw CIRs, and these are {_form(odd)}. State their "
            "form with 'uwabench import --column', in bandwidth_hz, link_snr_db or "
            "erased_noise_power, or train another model."
        )
    learn = "adapt" if getattr(predictor, "brings_training_data", False) else "fit"
    getattr(predictor, learn)(X, dataset.ber)
    about = {"kind": dataset.provenance.kind, "rows": len(dataset), "identity": dataset.identity}
    form = {"knew_link": states_link(dataset) and not odd, "oddities": odd}
    return TrainedModel(model, predictor, familiar_region(X), about | form)


def load_model(model: PathLike) -> TrainedModel:
    """Read a model file, or get a built-in model that needs no training.

    Reading a file runs no code from it.

    Parameters
    ----------
    model
        The path of a file from `train`, or the name `"pretrained"` or `"q-function"`.

    Returns
    -------
    model
        A `TrainedModel`, which `predict` takes.

    Examples
    --------
    >>> data = uwabench.load_data("kwaug14-sim", packets=2)
    >>> uwabench.train(data, "eesm").save("eesm.model")
    >>> uwabench.load_model("eesm.model").name
    'eesm'
    """
    if isinstance(model, str) and model in MODELS:
        predictor = BUILT_IN[model](0)
        if not predictor.needs_training:
            return TrainedModel(model, predictor, {}, {})
        if not Path(model).is_file():
            raise UserError(
                f"'{model}' must be trained first: run 'uwabench train DATA --model {model} "
                "-o FILE', and give FILE as the model."
            )
    if str(model) == Path(model).stem and not Path(model).exists():
        raise unknown_name("model or model file", str(model), MODELS)
    about, arrays = MODEL_FILE.read(model)
    try:
        return _restored(about, arrays, model)
    except UserError:
        raise
    except (LookupError, ValueError, TypeError, MemoryError) as error:
        raise MODEL_FILE.damaged(model, repr(error)) from error


def _form(oddities: list[str]) -> str:
    return f"CIRs with {' and '.join(oddities)}" if oddities else "raw CIRs"


def inputs_for(dataset: Dataset, predictor: object, packets: bool = False) -> Inputs:
    waveform = declares(predictor, "uses_waveform_features")
    hydrophones = declares(predictor, "uses_other_hydrophones") and is_combined(dataset)
    return Inputs.of(dataset, packets=packets, waveform=waveform, hydrophones=hydrophones)


def _restored(about: dict[str, Any], arrays: Arrays, path: PathLike) -> TrainedModel:
    """The file only chooses among our own classes, by name."""
    name = about["model"]
    predictor = BUILT_IN[name](0) if name in BUILT_IN else None
    if predictor is None or not 1 <= about["arrays_version"] <= predictor.arrays_version:
        raise UserError(f"{path} is from another version of uwabench. Upgrade, or train it again.")
    predictor.set_params(**about["parameters"])
    if learnt := unprefixed("model", arrays):
        predictor.arrays_ = learnt
    if name == "q-function" and about["trained_on"].keys() == {"kind", "rows", "identity"}:
        predictor.is_former = True  # it has no arrays, so only this record shows release 0.1
    if any(each.dtype.kind == "f" and np.isnan(each).any() for each in arrays.values()):
        raise ValueError("it holds NaN")
    trained = TrainedModel(name, predictor, unprefixed("region", arrays), {**about["trained_on"]})
    # A missing or misshapen array shows now, when the file can be named as the cause.
    link = {"sample_rate_hz": 8000, "carrier_hz": 12e3, "equaliser_taps": 128, "bits_per_symbol": 2}
    trial = Inputs(np.eye(2, 256, 32), **link, **dict.fromkeys(WAVEFORM_FEATURES, 1))
    ber = trained.answers(trial)["ber_predicted"]
    if ber.dtype.kind != "f" or not ((ber >= 0) & (ber <= 1)).all():
        raise ValueError("its answers are not BERs")
    return trained
