"""What a dataset holds, in a few lines of text."""

import numpy as np

from uwabench.report.explanation import HIGH_BER, explain_ber
from uwabench.report.text import printable
from uwadata.arrays import Array, Floats
from uwadata.columns import LINK_FACTS, WAVEFORM_FEATURES
from uwadata.dataset import Dataset
from uwadata.errors import counted

_LABELS = ("ber", "ber_oracle", "decoded_ber", "block_failed")
_CELL = 9  # characters
_PERCENTILES = {"least": 0, "10%": 10, "median": 50, "90%": 90, "most": 100}


def headline(data: Dataset) -> str:
    """Such as '105 measured rows of 476 taps, in 3 packets'."""
    rows = counted(len(data), f"{data.provenance.kind} row")
    labels = ", unlabelled" if data.ber is None else ""
    return f"{rows} of {data.cir.shape[1]} taps, {_packets(data)}{labels}"


def summarise(data: Dataset, name: str = "Dataset") -> str:
    """Describe a dataset in text, as `uwabench info` does.

    The text gives the data's kind, size and origin, the facts of the link, and the spread of all
    that varies. Where the mean BER is 0.01 or more it also says why, which for a simulation takes
    seconds.

    Parameters
    ----------
    data
        The dataset.
    name
        What the first line calls it.

    Returns
    -------
    The text, in lines.

    Examples
    --------
    >>> made_up = uwabench.Provenance("simulated")
    >>> data = uwabench.Dataset(np.eye(4, 64), sample_rate_hz=6000, provenance=made_up)
    >>> uwabench.summarise(data, "Taps").splitlines()[0]
    'Taps: 4 simulated rows of 64 taps, packets unknown, unlabelled'
    """
    from uwabench.models.features import cir_features  # it brings scikit-learn

    source, columns = data.provenance, data.columns
    lines = [f"{name}: {headline(data)}", *filter(None, [source.description]), ""]
    if not len(data):
        return printable(lines[0])
    facts = {
        "kind": source.kind,
        "identity": data.identity,
        "seed": source.seed,
        "simulator version": source.simulator_version,
        "hydrophones": None if data.hydrophone is None else len(np.unique(data.hydrophone)),
        "time_s": None if data.time_s is None else _span(data.time_s.round(3)),
        **{fact: _span(columns[fact]) for fact in LINK_FACTS if fact in columns},
        "rows with no errors": None if data.ber is None else f"{np.mean(data.ber == 0):.1%}",
    }
    lines += [f"{fact:<22}{value}" for fact, value in facts.items() if value is not None]
    snr_db, spread_ms = cir_features(data).T
    sections = {
        "Labels": {n: columns[n] for n in _LABELS if n in columns},
        "From the CIR": {"cir_snr_db": snr_db, "delay_spread_ms": spread_ms},
        "From the waveform": {n: columns[n] for n in WAVEFORM_FEATURES if n in columns},
    }
    taken = set(facts).union(*sections.values())
    sections["Conditions"] = {
        "conditions/" * (n in taken) + n: v for n, v in data.conditions.items()
    }
    width = 3 + max(19, *(len(n) for section in sections.values() for n in section))
    for title, section in sections.items():
        if section:
            lines += ["", _row(title, [*_PERCENTILES, "mean"], width)]
            lines += [_row(f"  {n}", _spread(values), width) for n, values in section.items()]
    if data.ber is not None and data.ber.mean() >= HIGH_BER:
        lines += ["", *explain_ber(data)]
    return "\n".join(map(printable, lines))


def _packets(data: Dataset) -> str:
    if data.packet is None:
        return "packets unknown"
    return f"in {counted(len(np.unique(data.packet)), 'packet')}"


def _span(values: Array) -> str:
    low, high = f"{values.min():.10g}", f"{values.max():.10g}"
    return low if low == high else f"{low} to {high}"


def _spread(values: Floats) -> list[str]:
    known = values[np.isfinite(values)]
    if not len(known):
        return ["unknown"]
    return [*map(_cell, (*np.percentile(known, [*_PERCENTILES.values()]), known.mean()))]


def _cell(value: float) -> str:
    """With as many digits, up to four, as its column holds."""
    return next(text for digits in (4, 3, 2, 1) if len(text := f"{value:.{digits}g}") <= _CELL)


def _row(label: str, cells: list[str], width: int) -> str:
    return f"{label:<{width}}" + "".join(f" {cell:>{_CELL}}" for cell in cells)
