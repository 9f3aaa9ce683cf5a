"""The built-in models by name, and the making of any predictor. Nothing heavy is imported."""

import copy
import inspect
import math
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from uwabench.source_code import code_digest
from uwadata.errors import UserError, unknown_name
from uwadata.provenance import digest

SEED_NAMES = ("seed", "random_state")
_AS_POLICY = "uwabench.models.policies.adapter"  # through which any predictor earns its goodput


@dataclass(frozen=True)
class BuiltIn:
    """A built-in model: its class below `uwabench.models`, and the arguments that it is given."""

    target: str
    description: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    network: Literal["cnn", "hybrid"] | None = None  # the one that it trains with JAX
    in_paper: bool = False
    needs_raw_cirs: bool = False  # its formulas would misread another form
    deterministic: bool = False  # no seed changes its answers
    settings: str | None = None  # the class whose fields a user may change

    def __call__(self, seed: int) -> Any:
        predictor_class = pkgutil.resolve_name(f"uwabench.models.{self.target}")
        return build_predictor(predictor_class, seed, **self.arguments)

    @property
    def fingerprint(self) -> str:
        """A hash of all the code and the weights that the model's answers come from."""
        module = f"uwabench.models.{self.target.partition(':')[0]}"
        code = [code_digest(module), code_digest(_AS_POLICY)]
        return digest(code, self.target, dict(self.arguments))[:16]

    def changed(self, changes: Mapping[str, object]) -> "BuiltIn":
        """The same model with other values for some of its settings."""
        if not self.settings:
            tunable = " and ".join(name for name, model in BUILT_IN.items() if model.settings)
            raise UserError(f"Of the built-in models, only {tunable} take parameters.")
        settings_class = pkgutil.resolve_name(f"uwabench.models.{self.settings}")
        known = inspect.signature(settings_class).parameters
        for key, value in changes.items():
            if key not in known:
                raise unknown_name("parameter", key, known)
            usual = known[key].default
            if type(value) is not type(usual) and (type(value), type(usual)) != (int, float):
                raise UserError(f"'{key}' takes a value such as {usual!r}, not {value!r}.")
            least = int(type(usual) is int and key != "jitter_taps")  # the others count something
            if isinstance(value, int | float) and not least <= value < math.inf:
                raise UserError(f"'{key}' must be a finite number from {least} up, not {value}.")
        settings_class(**changes)  # which may refuse them
        return replace(self, arguments={"changes": dict(changes)})


_REGRESSORS = {
    "linear": "Linear regression",
    "mlp": "Two-layer network",
    "knn": "Five nearest neighbours",
    "tree": "Regression tree (CART)",
}
_FEATURES = {
    "waveform": "the waveform's SNRs and rms delay spread",
    "cir": "the CIR's SNR and delay spread",
    "cnn": "the CNN's eight features",
}
BUILT_IN = {
    "dummy": BuiltIn(
        "classical:Dummy", "The median BER of the training rows", in_paper=True, deterministic=True
    ),
    **{
        f"{regressor}-{features}": BuiltIn(
            "classical:Classical",
            f"{_REGRESSORS[regressor]} on {_FEATURES[features]}",
            {"regressor": regressor, "features": features},
            network="cnn" if features == "cnn" else None,
            in_paper=True,
            deterministic=regressor in ("linear", "knn") and features != "cnn",
        )
        for features in _FEATURES
        for regressor in _REGRESSORS
    },
    "cnn": BuiltIn(
        "cnn.estimator:Cnn",
        "The paper's convolutional network on the CIR",
        network="cnn",
        in_paper=True,
        settings="cnn.settings:CnnSettings",
    ),
    "q-function": BuiltIn(
        "physics.baselines:QFunction",
        "Error rate from each subcarrier's SNR",
        needs_raw_cirs=True,
        deterministic=True,
    ),
    "eesm": BuiltIn(
        "physics.baselines:Eesm",
        "Calibrated exponential effective-SNR mapping",
        needs_raw_cirs=True,
        deterministic=True,
    ),
    "boosted": BuiltIn(
        "physics.baselines:Boosted",
        "Boosted trees on subcarrier SNR summaries",
        needs_raw_cirs=True,
    ),
    "hybrid": BuiltIn(
        "physics.hybrid:Hybrid",
        "A network that corrects the analytic error rate",
        network="hybrid",
        needs_raw_cirs=True,
        settings="physics.settings:HybridSettings",
    ),
    "pretrained": BuiltIn(
        "physics.pretrained:Pretrained",
        "hybrid, trained on simulated links",
        network="hybrid",
        needs_raw_cirs=True,
    ),
}
MODELS = {name: model.description for name, model in BUILT_IN.items()}


def build_predictor(source: Any, seed: int, /, **arguments: object) -> Any:
    """Call a class or a factory, or copy a ready object, with `arguments` as its parameters.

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
            "class or function, or an object that can be copied. Give any argument but 'seed' as "
            "in 'model.py:Net(width=64)'."
        ) from error
    if missing := [method for method in ("fit", "predict") if not hasattr(predictor, method)]:
        raise UserError(
            f"The model {name} has no {' or '.join(missing)} method. "
            "A predictor needs fit(X, y) and predict(X), and a policy must subclass "
            "uwabench.Policy."
        )
    if hasattr(predictor, "get_params") and hasattr(predictor, "set_params"):
        unset = [key for key, value in predictor.get_params().items() if value is None]
        predictor.set_params(**{key: seed for key in unset if key.split("__")[-1] in SEED_NAMES})
    return predictor


def _fresh(source: Any, seed: int, arguments: dict[str, object]) -> Any:
    if inspect.isclass(source) or (callable(source) and not hasattr(source, "fit")):
        accepted = inspect.signature(source).parameters
        return source(**arguments, **{name: seed for name in SEED_NAMES if name in accepted})
    if not hasattr(source, "get_params"):
        if arguments:
            raise UserError("A ready object takes parameters only if it has set_params.")
        return copy.deepcopy(source)
    from sklearn.base import clone  # late, as it takes a second

    return clone(source).set_params(**arguments) if arguments else clone(source)
