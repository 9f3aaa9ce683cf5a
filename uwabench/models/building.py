"""Making a fresh, seeded predictor from a class, a factory function or a ready object."""

import copy
import inspect
from typing import Any

from uwadata.errors import UserError

_SEED_NAMES = ("seed", "random_state")


def build_predictor(source: Any, seed: int, **arguments: object) -> Any:
    """Call a class or a factory, or copy a ready object.

    The seed goes to an argument called `seed` or `random_state`, and to every scikit-learn
    parameter of those names that is None.
    """
    name = getattr(source, "__name__", type(source).__name__)
    seed %= 2**32  # the most that scikit-learn and NumPy's legacy generator take
    try:
        predictor = _fresh(source, seed, arguments)
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"The model {name} could not be made: {type(error).__name__}: {error}. It must be a "
            "class or function that needs no argument but 'seed', or an object that can be copied."
        ) from error
    if missing := [method for method in ("fit", "predict") if not hasattr(predictor, method)]:
        raise UserError(
            f"The model {name} has no {' or '.join(missing)} method. "
            "A predictor needs fit(X, y) and predict(X)."
        )
    if hasattr(predictor, "get_params") and hasattr(predictor, "set_params"):
        unset = [key for key, value in predictor.get_params().items() if value is None]
        predictor.set_params(**{key: seed for key in unset if key.split("__")[-1] in _SEED_NAMES})
    return predictor


def _fresh(source: Any, seed: int, arguments: dict[str, object]) -> Any:
    if inspect.isclass(source) or (callable(source) and not hasattr(source, "fit")):
        accepted = inspect.signature(source).parameters
        return source(**arguments, **{name: seed for name in _SEED_NAMES if name in accepted})
    if not hasattr(source, "get_params"):
        return copy.deepcopy(source)
    from sklearn.base import clone  # late, as it takes a second

    return clone(source)
