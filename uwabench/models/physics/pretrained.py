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
    """Ready to predict. `fit` ignores its data and undoes any `adapt`, which fine-tunes."""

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
