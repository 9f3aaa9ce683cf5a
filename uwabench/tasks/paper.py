"""The tasks of Lucas and Wang (2022), each with random folds as there and with packets whole."""

import numpy as np

from uwabench.tasks import splits
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.task import Fold, Subset, TaskData
from uwadata.dataset import concatenate
from uwadata.errors import UserError, unknown_name
from uwadata.provenance import digest
from uwasim.scenario.sites import TWINS

N_FOLDS = 5
PROTOCOLS = {"random": splits.random_folds, "whole": splits.whole_packet_folds}


def the_pair(catalogue: Catalogue) -> tuple[str, ...]:
    names = tuple(catalogue.given) or TWINS
    if len(names) != 2 or "combined" in names:
        raise UserError(
            "The paper compares two datasets. Give --data twice, or not at all for the twins. "
            "Neither may be called 'combined'."
        )
    return names


def paper(catalogue: Catalogue, protocol: str, data: str, origin: str = "") -> tuple[Fold, ...]:
    """A transfer trains on one dataset's training folds and tests on the other's test folds."""
    if protocol not in PROTOCOLS:
        raise unknown_name("protocol", protocol, PROTOCOLS)
    names = the_pair(catalogue) if data == "combined" else (origin or data, data)
    sources = [catalogue.source(name) for name in names]
    if origin or data == "combined":
        _refuse_overlap(*sources)
    # Where one dataset allows fewer folds than the other, both are cut into that many.
    n_folds = min(len(PROTOCOLS[protocol](source, N_FOLDS)) for source in sources)
    pairs = zip(*(PROTOCOLS[protocol](source, n_folds) for source in sources), strict=True)
    if data != "combined":
        return tuple(Fold(first.train, second.test) for first, second in pairs)
    both = _combined(*sources)

    def joined(first: Subset, second: Subset) -> Subset:
        return Subset(both, np.concatenate([first.rows, second.rows + len(first.source.data)]))

    return tuple(Fold((joined(*a.train, *b.train),), joined(a.test, b.test)) for a, b in pairs)


def _refuse_overlap(first: TaskData, second: TaskData) -> None:
    if len(splits.apart_from(second, [first])[0]) < len(first.data):
        raise UserError(f"'{first.name}' and '{second.name}' share packets. Use separate data.")


def _combined(first: TaskData, second: TaskData) -> TaskData:
    oracles = [source.oracle for source in (first, second) if source.oracle]
    return TaskData(
        name="combined",
        data=concatenate([first.data, second.data]),
        identity=digest(first.identity, second.identity),
        packet=np.concatenate([first.packet, second.packet + first.packet.max() + 1]),
        unit=np.concatenate([first.unit, second.unit]),
        row=np.arange(len(first.data) + len(second.data)),
        oracle=(lambda: np.concatenate([get() for get in oracles])) if len(oracles) == 2 else None,
    )
