"""From CIRs that a probe measured to those of the modem whose errors are to be predicted."""

import math
from collections.abc import Mapping

import numpy as np
import scipy.fft

from uwabench.cirs.spectra import UNUSED_EDGE
from uwadata.arrays import Ints
from uwadata.dataset import Dataset
from uwadata.errors import UserError
from uwadata.output import PathLike
from uwasim.link.modem import Modem, band_text
from uwasim.scenario.reading import load_modem

_MOST_LEVEL_DB = 60.0


def for_modem(
    soundings: Dataset,
    modem: Modem | PathLike | None = None,
    *,
    probe_level_db: float,
    settings: Mapping[str, object] | None = None,
) -> Dataset:
    """Turn the CIRs from `sound` into those that a modem would meet, ready to predict from.

    Each CIR is cut to the modem's band, and is given the modem's link facts. The probe's columns
    then describe a probe that has the modem's band and level, and that leaves as much noise.

    Parameters
    ----------
    soundings
        The dataset that `sound` gave. Its rows must all have one band and one length.
    modem
        A `Modem`, a built-in site, or a .toml file with a `[modem]` table. Its band must lie within
        the probe's. None means the default modem, moved to the probe's band.
    probe_level_db
        The probe's transmitted power over the modem's, in dB, from -60 to 60.
    settings
        Keys of the modem to change, as in `{"modem.constellation": "16qam"}`.

    Returns
    -------
    dataset
        The same rows, with `cir` at the sample rate of the modem's bandwidth.

    Examples
    --------
    >>> soundings = uwabench.Dataset(
    ...     np.eye(1, 512, 40) * 1j,
    ...     provenance=uwabench.Provenance("simulated"),
    ...     sample_rate_hz=8000,
    ...     carrier_hz=12000,
    ...     probe_duration_s=0.1,
    ... )
    >>> half = {"modem.bandwidth_hz": 4000}
    >>> uwabench.for_modem(soundings, probe_level_db=0, settings=half).cir.shape
    (1, 256)
    """
    rate_hz, carrier_hz, n_taps = _probe_of(soundings)
    if not abs(probe_level_db) <= _MOST_LEVEL_DB:
        raise UserError(
            f"The probe's level must be within {_MOST_LEVEL_DB:g} dB of the modem's, and "
            f"{probe_level_db:g} dB is not. Give the difference between the two levels."
        )
    chosen = chosen_modem(soundings, modem, settings)
    facts, band = chosen.link_facts, (chosen.carrier_hz, chosen.bandwidth_hz)
    if chosen.carrier_map is not None:  # which may use only a part of the modem's band
        band = facts["carrier_hz"], facts["sample_rate_hz"]
    bins = _bins(*band, rate_hz, carrier_hz, n_taps)
    response = scipy.fft.fft(soundings.cir[:, :n_taps])[:, scipy.fft.ifftshift(bins)]

    in_band = chosen.bandwidth_hz / rate_hz
    # Nulls leave more power for the other subcarriers, and overlap-add folds in more noise.
    busy = chosen.carriers.block_energy / chosen.subcarriers
    folded = chosen.window_samples / chosen.subcarriers
    stretch = 10 ** (probe_level_db / 10) * in_band * busy * folded
    return soundings.replace(
        cir=scipy.fft.ifft(response),
        n_taps=len(bins),
        probe_bandwidth_hz=band[1],
        probe_duration_s=soundings.columns["probe_duration_s"] * stretch,
        **facts,
    )


def chosen_modem(
    data: Dataset, modem: Modem | PathLike | None, settings: Mapping[str, object] | None
) -> Modem:
    """The modem that is named, or else the default one in the band of the soundings `data`."""
    if not modem:
        modem = Modem(carrier_hz=data.columns["carrier_hz"][0], bandwidth_hz=data.sample_rate_hz[0])
    return load_modem(modem, settings or {})


def _probe_of(soundings: Dataset) -> tuple[float, float, int]:
    """The sample rate, the carrier and the number of taps that all the rows share."""
    if soundings.probe_duration_s is None or soundings.carrier_hz is None:
        raise UserError(
            "These CIRs do not come from 'uwabench sound', so they take no modem or probe level."
        )
    if soundings.n_pilots is not None:
        raise UserError("These soundings have been given a modem already.")
    probes = np.column_stack([soundings.sample_rate_hz, soundings.carrier_hz, soundings.n_taps])
    if len(np.unique(probes, axis=0)) != 1:
        raise UserError("The soundings must all have one band and one length. Split them.")
    return float(probes[0, 0]), float(probes[0, 1]), int(probes[0, 2])


def _bins(
    middle_hz: float, width_hz: float, rate_hz: float, carrier_hz: float, n_taps: int
) -> Ints:
    """The bins of a sounding's FFT that make up the modem's band, rising."""
    offset_hz = middle_hz - carrier_hz
    if abs(offset_hz) + (0.5 - UNUSED_EDGE) * width_hz > rate_hz / 2:
        used, sounded = band_text(middle_hz, width_hz), band_text(carrier_hz, rate_hz)
        raise UserError(
            f"The modem uses {used}, but the probe sounded only {sounded}. "
            "Set modem.carrier_hz and modem.bandwidth_hz."
        )
    n_bins = math.ceil(n_taps * width_hz / rate_hz - 1e-6)
    return (round(offset_hz / rate_hz * n_taps) - n_bins // 2 + np.arange(n_bins)) % n_taps
