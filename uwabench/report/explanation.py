"""Why a dataset's BER is high, in words."""

import shlex

import numpy as np
from scipy.ndimage import uniform_filter1d

from uwabench.report.change import likeness, series_of
from uwadata.dataset import Dataset
from uwadata.errors import UserError, counted
from uwasim.campaigns.diagnosis.diagnose import Diagnosis, Trial, diagnose

HIGH_BER = 0.01
_ALWAYS_SHOWN = ("noise", "multipath", "change")
_LEAST_SHOWN = 0.05  # of the others: less is mostly counting noise
_MOST_REMEDIES = 3
_MOST_SERIES = 50


def explain_ber(data: Dataset) -> list[str]:
    """The causes and cures for a simulation, and for other data the little that CIRs can show."""
    ber = data.columns["ber"].mean()
    try:
        found = diagnose(data)
    except UserError as error:
        return [
            f"The causes of the mean BER of {ber:.2g} are unknown.",
            f"  {error}",
            *_from_cirs(data),
        ]
    names = _cause_names(found, has_training=data.estimate_age_s is not None)
    packets = counted(found.n_packets, "packet")
    lines = [
        f"Why the mean BER is {ber:.2g}, from sending {packets} again with each cause on and off"
    ]
    for cause, share in sorted(found.shares.items(), key=lambda item: -item[1]):
        if cause in _ALWAYS_SHOWN or share >= _LEAST_SHOWN:
            lines.append(f"  {share:>4.0%}  {names[cause]}")
    if found.remedies:
        lines += ["", f"What to try against {names[found.remedies[0].cause]}"]
    else:
        lines += ["", "None of the settings that were tried clearly lowered the BER."]
    for remedy in found.remedies[:_MOST_REMEDIES]:
        lines += [f"  {remedy.text}: {_outcome(remedy)}", f"    {_options(remedy)}"]
    if found.trap and found.trap[1] != found.trap[0].cause:
        trial, cause = found.trap
        lines += ["", "What to avoid", f"  {trial.text}: BER {trial.ber:.2g}"]
        lines.append(f"    The main cause is then {names[cause]}.")
    return lines


def _cause_names(found: Diagnosis, has_training: bool) -> dict[str, str]:
    change = "change within a block" + " and since its training" * has_training
    return {
        "noise": "noise",
        "multipath": "multipath beyond the equaliser",
        "change": f"{change}, from {' and '.join(found.movers)}" if found.movers else change,
        "synchronisation": "failed synchronisation",
        "shadow": "a shadow zone, which little or no sound reaches",
        "other": "the receiver's own limits, such as too few taps",
    }


def _outcome(trial: Trial) -> str:
    rate = f"{trial.bit_rate_share:.0%} of the" if trial.bit_rate_share != 1 else "the same"
    return f"BER {trial.ber:.2g}, at {rate} bit rate"


def _options(trial: Trial) -> str:
    pairs = (f"{key}={value}".lower() for key, value in trial.settings.items())  # None too
    return " ".join(f"--set {shlex.quote(pair)}" for pair in pairs)


def _from_cirs(data: Dataset) -> list[str]:
    """Medians over some rows. Neither figure tells one cause from another, and each says so."""
    rows = np.unique(np.linspace(0, len(data) - 1, _MOST_SERIES).astype(int))
    lines = []
    outside = [share for row in rows if (share := _share_outside(data[int(row)])) is not None]
    if outside:
        lines += [
            f"  {np.median(outside):.0%} of a typical CIR's energy is beyond the equaliser.",
            "    Noise, late multipath and change within a block all add to that.",
        ]
    series = [series_of(data, row) for row in rows] if data.block is not None else []
    if alike := [likeness(data.cir[one]) for one in series if len(one) > 1]:
        lines += [
            f"  A typical CIR has a correlation of {np.median(alike):.2f} with the next block's.",
            "    A still channel without noise has 1.",
        ]
    return lines


def _share_outside(one: Dataset) -> float | None:
    """The energy that the best placed equaliser misses. None unless the CIR is the pilots' own."""
    if one.equaliser_taps is None or one.n_pilots is None or not one.cir.any():
        return None
    if not one.equaliser_taps[0] < one.n_taps[0] == one.n_pilots[0]:
        return None
    power, span = abs(one.cir[0, : one.n_taps[0]].astype(complex)) ** 2, int(one.equaliser_taps[0])
    return max(0.0, 1 - span * uniform_filter1d(power, span, mode="wrap").max() / power.sum())
