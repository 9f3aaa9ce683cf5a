"""Predictions kept on disk: a built-in model's for good, and a user's until the run is over."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uwabench.models.answers import Prediction
from uwabench.models.policies.playing import Played
from uwabench.running.entrants import Model
from uwabench.source_code import code_digest
from uwabench.tasks.task import PROTOCOL_VERSION, Fold
from uwadata.errors import UserError
from uwadata.formats.archive import Archive
from uwadata.output import PathLike, cache_folder
from uwadata.provenance import digest

_ENTRY = Archive("uwabench-predictions", 1, "times", "cached prediction")
_LIBRARIES = ("uwabench", "numpy", "scipy", "scikit-learn", "jax", "flax", "optax")


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


class Fit(NamedTuple):
    """One model on one fold."""

    model: Model
    fold: Fold
    target: str
    seed: int


@dataclass(frozen=True)
class Cache:
    """A user's model may read any file, so its answers go to a journal that only `resume` reads."""

    folder: Path
    journal: Path | None = None
    resume: bool = False

    def load(self, fit: Fit) -> Prediction | None:
        """None if there is no entry, or one that fails its archive's checksum."""
        if not (fit.model.is_built_in or self.resume) or not (entry := self._entry(fit)):
            return None
        try:
            times, arrays = _ENTRY.read(entry)
        except UserError:
            return None
        answers = (arrays.pop("ber"), arrays.pop("interval", None))
        return Played(*answers, **times, frames=arrays) if arrays else Prediction(*answers, **times)

    def save(self, fit: Fit, prediction: Prediction) -> None:
        """A cache that is full or read-only costs time on the next run, and nothing on this one."""
        if not (entry := self._entry(fit)):
            return
        arrays = {k: v for k, v in vars(prediction).items() if isinstance(v, np.ndarray)}
        arrays |= prediction.frames if isinstance(prediction, Played) else {}
        times = {"fit_s": prediction.fit_s, "predict_s": prediction.predict_s}
        times["size"] = prediction.size
        try:
            _ENTRY.write(entry, times, arrays, compress=False)
        except OSError as error:
            _warn_once(f"Predictions cannot be cached in {entry.parent}: {error.strerror}.")

    def _entry(self, fit: Fit) -> Path | None:
        """A file named by all that the prediction depends on."""
        model, fold, target, seed = fit
        code = [model.name, model.fingerprint, code_digest(f"{__package__}.schedule")]
        data = [[part.checksum for part in fold.parts], fold.shots is not None, target]
        folder = self.folder if model.is_built_in else self.journal
        key = digest(PROTOCOL_VERSION, library_versions(), code, seed, data)
        return folder and folder / f"{key}.npz"


@contextmanager
def open_cache(out: PathLike | None = None, resume: bool = False) -> Iterator[Cache]:
    """The cache of the run that writes the folder `out`. If the block fails, it can be resumed."""
    root = cache_folder().absolute()
    if out is None:
        yield Cache(root / "predictions")
        return
    journal = root / "unfinished" / digest(str(Path(out).resolve()))
    if not resume:
        shutil.rmtree(journal, ignore_errors=True)
    yield Cache(root / "predictions", journal, resume)
    shutil.rmtree(journal, ignore_errors=True)


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("uwabench").warning(message)
