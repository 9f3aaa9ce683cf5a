"""Which tasks each suite holds. The user's `given` data take the place of a suite's own."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import permutations, product
from typing import Any

import numpy as np

from uwabench.tasks import measured, receivers, stress
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.families import FAMILIES, TaskSpec
from uwabench.tasks.generalisation import AQUAAPP
from uwabench.tasks.paper import PROTOCOLS, the_pair
from uwasim.scenario.sites import TWINS, site_names

Parameters = dict[str, Any]

SHOTS = (1, 4, 16)
SHARES_PERCENT = (10, 25, 50, 100)
CURVE_PERCENT = (5, *SHARES_PERCENT)
HORIZONS = ("round-trip", "10s", "30s")


def suite_specs(suite: str, catalogue: Catalogue, sweeps: stress.Sweeps) -> list[TaskSpec]:
    if suite == "stress":
        return list(_stress(catalogue, sweeps))
    return list(_CONTENTS.get(suite, _quick)(catalogue))


def _quick(catalogue: Catalogue) -> Iterator[TaskSpec]:
    yield from _tasks("in-domain", _data(catalogue, TWINS))
    yield from _tasks("transfer", _pairs(catalogue))


def _core(catalogue: Catalogue) -> Iterator[TaskSpec]:
    sites, pairs = _data(catalogue, site_names()), _pairs(catalogue)
    yield from (*_tasks("in-domain", sites), *_tasks("future", sites))
    yield from (*_tasks("transfer", pairs), *_tasks("unseen", sites))
    yield from _tasks("few-shot", pairs, _each("shots", SHOTS))
    yield from _tasks("forecast", _each("horizon", ("second", "packet")), sites)


def _paper(catalogue: Catalogue) -> Iterator[TaskSpec]:
    alone = _each("data", (*the_pair(catalogue), "combined"))
    return _tasks("paper", _each("protocol", PROTOCOLS), [*alone, *_pairs(catalogue)])


def _stress(catalogue: Catalogue, sweeps: stress.Sweeps) -> Iterator[TaskSpec]:
    for data in catalogue.given or [stress.SITE]:
        usual = {
            **(stress.SCENARIO_SWEEPS if catalogue.is_scenario(data) else {}),
            **stress.CIR_SWEEPS,
        }
        distinct = dict.fromkeys(
            (key, str(np.asarray(value).tolist()))
            for key, values in (sweeps or usual).items()
            for value in ([values] if np.isscalar(values) else values)
        )
        shifts = [{"key": key, "value": value} for key, value in distinct]
        yield from _tasks("stress", [{"data": data}], [{"key": "nominal"}, *shifts])


def _forecasts(catalogue: Catalogue) -> Iterator[TaskSpec]:
    return _tasks("episode-forecast", _each("horizon", HORIZONS), _data(catalogue, site_names()))


def _receivers(catalogue: Catalogue) -> Iterator[TaskSpec]:
    sites, names = _data(catalogue, receivers.SITES), receivers.RECEIVERS
    swaps = [{"origin": old, "receiver": new} for old, new in permutations(names, 2)]
    from_plain = [swap for swap in swaps if swap["origin"] == "least-squares"]
    yield from _tasks("receiver", sites, _each("receiver", names))
    yield from _tasks("receiver-transfer", sites, swaps)
    yield from _tasks("receiver-few-shot", sites, from_plain, [{"shots": receivers.SHOTS}])


def _measured(catalogue: Catalogue) -> Iterator[TaskSpec]:
    sites, trainings = (
        _data(catalogue, AQUAAPP),
        ["sites"] if catalogue.given else measured.TRAININGS,
    )
    yield from _tasks("in-domain", sites)
    yield from _tasks("unseen", sites if len(sites) > 1 else [])
    yield from _tasks("from-simulation", _each("training", trainings), sites)


def _adaptation(catalogue: Catalogue) -> Iterator[TaskSpec]:
    return _tasks("adaptation", _data(catalogue, site_names()))


def _augment(catalogue: Catalogue) -> Iterator[TaskSpec]:
    own, arms = _data(catalogue, ())[:1], _each("training", ("alone", "both"))
    yield from _tasks("augment", own, [{"training": "simulation"}])
    yield from _tasks("augment", own, arms, _each("percent", SHARES_PERCENT))


def _learning_curve(catalogue: Catalogue) -> Iterator[TaskSpec]:
    return _tasks("learning-curve", _data(catalogue, TWINS), _each("percent", CURVE_PERCENT))


_CONTENTS: dict[str, Callable[[Catalogue], Iterator[TaskSpec]]] = {
    "core": _core,
    "paper": _paper,
    "forecasts": _forecasts,
    "receivers": _receivers,
    "measured": _measured,
    "adaptation": _adaptation,
    "augment": _augment,
    "learning-curve": _learning_curve,
}


def _tasks(family: str, *choices: Sequence[Parameters]) -> Iterator[TaskSpec]:
    """One for every way to take a set of parameters from each of the `choices`."""
    return (FAMILIES[family].task(**ChainMap(*chosen)) for chosen in product(*choices))


def _each(parameter: str, values: Iterable[object]) -> list[Parameters]:
    return [{parameter: value} for value in values]


def _data(catalogue: Catalogue, own: Sequence[str]) -> list[Parameters]:
    return _each("data", catalogue.given or own)


def _pairs(catalogue: Catalogue) -> list[Parameters]:
    return [{"origin": a, "data": b} for a, b in permutations(catalogue.given or TWINS, 2)]
