"""Predictions kept on disk, so that a rerun computes only what is missing."""

import json
import logging
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from uwabench.models.registry import Model
from uwabench.tasks.task import PROTOCOL_VERSION, Fold
from uwadata.arrays import Floats
from uwadata.output import whole_file
from uwadata.places import cache_folder
from uwadata.provenance import digest


@dataclass(frozen=True)
class Prediction:
    """A model's answers for a fold's test rows, in the order of those rows."""

    ber: Floats
    interval: Floats | None = None
    fit_s: float | None = None
    predict_s: float | None = None
    versions: dict[str, str] | None = None


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("uwabench", "numpy", "scikit-learn", "jax", "flax")}


def entry_for(model: Model, fold: Fold, seed: int) -> Path:
    """A file named by all that the prediction depends on."""
    data = [part.checksum for part in fold.parts]
    key = digest(PROTOCOL_VERSION, model.fingerprint, seed, data, fold.shots is not None)
    return cache_folder().absolute() / "predictions" / f"{key}.npz"


def load(entry: Path) -> Prediction | None:
    """None if there is no entry, or one that fails its archive's checksum."""
    try:
        with entry.open("rb") as raw, np.load(raw) as file:
            facts = json.loads(file["facts"].item())
            return Prediction(**{name: file[name] for name in facts.pop("arrays")}, **facts)
    except Exception:  # damage shows as any of a dozen errors, and all mean: compute it again
        return None


def save(entry: Path, prediction: Prediction) -> None:
    """A cache that is full or read-only costs time on the next run, and nothing on this one."""
    arrays = {k: v for k, v in vars(prediction).items() if isinstance(v, np.ndarray)}
    facts = {k: v for k, v in vars(prediction).items() if k not in arrays} | {"arrays": [*arrays]}
    try:
        with whole_file(entry) as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, facts=json.dumps(facts), **arrays)
    except OSError as error:
        _warn_once(f"Predictions cannot be cached in {entry.parent}: {error.strerror}.")


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("uwabench").warning(message)
