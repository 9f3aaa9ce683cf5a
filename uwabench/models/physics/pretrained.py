"""`hybrid`, trained on randomised simulated links and shipped with the package."""

from functools import cache
from pathlib import Path
from typing import Any, Self

from numpy.typing import ArrayLike

from uwabench.models.base import MODEL_FILE, Arrays, unprefixed
from uwabench.models.physics.hybrid import Hybrid
from uwadata.dataset import Rows

SHIPPED = Path(__file__).with_name("pretrained.npz")


class Pretrained(Hybrid):
    """A `Hybrid` that comes trained on simulated links, which is the model `pretrained`.

    It can predict at once, and `adapt` fine-tunes it. `fit` ignores its data, and undoes any
    fine-tuning.

    Parameters
    ----------
    changes
        Settings to change, as for `Hybrid`. They affect fine-tuning, and `fallback_rate` also
        affects predictions. The network's width stays as it is.
    seed
        The seed of the batches in fine-tuning.

    Examples
    --------
    >>> data = uwabench.load_data("kwaug14-sim", packets=2)
    >>> uwabench.Pretrained().predict_interval(data).shape
    (40, 2)
    """

    needs_training = False
    brings_training_data = True
    uses_history = False

    def __init__(self, changes: dict[str, Any] | None = None, seed: int = 0) -> None:
        super().__init__(changes, seed)
        self.arrays_ = unprefixed("model", _shipped())

    @property
    def own_region(self) -> Arrays:
        return unprefixed("region", _shipped())

    def fit(self, X: Rows, y: ArrayLike) -> Self:
        self.arrays_ = unprefixed("model", _shipped())
        return self


@cache
def _shipped() -> Arrays:
    return MODEL_FILE.read(SHIPPED)[1]
