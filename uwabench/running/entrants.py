"""From a model's name, file or object to the `Model` that a run fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from uwabench.models.answers import declares
from uwabench.models.policies.policy import Policy
from uwabench.models.policies.registry import ENTRIES
from uwabench.models.registry import BuiltIn
from uwabench.running.calls import Call, parse_model
from uwabench.running.isolation import Answer, CrashError, in_new_process
from uwabench.running.user_code import PickleError, UserCode, UserFile, UserObject
from uwabench.tasks.families import HISTORY, HYDROPHONES
from uwadata.errors import UserError, unknown_name

_ASKS = {HYDROPHONES: "uses_other_hydrophones", HISTORY: "uses_history"}


@dataclass(frozen=True, eq=False)
class Model:
    """A recipe for predictors: `build(seed)` gives a fresh, unfitted one.

    `fingerprint` covers all of a built-in model's code, but only the source or pickle of a user's.
    """

    name: str
    build: BuiltIn | UserCode
    fingerprint: str
    uses_waveform_features: bool = False
    brings_training_data: bool = False
    adapts: bool = False
    is_policy: bool = False
    extra_inputs: tuple[str, ...] = ()
    description: str = ""
    deterministic: bool = False

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.build, BuiltIn)

    @property
    def network(self) -> str | None:
        return self.build.network if isinstance(self.build, BuiltIn) else None

    @property
    def needs_raw_cirs(self) -> bool:
        return isinstance(self.build, BuiltIn) and self.build.needs_raw_cirs

    @property
    def source(self) -> dict[str, object] | None:
        if not isinstance(file := self.build, UserFile):
            return None
        named = {"file": str(file.path), "call": str(file.call)}
        return {**named, "hashes": file.hashes, "read_at": file.read_at}

    def seeds(self, asked: Sequence[int]) -> Sequence[int]:
        """Those that it is fitted with."""
        return [0] if self.deterministic else asked

    @property
    def can_be_sent(self) -> bool:
        return not isinstance(self.build, UserObject) or self.build.is_pickled

    def call(self, work: Callable[[], Answer]) -> Answer:
        """Do `work` with this model. A user's code gets a process of its own each time."""
        return work() if self.is_built_in else in_new_process(work, fork=not self.can_be_sent)


def resolve_model(spec: object) -> Model:
    """The model for a built-in name, for "file.py:Name", or for a class, factory or predictor.

    Either kind of name may end in parameters, as in "file.py:Name(width=64)".
    """
    build: BuiltIn | UserFile | UserObject
    if not isinstance(spec, str | Path):
        name, build = _name_of(spec), UserObject.of(spec)
    else:
        file, call = parse_model(str(spec))
        name, build = str(call), UserFile.read(file, call) if file else _built_in(call)
    model = Model(name if isinstance(build, BuiltIn) else own_name(name), build, build.fingerprint)
    try:
        return _declared(model)
    except PickleError:
        return _declared(replace(model, build=UserObject(spec)))


def own_name(name: str) -> str:
    """For a user's model, which must not pass for a built-in one."""
    return f"{name} (own)" if name.partition("(")[0] in (*ENTRIES, "oracle") else name


def _built_in(call: Call) -> BuiltIn:
    if call.name not in ENTRIES:
        raise UserError(f"{unknown_name('model', call.name, ENTRIES)} Or give file.py:Class.")
    return ENTRIES[call.name].changed(call.arguments) if call.arguments else ENTRIES[call.name]


def _declared(model: Model) -> Model:
    try:
        return replace(model, **model.call(partial(_declarations, model.build)))
    except CrashError:  # then each of its fits fails likewise, and the other models go on
        return model


def _name_of(source: object) -> str:
    names = (getattr(source, attribute, None) for attribute in ("name", "__name__"))
    return next((name for name in names if isinstance(name, str)), type(source).__name__)


def _declarations(build: BuiltIn | UserCode) -> dict[str, Any]:
    predictor, names = build(0), ("uses_waveform_features", "brings_training_data")
    about: dict[str, object]
    if isinstance(build, BuiltIn):
        about = {"description": build.description, "deterministic": build.deterministic}
    else:  # not by `declares`, as one deterministic step does not make a pipeline so
        is_deterministic = bool(getattr(predictor, "is_deterministic", False))
        about = {"description": build.describe(predictor), "deterministic": is_deterministic}
    return {name: declares(predictor, name) for name in names} | {
        "adapts": hasattr(predictor, "adapt"),
        "is_policy": isinstance(predictor, Policy),
        "extra_inputs": tuple(each for each, name in _ASKS.items() if declares(predictor, name)),
        **about,
    }
