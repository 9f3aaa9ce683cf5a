"""Tasks that train on simulation alone and test on recordings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from uwabench.tasks import splits
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.task import Fold, Subset, TaskData
from uwadata.dataset import Dataset
from uwadata.errors import unknown_name
from uwasim.scenario.sites import site_names

TRAININGS = ("sites", "phones")
_PHONES = Path(__file__).with_name("phones.toml")
# AquaApp's three fixed bands rise from 1 kHz. Each has so many subcarriers and data blocks.
_BANDS = {60: 1, 30: 2, 10: 5}
_LOWEST = 20  # subcarrier spacings


def from_simulation(catalogue: Catalogue, data: str, training: str) -> tuple[Fold, ...]:
    if training not in TRAININGS:
        raise unknown_name("training", training, TRAININGS)
    target = catalogue.source(data)
    simulated = replace(catalogue, given={"phones-sim": _PHONES})
    if training == "sites":
        sources = [simulated.source(site) for site in site_names()]
    else:
        sources = [_phones(simulated, *band) for band in _BANDS.items()]
    return (Fold(splits.capped(splits.apart_from(target, sources)), Subset.whole(target)),)


def _phones(catalogue: Catalogue, subcarriers: int, blocks: int) -> TaskData:
    from uwasim.campaigns.aquaapp import packet_modem  # late, as it brings the whole decoder

    modem = packet_modem(_LOWEST, subcarriers, blocks, has_prefix=False)
    return catalogue.source("phones-sim", settings={"modem": modem.model_dump(exclude_unset=True)})


def noise_note(sources: Sequence[TaskData]) -> list[str]:
    """Recordings have no `oracle`, so their scores get this beside them."""
    floors = {
        source.name: counting_noise(source.data)
        for source in dict.fromkeys(sources)
        if source.data.provenance.kind == "measured" and source.data.n_bits is not None
    }
    listed = ", ".join(f"{floor:.2g} on {name}" for name, floor in floors.items())
    return [f"Counting noise alone gives an MAE of about {listed}."] if floors else []


def counting_noise(data: Dataset) -> float:
    """About the MAE of a model that knew each row's chance of error, were its errors independent.

    The counted BER stands in for that chance. The mean deviation of a binomial is de Moivre's.
    """
    from scipy.stats import binom  # slow to import

    ber, n_bits = data.columns["ber"], data.columns["n_bits"]
    above = np.floor(ber * n_bits + 1e-9) + 1
    return float(np.mean(2 * above * (1 - ber) * binom.pmf(above, n_bits, ber) / n_bits))
