"""The command that makes the shipped weights: python -m uwabench.models.physics.pretraining"""

from pathlib import Path

import typer

from uwabench.cirs.inputs import Inputs
from uwabench.models.base import MODEL_FILE, prefixed
from uwabench.models.novelty import familiar_region
from uwabench.models.physics.hybrid import Hybrid
from uwabench.models.physics.pretrained import SHIPPED
from uwabench.models.physics.random_links import link_kinds, simulate_kind
from uwadata.dataset import concatenate
from uwadata.progress import track
from uwasim.campaigns.simulation import SIMULATOR_VERSION
from uwasim.support.workers import parallel_map

# So many rows bear a wider network, and need less holding back.
SETTINGS = {
    "width": 64,
    "batch_size": 256,
    "steps_a_round": 400,
    "averaging": 0.999,
    "weight_decay": 0.01,
    "correction_penalty": 0.03,
}


def pretrain(
    out: Path = SHIPPED, packets: int = 29_400, seed: int = 1, jobs: int | None = None
) -> None:
    """Train hybrid on randomised simulated links, and save its arrays."""
    work = link_kinds(packets, seed)
    parts = track(parallel_map(simulate_kind, work, jobs), "Simulating", len(work))
    views = [concatenate(view) for view in zip(*parts, strict=True)]
    examples = [(Inputs.of(view, packets=True), view.columns["ber"]) for view in views]
    model = Hybrid(SETTINGS, seed).fit_together(examples)
    about = {"packets": packets, "seed": seed, "simulator_version": SIMULATOR_VERSION}
    region = familiar_region(Inputs.of(concatenate(views), packets=True))
    MODEL_FILE.write(out, about, prefixed("model", model.arrays_) | prefixed("region", region))


if __name__ == "__main__":
    typer.run(pretrain)
