"""Tasks on one set of channels that several receivers have labelled."""

from dataclasses import replace

from uwabench.tasks import splits
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.generalisation import with_shots
from uwabench.tasks.task import Fold, TaskData
from uwadata.errors import unknown_name
from uwasim.scenario.recipe import load_recipe

SITES = ("space08-sim", "vehicle-sim", "vertical-sim")  # where the receivers differ most
SHOTS = 4
_PLAIN = {
    "modem.estimator": "least-squares",
    "modem.equaliser": "one-tap",
    "modem.combiner": "none",
}
RECEIVERS = {
    "least-squares": _PLAIN,
    "omp": _PLAIN | {"modem.estimator": "omp"},
    "banded": _PLAIN | {"modem.equaliser": "banded"},
    "mrc": _PLAIN | {"modem.combiner": "mrc"},
}
_MOST_PACKETS = 100  # as each is labelled four times
_N_FOLDS = 3


def in_domain(catalogue: Catalogue, data: str, receiver: str) -> tuple[Fold, ...]:
    return splits.whole_packet_folds(_labelled(catalogue, data, receiver), _N_FOLDS)


def transfer(catalogue: Catalogue, data: str, origin: str, receiver: str) -> tuple[Fold, ...]:
    """The receivers share their packets, so one lends its past and the other its future."""
    past, _ = splits.past_and_future(_labelled(catalogue, data, origin))
    _, later = splits.past_and_future(_labelled(catalogue, data, receiver))
    return (Fold((past,), later),)


def few_shot(
    catalogue: Catalogue, data: str, origin: str, receiver: str, shots: str
) -> tuple[Fold, ...]:
    (fold,) = transfer(catalogue, data, origin, receiver)
    return with_shots(fold.train, _labelled(catalogue, data, receiver), shots)


def _labelled(catalogue: Catalogue, data: str, receiver: str) -> TaskData:
    """One name for the draws gives every receiver the same channels, bits and noise."""
    if receiver not in RECEIVERS:
        raise unknown_name("receiver", receiver, RECEIVERS)
    own = load_recipe(catalogue.scenario(data))
    array = {"geometry.hydrophones": max(own.nominal().geometry.hydrophones, 2)}
    settings = {"draws": f"receivers of {own.table['draws']}", **array, **RECEIVERS[receiver]}
    thinned = replace(catalogue, share=min(_MOST_PACKETS / own.table["packets"], 1))
    return thinned.source(data, settings=settings, shows_hydrophones=True)
