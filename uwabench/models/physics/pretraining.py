"""The command that makes the shipped weights: python -m uwabench.models.physics.pretraining"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer

from uwabench.cirs.inputs import Inputs
from uwabench.cirs.taps import LEAD_TAPS
from uwabench.models.base import MODEL_FILE, prefixed
from uwabench.models.novelty import familiar_region
from uwabench.models.physics.hybrid import Examples, Hybrid
from uwabench.models.physics.pretrained import SHIPPED
from uwabench.models.physics.random_links import link_kinds, simulate_kind
from uwadata.dataset import Dataset, concatenate
from uwadata.progress import track
from uwasim.campaigns.simulation import SIMULATOR_VERSION
from uwasim.support.workers import parallel_map

# So many rows bear a wider network, and need less holding back.
SETTINGS = {
    "width": 64,
    "batch_size": 256,
    "steps_a_round": 1000,
    "patience": 5,
    "averaging": 0.9995,
    "weight_decay": 0.15,
    "correction_penalty": 0.03,
    "kept_correction": 0.7,  # some of it holds only for this mixture of links, and not for any one
}
_REGION_ONE_IN = 9  # of the rows


def pretrain(
    out: Path = SHIPPED, packets: int = 20_000, seed: int = 1, jobs: int | None = None
) -> None:
    """Train hybrid on randomised simulated links, and save its arrays."""
    work = link_kinds(packets, seed)
    samples: list[Dataset] = []

    def parts() -> Iterator[Examples]:
        simulated = track(parallel_map(simulate_kind, work, jobs), "Simulating", len(work))
        for number, views in enumerate(simulated):
            samples.extend(view[::_REGION_ONE_IN] for view in views)
            yield from (examples(view, number) for view in views)

    model = Hybrid(SETTINGS, seed).fit_together(parts(), LEAD_TAPS)
    about = {"packets": packets, "seed": seed, "simulator_version": SIMULATOR_VERSION}
    region = familiar_region(Inputs.of(concatenate(samples), packets=True))
    MODEL_FILE.write(out, about, prefixed("model", model.arrays_) | prefixed("region", region))


def examples(data: Dataset, number: int) -> Examples:
    """Those of the kind of link with this `number`. Whole kinds are held out, or the network would
    be rewarded for knowing each by its modem."""
    # An imported file may lack the other hydrophones, or the age of a short CIR's estimate.
    is_stated, held = number % 4 > 0, np.full(len(data), number % 9 == 0)
    X = Inputs.of(data, packets=True, hydrophones=is_stated)
    if not is_stated and data.columns["n_pilots"][0] < 128:
        X = X.replace(estimate_age_s=None)
    follows = np.diff(data.columns["block"], prepend=np.inf) == 1
    previous = np.where(follows, np.arange(len(data)) - 1, -1)
    return Examples(X, data.columns["ber"], held, previous)


if __name__ == "__main__":
    typer.run(pretrain)
