"""Fitting the modem to a recording."""

from collections.abc import Mapping

import numpy as np

from uwadata.channels.recording import Recording
from uwadata.errors import UserError
from uwasim.link.modem import Modem, modem_with

# A recording lasts about a minute. Short packets leave enough of them for folds and intervals.
WANTED_PACKETS = 50
_MIN_BLOCKS = 2
_MAX_GUARD_S = 2.0


def fit_modem(recording: Recording, n_recordings: int, settings: Mapping[str, object]) -> Modem:
    """The default modem, moved to the sounded band. `settings` such as modem.blocks overrule it."""
    chosen = {"carrier_hz": recording.carrier_hz, "bandwidth_hz": recording.flat_bandwidth_hz}
    modem = modem_with(chosen, settings)
    _check_band(recording, modem)
    shortest_s, longest_s = np.array([modem.equaliser_taps, modem.n_pilots]) / modem.bandwidth_hz
    chosen["guard_s"] = min(np.clip(recording.delay_span_s, shortest_s, longest_s), _MAX_GUARD_S)
    stretch_s = recording.duration_s / np.ceil(WANTED_PACKETS / n_recordings)
    n_blocks = (stretch_s - recording.delay_span_s) // modem_with(chosen, settings).period_s
    chosen["blocks"] = int(np.clip(n_blocks, _MIN_BLOCKS, Modem().blocks))
    return modem_with(chosen, settings)


def _check_band(recording: Recording, modem: Modem) -> None:
    needed_hz = modem.bandwidth_hz + 2 * abs(modem.carrier_hz - recording.carrier_hz)
    if needed_hz > recording.bandwidth_hz * (1 + 1e-4):
        raise UserError(
            f"The waveform spans {_band(modem)}, but {recording.name} was sounded only from "
            f"{_band(recording)}, and nothing is known of the rest. Lower modem.bandwidth_hz, or "
            "leave it and modem.carrier_hz unset to fit the sounded band."
        )


def _band(link: Modem | Recording) -> str:
    half_hz = link.bandwidth_hz / 2
    return f"{link.carrier_hz - half_hz:g} to {link.carrier_hz + half_hz:g} Hz"
