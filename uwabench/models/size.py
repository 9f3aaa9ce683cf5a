"""How large a fitted model is."""

import io
import math
from types import ModuleType

import cloudpickle  # type: ignore[import-untyped]


class _Counter(cloudpickle.Pickler):  # type: ignore[misc]
    """Walks an object as pickling does, and counts its arrays' numbers in place of writing them."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.arrays: dict[int, object] = {}  # held, so that no other array takes the same id
        self.n_numbers = 0

    def persistent_id(self, value: object) -> int | None:
        if isinstance(value, type | ModuleType):  # the constants in its code were not fitted
            return 0
        shape = getattr(value, "shape", None)
        if not (isinstance(shape, tuple) and hasattr(value, "dtype")):
            self.n_numbers += isinstance(value, float)
            return None
        if id(value) not in self.arrays:
            self.arrays[id(value)] = value
            self.n_numbers += math.prod(shape)
        return id(value)


def size_of(predictor: object) -> int | None:
    """Its own `n_parameters`, or else all the numbers that it holds. None if that is unknown."""
    if isinstance(stated := getattr(predictor, "n_parameters", None), int):
        return stated
    counter = _Counter()
    try:
        counter.dump(predictor)
    except Exception:  # a model may hold anything, and its size must not cost it its score
        return None
    return counter.n_numbers
