"""KWAUG14 and SPACE08, the paper's two trials. The recordings are not public: users supply them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from uwadata.errors import UserError, unknown_name
from uwadata.output import Paths, data_folder
from uwadata.provenance import Provenance

if TYPE_CHECKING:  # listing the trials must not import NumPy
    from uwadata.dataset import Dataset
    from uwadata.importing import Imported, ImportOptions


@dataclass(frozen=True)
class Trial:
    description: str
    known: Mapping[str, float]  # link facts from Lucas and Wang (2022), section 2


TRIALS = {
    "kwaug14": Trial(
        "Keweenaw Waterway, August 2014: fresh water, 312 m, 14-20 kHz",
        known={"carrier_hz": 17_000, "bits_per_symbol": 2},
    ),
    "space08": Trial(
        "Off Martha's Vineyard, autumn 2008: array S3, 200 m, 8-18 kHz",
        known={"carrier_hz": 13_000, "bits_per_symbol": 2},
    ),
}


def trial_path(name: str) -> Path:
    """Where the trial's data are kept once they are supplied."""
    if name not in TRIALS:
        raise unknown_name("trial", name, TRIALS)
    return data_folder() / "trials" / f"{name}.h5"


def is_supplied(name: str) -> bool:
    return trial_path(name).is_file()


def load_trial(name: str) -> Dataset:
    """Load the real recordings of one of the paper's trials, which `supply_trial` has stored.

    The recordings are not public, and a simulated twin never stands in for them.

    Parameters
    ----------
    name
        "kwaug14" or "space08".

    Returns
    -------
    Dataset
        The trial's measured CIRs and BERs.

    Examples
    --------
    >>> uwadata.load_trial("kwaug14").provenance.kind  # doctest: +SKIP
    'measured'
    """
    from uwadata.formats.storage import read_dataset

    if not is_supplied(name):
        raise UserError(
            f"'{name}' needs the CIRs and BERs of the {name.upper()} trial, and those recordings "
            "are not public. If you hold them, supply them once with "
            f"'uwabench import FILE... --trial {name}'. Otherwise use its simulated twin, "
            f"'{name}-sim'."
        )
    data = read_dataset(trial_path(name))
    _check_real(name, data)
    return data


def supply_trial(name: str, paths: Paths, options: ImportOptions | None = None) -> Imported:
    """Import your copy of one of the paper's trials, and keep it under the trial's name.

    The data are copied to your user data folder, which `UWABENCH_DATA` moves, and replace any
    earlier copy. They must be measured and have a BER. The carrier and the bits per symbol are
    taken from the paper where the files do not state them.

    Parameters
    ----------
    name
        "kwaug14" or "space08". Afterwards this name serves wherever a dataset is asked for.
    paths
        One or more files or folders, as for `import_files`.
    options
        Answers to any questions that the files leave open.

    Returns
    -------
    Imported
        What `import_files` returns, with the stored dataset as its `data`.

    Examples
    --------
    >>> imported = uwabench.supply_trial("kwaug14", "kwaug14_pairs.mat")  # doctest: +SKIP
    >>> uwabench.load_data("kwaug14").provenance.kind  # doctest: +SKIP
    'measured'
    """
    from uwadata.files import dataset_file
    from uwadata.formats.storage import write_dataset
    from uwadata.importing import import_files

    stored, trial = trial_path(name), TRIALS[name]
    imported = import_files(paths, options)
    dataset_file().check(stored, imported.files)
    _check_real(name, imported.data)
    stated = {*imported.data.columns, *(options.columns if options else ())}
    facts = {name: value for name, value in trial.known.items() if name not in stated}
    known = ", ".join(f"{name} = {value:.10g}" for name, value in facts.items())
    notes = [f"From the paper: {known}."] if known else []
    description = " ".join([f"{trial.description}.", *notes])
    data = imported.data.replace(provenance=Provenance("measured", description), **facts)
    write_dataset(data, stored)
    return replace(imported, data=data, decisions=(*imported.decisions, *notes))


def _check_real(name: str, data: Dataset) -> None:
    if data.provenance.kind != "measured":
        raise UserError(
            f"These data are {data.provenance.kind}, and '{name}' always means the real "
            "recordings. Use them under the name of their file instead."
        )
    if data.ber is None:
        raise UserError(f"'{name}' needs a BER for each CIR. Pass --labels FILE or --ber NAME.")
