"""Asking for the facts that a prediction needs, and refusing CIRs that cannot give one."""

import logging
import textwrap

import numpy as np

from uwabench.cirs.conversion import own_noise, states_noise
from uwabench.cirs.forms import Look, lost_phase
from uwabench.prediction.facts import NOISE_OPTIONS, Facts
from uwadata.dataset import Dataset
from uwadata.errors import UserError

_WIDTH = 92

# No option has a sample value, which could be taken for the answer.
_OPTIONS = {
    "spectrum": [
        "--spectrum ORDER: fft for frequency responses that start at the carrier, rising for those "
        "that start at the bottom of the band, or no for CIRs."
    ],
    "bandwidth_hz": [
        "--bandwidth-hz HZ: the band that the modem fills, centred on 0 Hz in the CIR. It is the "
        "sample rate unless the CIRs are oversampled."
    ],
    "pilots": [
        "--pilots N: the pilots in one of the modem's blocks. It is more than the taps in the file "
        "if the CIRs were cut short."
    ],
    "equaliser_taps": ["--equaliser-taps N: how many taps of its estimate the equaliser uses."],
    "constellation": ["--constellation NAME: bpsk, qpsk or 16qam."],
}
_RAW = "--raw, if each row is the receiver's estimate from one block, noise and all;"
_NOT_RAW = [
    "--noise-power POWER --snr-db DB, if weak taps were set to zero. POWER is the mean |h|^2 of "
    "the quietest quarter of the CIR before that. An SNR cannot stand in for it, but may be left "
    "out at some cost;",
    "--averaged BLOCKS --snr-db DB, if each row is the mean of that many estimates;",
    "--modelled --snr-db DB --sir-db DB, if the rows were computed and never held noise.",
]
_NOTES = {
    "noise": "--snr-db is the signal on a subcarrier over the ambient noise, and --sir-db over the "
    "interference that motion causes, or inf for a channel that holds still. POWER and DB are each "
    "a number or the name of a condition.",
    "pilots": "--modem SITE or FILE.toml gives the band, pilots, equaliser and constellation at "
    "once. Rows that are frequency responses also need --spectrum.",
}

_log = logging.getLogger(__name__)


def states_link(data: Dataset) -> bool:
    """Data that state these facts, and no noise, say that they are a receiver's raw estimates."""
    knows_bits = data.bits_per_symbol is not None or data.n_bits is not None
    return data.n_pilots is not None and data.equaliser_taps is not None and knows_bits


def check_answerable(stored: Dataset, facts: Facts, data: Dataset) -> None:
    """Ask at once for all that is missing from `data`, which is `stored` with `facts`."""
    if cause := lost_phase(data):
        raise UserError(cause)
    if data.probe_duration_s is not None or not data.cir.any():
        return
    look = Look(data)
    doubts = look.doubts(may_be_spectrum=facts.spectrum is None)
    if asked := {*_missing(stored, facts, data), *doubts}:
        raise _question(asked, doubts, said_raw=facts.raw)
    if cause := look.loss():
        raise UserError(cause)
    if facts.averaged:
        _check_average(look, facts.averaged)
    if data.bits_per_symbol is None:
        _log.warning("The constellation is not stated, and is taken for QPSK. See --constellation.")


def _missing(stored: Dataset, facts: Facts, data: Dataset) -> list[str]:
    missing = ["noise"] * (facts.noise_options not in (set(), *NOISE_OPTIONS))
    if states_link(stored) and np.array_equal(stored.columns["n_pilots"], data.columns["n_pilots"]):
        return missing + ["constellation"] * (data.bits_per_symbol is None and not fits_qpsk(data))
    known = {
        "bandwidth_hz": data.bandwidth_hz,
        "pilots": data.n_pilots,
        "equaliser_taps": data.equaliser_taps,
        "constellation": data.bits_per_symbol,
        "noise": facts.noise_options or states_noise(data).any() or None,
    }
    return missing + [name for name, value in known.items() if value is None]


def fits_qpsk(data: Dataset) -> bool:
    """Whether the bits are those of the paper's link: QPSK, one pilot in four, and some nulls."""
    bits_a_pilot = data.columns["n_bits"] / data.columns["n_pilots"]
    return bool(((bits_a_pilot > 5) & (bits_a_pilot <= 6)).all())


def _question(asked: set[str], doubts: dict[str, str], said_raw: bool) -> UserError:
    opening = "The BER depends on how these CIRs were measured, and the data leave that open."
    options = [line for name in _OPTIONS if name in asked for line in _OPTIONS[name]]
    first, *others = _RAW, *_NOT_RAW
    if said_raw and "noise" in doubts:
        opening = "These CIRs do not look like the raw estimates that --raw says they are."
        first, *others = _NOT_RAW
    if "noise" in asked:
        options += [first, *(f"or {other}" for other in others)]
    notes = [note for name, note in _NOTES.items() if name in asked]
    notes.append("In Python, each option is a keyword of predict, with _ for -.")
    listed = textwrap.TextWrapper(_WIDTH, "  ", " " * 6, break_on_hyphens=False)
    lines = [
        textwrap.fill(" ".join([opening, *doubts.values(), "Give:"]), _WIDTH),
        *map(listed.fill, options),
        textwrap.fill(" ".join(notes), _WIDTH, break_on_hyphens=False),
    ]
    return UserError("\n".join(lines))


def _check_average(look: Look, n_blocks: int) -> None:
    """A still channel keeps all its power in an average, and noise one part in `n_blocks`.

    So the floor that is left checks both that the channel was still and that the SNR is whole.
    """
    ratios = look.each(lambda b: (n_blocks - 1) * own_noise(b.cir).level / b.noise[:, 0])
    gap_db = np.quantile(np.abs(10 * np.log10(ratios)), 3 / 4)
    if gap_db > min(2 + n_blocks / 10, 4):  # a long average lays bare the channel's faintest echoes
        raise UserError(
            f"In a quarter of the rows, the noise left is {gap_db:.0f} dB or more from what "
            f"{n_blocks} blocks at this SNR would leave. Either the channel moves, and averaging "
            "erased the part that changes, or the SNR is not these rows' own. The BER depends on "
            "both: give each block's CIR, with --raw."
        )
