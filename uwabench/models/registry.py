"""From a model's name, file or object to a `Model`. Importing this loads nothing heavy."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from uwabench.models.building import build_predictor
from uwabench.models.isolation import Answer, CrashError, in_new_process
from uwabench.models.user_code import UserFile, UserObject
from uwabench.source_code import code_digest
from uwadata.errors import UserError, unknown_name
from uwadata.provenance import digest


@dataclass(frozen=True)
class BuiltIn:
    """A built-in model: its class below `uwabench.models`, and the arguments that it is given."""

    target: str
    description: str
    arguments: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, seed: int) -> Any:
        predictor_class = pkgutil.resolve_name(f"uwabench.models.{self.target}")
        return build_predictor(predictor_class, seed, **self.arguments)

    @property
    def fingerprint(self) -> str:
        """A hash of all the code and the weights that the model's answers come from."""
        module = f"uwabench.models.{self.target.partition(':')[0]}"
        return digest(code_digest(module), self.target, dict(self.arguments))[:16]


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
    "dummy": BuiltIn("classical:Dummy", "The median BER of the training rows"),
    **{
        f"{regressor}-{features}": BuiltIn(
            "classical:Classical",
            f"{_REGRESSORS[regressor]} on {_FEATURES[features]}",
            {"regressor": regressor, "features": features},
        )
        for features in _FEATURES
        for regressor in _REGRESSORS
    },
    "cnn": BuiltIn("cnn.estimator:Cnn", "The paper's convolutional network on the CIR"),
    "q-function": BuiltIn("physics.q_function:QFunction", "Error rate from each subcarrier's SNR"),
    "eesm": BuiltIn("physics.eesm:Eesm", "Calibrated exponential effective-SNR mapping"),
    "boosted": BuiltIn("physics.boosted:Boosted", "Boosted trees on subcarrier SNR summaries"),
    "hybrid": BuiltIn("physics.hybrid:Hybrid", "A network that corrects the analytic error rate"),
    "pretrained": BuiltIn("physics.pretrained:Pretrained", "hybrid, trained on simulated links"),
}
MODELS = {name: model.description for name, model in BUILT_IN.items()}


@dataclass(frozen=True, eq=False)
class Model:
    """A recipe for predictors: `build(seed)` gives a fresh, unfitted one.

    `fingerprint` is a hash of a built-in model's code or of a user's file, and empty for an object.
    """

    name: str
    build: Callable[[int], Any]
    fingerprint: str
    uses_waveform_features: bool = False
    brings_training_data: bool = False
    adapts: bool = False

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.build, BuiltIn)

    @property
    def uses_jax(self) -> bool:
        return self.is_built_in and self.name.endswith(("cnn", "hybrid", "pretrained"))

    @property
    def can_be_sent(self) -> bool:
        return not isinstance(self.build, UserObject) or self.build.is_pickled

    def call(self, work: Callable[[], Answer]) -> Answer:
        """Do `work` with this model. A user's code gets a process of its own each time."""
        return work() if self.is_built_in else in_new_process(work, fork=not self.can_be_sent)


def resolve_model(spec: object) -> Model:
    """The model for a built-in name, for "file.py:Name", or for a class, factory or predictor."""
    if not isinstance(spec, str | Path):
        model = Model(_name_of(spec), UserObject.of(spec), "")
    elif spec in BUILT_IN:
        model = Model(str(spec), BUILT_IN[str(spec)], BUILT_IN[str(spec)].fingerprint)
    elif ":" in str(spec) or Path(spec).suffix == ".py":
        file = UserFile.read(str(spec))
        model = Model(file.attribute, file, digest(file.attribute, file.text.hex())[:16])
    else:
        raise UserError(f"{unknown_name('model', str(spec), MODELS)} Or give file.py:Class.")
    if not model.is_built_in and model.name in (*MODELS, "oracle"):
        model = replace(model, name=f"{model.name} (own)")
    try:
        return replace(model, **model.call(partial(_declarations, model.build)))
    except CrashError:  # then each of its fits fails likewise, and the other models go on
        return model


def _name_of(source: object) -> str:
    names = (getattr(source, attribute, None) for attribute in ("name", "__name__"))
    return next((name for name in names if isinstance(name, str)), type(source).__name__)


def _declarations(build: Callable[[int], Any]) -> dict[str, Any]:
    """A scikit-learn composite declares whatever any step inside it does."""
    predictor = build(0)
    parts = [predictor, *getattr(predictor, "get_params", dict)().values()]
    return {"adapts": hasattr(predictor, "adapt")} | {
        name: any(getattr(part, name, False) for part in parts)
        for name in ("uses_waveform_features", "brings_training_data")
    }
