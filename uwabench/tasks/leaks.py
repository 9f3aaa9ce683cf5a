"""Finding the training packets that would give away something of a test set."""

import json
from typing import Any

import numpy as np

from uwabench.tasks.task import Subset
from uwadata.arrays import Complexes, Ints
from uwadata.provenance import Provenance

_NOISE_TAPS = 64
_MOST_PACKETS_COMPARED = 256
_SAME_NOISE = 0.8  # independent noise gives 0, give or take 0.12


def leaking(train: Subset, test: Subset) -> Ints:
    """The packets of `train` that hold a CIR of `test`, or come from the same random draws."""
    known = np.setdiff1d(test.source.row_hashes[test.rows], np.uint64(0))
    copies = train.packet[np.isin(train.source.row_hashes[train.rows], known)]
    ours, theirs = train.source.data, test.source.data
    if ours is theirs or "measured" in (ours.provenance.kind, theirs.provenance.kind):
        return copies
    if not (_recipe(ours.provenance) and _recipe(theirs.provenance)):
        others = train.of_packets(np.setdiff1d(train.packet, copies))
        return train.packet if _same_noise(others, test) else copies
    if not _same_draws(ours.provenance, theirs.provenance):
        return copies
    if ours.provenance.kind == "replayed":  # another modem cuts the recording elsewhere
        return train.packet
    numbers = ours.columns["packet"][train.rows]
    return train.packet[np.isin(numbers, theirs.columns["packet"][test.rows])]


def _recipe(made_by: Provenance) -> dict[str, Any]:
    """Empty for a selection, a mixture or the data of another program."""
    try:
        recipe = dict(json.loads(made_by.recipe or "{}"))
    except (ValueError, TypeError):
        return {}
    return recipe if "modem" in recipe else {}


def _same_draws(first: Provenance, second: Provenance) -> bool:
    """Version 1 keyed a simulation's draws by its description, and a replay's by its seed alone."""
    ours, theirs, same_seed = _recipe(first), _recipe(second), first.seed == second.seed
    if first.kind != second.kind:
        return False
    if first.kind == "simulated":
        keys = ours.get("draws", first.description), theirs.get("draws", second.description)
        return same_seed and keys[0] == keys[1]
    recordings = ours.get("recording"), theirs.get("recording")
    if all(recordings):
        return bool(recordings[0] == recordings[1])
    return ours.get("channel") == theirs.get("channel") or (same_seed and not any(recordings))


def _same_noise(train: Subset, test: Subset) -> bool:
    """Whether any two packets met the same noise, which shows even where the recipe is lost."""
    tested = _noise_phases(test)
    sample = tested[:: len(tested) // _MOST_PACKETS_COMPARED + 1]
    likeness = (_noise_phases(train) @ sample.conj().T).real / _NOISE_TAPS
    return bool((likeness > _SAME_NOISE).any())


def _noise_phases(part: Subset) -> Complexes:
    """For each packet, the spectrum of the change between two CIRs' last taps, at unit size."""
    data = part.source.data
    rows = part.rows[np.argsort(part.packet, kind="stable")]
    rows = rows[data.n_taps[rows] >= _NOISE_TAPS]
    _, first, count = np.unique(part.source.packet[rows], return_index=True, return_counts=True)
    pair = rows[first[count > 1] + np.arange(2)[:, None], None]
    before, after = data.cir[pair, data.n_taps[pair] + np.arange(-_NOISE_TAPS, 0)]
    return np.asarray(np.sign(np.fft.fft((after - before) * np.hanning(_NOISE_TAPS))))
