"""From a model's name, file or object to the `Model` that a run fits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from uwabench.models.answers import declares
from uwabench.models.policies.policy import Policy
from uwabench.models.policies.registry import ENTRIES
from uwabench.models.registry import BuiltIn
from uwabench.running.isolation import Answer, CrashError, in_new_process
from uwabench.running.user_code import PickleError, UserFile, UserObject
from uwabench.tasks.families import HISTORY, HYDROPHONES
from uwadata.errors import UserError, unknown_name

_ASKS = {HYDROPHONES: "uses_other_hydrophones", HISTORY: "uses_history"}


@dataclass(frozen=True, eq=False)
class Model:
    """A recipe for predictors: `build(seed)` gives a fresh, unfitted one.

    `fingerprint` covers all of a built-in model's code, but only the file or pickle of a user's.
    """

    name: str
    build: Callable[[int], Any]
    fingerprint: str
    uses_waveform_features: bool = False
    brings_training_data: bool = False
    adapts: bool = False
    is_policy: bool = False
    extra_inputs: tuple[str, ...] = ()
    description: str = ""

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.build, BuiltIn)

    @property
    def uses_jax(self) -> bool:
        return isinstance(self.build, BuiltIn) and self.build.uses_jax

    @property
    def can_be_sent(self) -> bool:
        return not isinstance(self.build, UserObject) or self.build.is_pickled

    def call(self, work: Callable[[], Answer]) -> Answer:
        """Do `work` with this model. A user's code gets a process of its own each time."""
        return work() if self.is_built_in else in_new_process(work, fork=not self.can_be_sent)


def resolve_model(spec: object) -> Model:
    """The model for a built-in name, for "file.py:Name", or for a class, factory or predictor."""
    build: BuiltIn | UserFile | UserObject
    if not isinstance(spec, str | Path):
        name, build = _name_of(spec), UserObject.of(spec)
    elif spec in ENTRIES:
        name, build = str(spec), ENTRIES[str(spec)]
    elif ":" in str(spec) or Path(spec).suffix == ".py":
        build = UserFile.read(str(spec))
        name = build.attribute
    else:
        raise UserError(f"{unknown_name('model', str(spec), ENTRIES)} Or give file.py:Class.")
    if not isinstance(build, BuiltIn) and name in (*ENTRIES, "oracle"):
        name = f"{name} (own)"
    model = Model(name, build, build.fingerprint)
    try:
        return _declared(model)
    except PickleError:
        return _declared(replace(model, build=UserObject(spec)))


def _declared(model: Model) -> Model:
    try:
        return replace(model, **model.call(partial(_declarations, model.build)))
    except CrashError:  # then each of its fits fails likewise, and the other models go on
        return model


def _name_of(source: object) -> str:
    names = (getattr(source, attribute, None) for attribute in ("name", "__name__"))
    return next((name for name in names if isinstance(name, str)), type(source).__name__)


def _declarations(build: Callable[[int], Any]) -> dict[str, Any]:
    predictor, names = build(0), ("uses_waveform_features", "brings_training_data")
    return {name: declares(predictor, name) for name in names} | {
        "adapts": hasattr(predictor, "adapt"),
        "is_policy": isinstance(predictor, Policy),
        "extra_inputs": tuple(each for each, name in _ASKS.items() if declares(predictor, name)),
        "description": build.description if isinstance(build, BuiltIn) else _summary(predictor),
    }


def _summary(predictor: object) -> str:
    """The first line of the class's own docstring."""
    return (type(predictor).__doc__ or "").strip().partition("\n")[0].strip()
