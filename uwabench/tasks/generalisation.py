"""Tasks that ask how far what was learnt carries: to other packets, times and sites."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from uwabench.tasks import splits
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.task import Fold, Subset, Task, TaskData
from uwadata.errors import UserError
from uwadata.sources import aquaapp
from uwasim.scenario.sites import site_names

N_DRAWS = 3
AQUAAPP = tuple(aquaapp.SITES)


def in_domain(catalogue: Catalogue, data: str) -> tuple[Fold, ...]:
    return splits.whole_packet_folds(catalogue.source(data), catalogue.n_folds)


def future(catalogue: Catalogue, data: str) -> tuple[Fold, ...]:
    past, later = splits.past_and_future(catalogue.source(data))
    return (Fold((past,), later),)


def transfer(catalogue: Catalogue, origin: str, data: str) -> tuple[Fold, ...]:
    target = catalogue.source(data)
    return (Fold(splits.apart_from(target, [catalogue.source(origin)]), Subset.whole(target)),)


def unseen(catalogue: Catalogue, data: str) -> tuple[Fold, ...]:
    """The other sites are the user's other datasets, if there are any, and never a twin."""
    target = catalogue.source(data)
    others = _others(catalogue, data, AQUAAPP if data in AQUAAPP else site_names())
    others = [other for other in others if not _same_site(other, target)]
    if not others:
        raise UserError(f"The other data are from the site of '{data}'. Add another site's.")
    return (Fold(splits.capped(splits.apart_from(target, others)), Subset.whole(target)),)


def few_shot(catalogue: Catalogue, origin: str, data: str, shots: str) -> tuple[Fold, ...]:
    target = catalogue.source(data)
    return with_shots(splits.apart_from(target, [catalogue.source(origin)]), target, shots)


def with_shots(train: Sequence[Subset], target: TaskData, shots: str) -> tuple[Fold, ...]:
    """Each draw takes its packets from the target's past, and all are tested on its future."""
    past, later = splits.past_and_future(target)
    most = len(np.unique(past.packet))
    n_packets = _count(shots, most, f"packets from the past of '{target.name}'")
    draws = [splits.drawn_packets(past, n_packets, draw) for draw in range(N_DRAWS)]
    capped = splits.capped(train, splits.MAX_POOLED_ROWS - max(map(len, draws)))
    return tuple(Fold(capped, later, shots=draw) for draw in draws)


def augment(catalogue: Catalogue, data: str, training: str, percent: str = "") -> tuple[Fold, ...]:
    """Each side has half of the cap on pooled rows, so that 'both' is exactly the two together."""
    target = catalogue.source(data)
    past, later = splits.past_and_future(target)
    half = splits.MAX_POOLED_ROWS // 2
    if training not in (("alone", "both") if percent else ("simulation",)):
        raise UserError("The training must be 'simulation', 'alone=PERCENT' or 'both=PERCENT'.")
    train: tuple[Subset, ...] = ()
    if training != "alone":
        others = _others(catalogue, data, site_names())
        if real := [other.name for other in others if other.data.provenance.kind == "measured"]:
            raise UserError(
                f"Only the first --data is augmented, and '{real[0]}' is no simulation."
            )
        train += splits.capped(splits.apart_from(target, others), half)
    if training != "simulation":
        (own,) = splits.capped([past], half)
        train += (_share_of(own, percent),)
    return (Fold(train, later),)


def learning_curve(catalogue: Catalogue, data: str, percent: str) -> tuple[Fold, ...]:
    """Every point tests the same rows, and each draw adds packets to those that it had."""
    past, later = splits.past_and_future(catalogue.source(data))
    return tuple(Fold((_share_of(past, percent, draw),), later) for draw in range(N_DRAWS))


def learning_curve_notes(tasks: Sequence[Task]) -> list[str]:
    sizes = defaultdict(list)
    for task in tasks:
        if task.spec.family == "learning-curve":
            n_packets = len(np.unique(task.folds[0].train[0].packet))
            sizes[task.tested_on.name].append(f"{n_packets} at {task.spec.group}")
    return [f"Training packets of {name}: {', '.join(each)}." for name, each in sizes.items()]


def _share_of(part: Subset, percent: str, draw: int = 0) -> Subset:
    share = _count(percent, 100, "per cent") / 100
    return splits.drawn_packets(part, math.ceil(share * len(np.unique(part.packet))), draw)


def _others(catalogue: Catalogue, data: str, built_in: Sequence[str]) -> list[TaskData]:
    names = catalogue.given if catalogue.given.keys() - {data} else built_in
    return [catalogue.source(name) for name in names if name != data]


def _same_site(other: TaskData, target: TaskData) -> bool:
    """A file that was simulated from a built-in site bears that site's description."""
    described_alike = other.data.provenance.description == target.data.provenance.description
    made_from = other.name in site_names() and described_alike
    return made_from or _site(other.name) == _site(target.name)


def _site(name: str) -> str:
    name = name.removesuffix("-20m") if name in AQUAAPP else name  # one lake at two ranges
    return name.removesuffix("-sim").removesuffix("-replay")


def _count(text: str, most: int, what: str) -> int:
    if not (text.isdecimal() and 1 <= float(text) <= most):
        raise UserError(f"Between 1 and {most} {what} can be taken, not '{text}'.")
    return int(text)
