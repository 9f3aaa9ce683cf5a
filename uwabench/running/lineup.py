"""Which models a run puts on a suite, and how hard it tries for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from uwabench.models.policies.registry import ENTRIES, POLICIES
from uwabench.models.registry import BUILT_IN, MODELS
from uwabench.running.entrants import Model, resolve_model
from uwabench.scoring.records import League

ORACLE, LAST_BER = "oracle", "last-ber"  # references: they read labels, and so are not entries
PAPER_MODELS = [name for name, model in BUILT_IN.items() if model.in_paper]
SLOW_MODELS = [name for name, model in BUILT_IN.items() if model.network and name != "pretrained"]
# The suites that do not run every built-in model unless asked to.
USUAL_ENTRIES = {
    "paper": PAPER_MODELS,
    "adaptation": [
        *POLICIES,
        *("dummy", "linear-cir", "knn-cir", "cnn", "q-function", "eesm", "boosted"),
        *("hybrid", "pretrained"),
    ],
}


@dataclass(frozen=True)
class Lineup:
    """`asked` are the user's choice, where there is one. `newcomer` says that any is theirs."""

    asked: tuple[Model, ...] = ()
    oracle_asked: bool = False
    newcomer: bool = False
    alone: bool = False  # with no baseline beside them

    @classmethod
    def of(cls, models: object) -> "Lineup":
        """From one model, a list of them, or a dictionary that names them."""
        named: Sequence[tuple[str | None, object]]
        if isinstance(models, Mapping):
            named = list(models.items())
        else:
            listed = models if isinstance(models, list | tuple) else [models]
            named = [(None, spec) for spec in listed]
        entries = {
            (name, spec if isinstance(spec, str) else id(spec)): spec for name, spec in named
        }
        asked: dict[str, Model] = {}
        for (name, _), spec in entries.items():
            if spec != ORACLE:
                model = resolve_model(spec)
                if not model.is_built_in or model.name not in ENTRIES:  # or has parameters
                    model = replace(model, name=unused_name(name or model.name, [*asked]))
                asked[model.name] = model
        newcomer = not all(model.is_built_in for model in asked.values())
        return cls(tuple(asked.values()), ORACLE in entries.values(), newcomer)

    @property
    def chose_baselines(self) -> bool:
        return self.alone or self.oracle_asked or any(model.is_built_in for model in self.asked)

    def models(self, suite: str) -> list[Model]:
        if self.chose_baselines:
            return list(self.asked)
        return [*self.asked, *map(resolve_model, USUAL_ENTRIES.get(suite, MODELS))]

    def shows(self, reference: str) -> bool:
        return reference != ORACLE or self.oracle_asked or not self.chose_baselines

    def may_train(self, model: Model) -> bool:
        """A newcomer does not wait for a slow baseline that it did not ask for."""
        return not self.newcomer or self.chose_baselines or model.name not in SLOW_MODELS


def unused_name(name: str, taken: Sequence[str] = ()) -> str:
    """`name`, numbered if need be, so that nothing passes for a built-in model or for another."""
    reserved = {*ENTRIES, ORACLE, LAST_BER, *taken}
    numbered = (f"{name} ({number})" for number in range(2, len(reserved) + 2))
    return next(each for each in (name, *numbered) if each not in reserved)


def league_of(uses_waveform_features: bool, brings_training_data: bool) -> League:
    if brings_training_data:
        return "own training data"
    return "waveform features" if uses_waveform_features else "CIR only"
