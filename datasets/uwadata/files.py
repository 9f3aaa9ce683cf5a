"""Loading a dataset from any file that needs no options, and saving it as HDF5, MAT or NPZ."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np

from uwadata.columns import COLUMNS
from uwadata.dataset import Dataset
from uwadata.errors import UserError
from uwadata.formats.storage import (
    FORMAT,
    FORMAT_VERSION,
    NOTES,
    check_conditions,
    is_dataset_file,
    read_dataset,
    write_dataset,
)
from uwadata.output import OutputKind, PathLike, whole_file
from uwadata.provenance import Kind

SUFFIXES = (".h5", ".hdf5", ".mat", ".npz")
MAX_MAT_BYTES = 2**31 - 2**10  # what MATLAB reads in one variable of a v5 file

_OWN_NAMES = {"cir", "conditions", *COLUMNS, *NOTES}
_log = logging.getLogger(__name__)


def load(path: PathLike) -> Dataset:
    """Read a dataset from a file or a folder.

    Files that uwabench wrote load exactly as they were saved. Any other goes through `import_files`
    with no options, and whatever had to be inferred is logged as a warning. A file that could be
    read in two ways is refused.

    Parameters
    ----------
    path
        A MAT, HDF5, NPZ, NPY or CSV file, or a folder of them. For a built-in name, such as
        "space08-sim", use `load_data`.

    Returns
    -------
    Dataset
        The whole dataset, in memory. The limit is 8 GiB.

    Examples
    --------
    >>> cir, ber = np.eye(3, 64) + 0j, [0, 0.1, 0.2]
    >>> np.savez("mine.npz", cir=cir, ber=ber, sample_rate_hz=8000, kind="simulated")
    >>> uwabench.load("mine.npz")
    <Dataset: 3 simulated rows of 64 taps>
    """
    if Path(path).is_file() and is_dataset_file(path):
        return read_dataset(path)
    from uwadata.importing import import_files  # it brings SciPy, which our own files do not need

    try:
        imported = import_files(path)
    except UserError as error:
        if not re.search(r"\s--[a-z]", str(error)):
            raise
        raise UserError(f"{error} The options are those of 'uwabench import'.") from error
    for decision in imported.decisions:
        _log.warning("%s: %s", Path(path).name, decision)
    return imported.data


def save(data: Dataset, path: PathLike) -> None:
    """Write a dataset to a file, from which it loads back equal.

    The file appears whole or not at all. It replaces only an empty file, or a dataset of the same
    kind that uwabench wrote. Any other file under that name is refused.

    Parameters
    ----------
    data
        The dataset.
    path
        Its suffix chooses the format: `.h5` or `.hdf5` for HDF5, `.mat` for MATLAB, or `.npz` for
        NumPy.

    Examples
    --------
    >>> made_up = uwabench.Provenance("simulated")
    >>> data = uwabench.Dataset(np.eye(3, 64), sample_rate_hz=8000, provenance=made_up)
    >>> uwabench.save(data, "paths.h5")
    >>> uwabench.load("paths.h5").identity == data.identity
    True
    """
    dataset_file(data.provenance.kind).check(path)
    suffix = Path(path).suffix.lower()
    if suffix not in (".mat", ".npz"):
        write_dataset(data, path)
        return
    check_conditions(data)
    with whole_file(path) as scratch:
        if suffix == ".mat":
            from scipy.io import savemat

            variables = _for_matlab(data)
            savemat(scratch, variables, appendmat=False, long_field_names=True, oned_as="column")
        else:
            conditions: dict[str, Any] = {
                f"conditions/{name}": v for name, v in data.conditions.items()
            }
            with scratch.open("wb") as file:  # given a name, NumPy would add a suffix
                np.savez(file, **(_variables(data) | conditions))


def dataset_file(kind: Kind | None = None, suffixes: tuple[str, ...] = SUFFIXES) -> OutputKind:
    """Data of one kind never replace those of another. None is for a kind that is not yet known."""

    def wrote(path: Path) -> bool:
        from uwadata.formats.variables import open_variables

        with open_variables(path) as variables:
            format_, stated = (variables[name].read().item() for name in ("format", "kind"))
            extra = {name.partition(".")[0] for name in variables} - _OWN_NAMES
        return format_ == FORMAT and kind in (None, stated) and not extra

    return OutputKind(f"a {kind} dataset" if kind else "a dataset", wrote, suffixes)


def _variables(data: Dataset) -> dict[str, Any]:
    about = {"format": FORMAT, "format_version": FORMAT_VERSION, "checksum": data.checksum}
    return {"cir": data.cir, **data.columns, **data.provenance.stated(), **about}


def _for_matlab(data: Dataset) -> dict[str, Any]:
    if data.cir.nbytes > MAX_MAT_BYTES:
        raise UserError("The CIRs exceed the 2 GiB of a MAT variable. MATLAB reads .h5: use that.")
    for name in data.conditions:
        if not re.fullmatch(r"[A-Za-z][\w.]{0,62}", name, re.ASCII):
            raise UserError(f"MATLAB cannot name a field '{name}'. Rename it, or save as .h5.")
    # As doubles, since MATLAB would round n_errors ./ n_bits to an integer.
    counts = {name: v.astype(np.float64) for name, v in data.columns.items() if name != "packet"}
    conditions = {"conditions": dict(data.conditions)} if data.conditions else {}
    return _variables(data) | counts | conditions
