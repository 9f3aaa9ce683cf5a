"""Stress: train once at nominal conditions, then test with one thing changed."""

import json
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from uwabench.tasks import splits
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.task import Fold, Subset
from uwadata.arrays import Complexes
from uwadata.dataset import Dataset
from uwadata.errors import UserError, unknown_name
from uwasim.support.settings import parse_value

Sweeps = Mapping[str, Sequence[object]]

SITE = "space08-sim"
# The site's own weather runs from calm to storm, which would leave nothing to shift to.
NOMINAL: Mapping[str, object] = {"sea.wind_m_s": [3, 6]}
TEST_PACKETS = 50
TEST_SEED = 1  # training uses seed 0

SCENARIO_SWEEPS: Sweeps = {
    "sea.wind_m_s": (1, 4, 8, 11, 14),
    "geometry.range_m": (60, 120, 200, 500, 1000),
    "noise.snr_db": (0, 5, 10, 20, 30),
    "motion.speed_m_s": (0, 1, 2, 4, 6),
    "noise.alpha": (1.4, 1.6, 1.8, 2),
    "transducer.tilt_db": (-30, -15, 0, 15, 30),
    "modem.bandwidth_hz": (4000, 6000, 8000, 12000),
}
CIR_SWEEPS: Sweeps = {
    "cir.phase_deg": (0, 45, 90, 180),
    "cir.gain_db": (-40, -20, -6, 0, 6, 20, 40),
    "cir.delay_taps": (-4, -1, 0, 0.5, 1, 4, 8),
}


def stress(catalogue: Catalogue, data: str, key: str, value: str = "") -> tuple[Fold, ...]:
    """A scenario is tested on fresh packets, with the same draws at every point of a sweep."""
    if key != "nominal" and not value:
        raise UserError(f"'{key}' must be 'nominal' or KEY=VALUE, such as sea.wind_m_s=12.")
    changes_cir = key.startswith("cir.")
    shift = {key: parse_value(value)} if value and not changes_cir else {}
    if catalogue.is_scenario(data):
        nominal = nominal_settings(catalogue, data)
        # Independent packets span the weather in a short test, and keep its intervals honest.
        shifted = {"weather_packets": 0, "draws": f"sweeps of {data}", **nominal, **shift}
        packets = min(TEST_PACKETS, catalogue.packets or TEST_PACKETS)
        tested = catalogue.source(data, settings=shifted, seed=TEST_SEED, packets=packets)
        train, test = Subset.whole(catalogue.source(data, settings=nominal)), Subset.whole(tested)
    elif shift or catalogue.settings:
        raise UserError(f"'{data}' is not a scenario: it can only be swept by the keys 'cir.*'.")
    else:
        train, test = splits.past_and_future(catalogue.source(data))
    if not changes_cir:
        trained_range = _range_of(key, train.source.data) if shift else None
        return (Fold((train,), test, trained_range=trained_range),)
    changed = test.source.data.replace(cir=_changed_cir(test.source.data, key, value))
    test = Subset(test.source.altered(f"{key}={value}", changed), test.rows)
    return (Fold((train,), test, trained_range=(0, 0)),)


def nominal_settings(catalogue: Catalogue, data: str) -> dict[str, object]:
    return {**(NOMINAL if data == SITE else {}), **catalogue.settings}


def _range_of(key: str, data: Dataset) -> tuple[float, float] | None:
    """The values that a scenario's key had in `data`, where they are numbers."""
    setting = json.loads(data.provenance.recipe or "{}")
    for name in key.split("."):
        setting = setting.get(name) if isinstance(setting, dict) else None
    values = np.asarray(data.conditions.get(name) if setting is None else setting)
    return (float(values.min()), float(values.max())) if values.dtype.kind in "if" else None


def _changed_cir(data: Dataset, key: str, text: str) -> Complexes:
    changes: dict[str, Callable[[float], Complexes]] = {
        "cir.phase_deg": lambda degrees: data.cir * np.complex64(np.exp(1j * np.radians(degrees))),
        "cir.gain_db": lambda gain_db: data.cir * np.float32(10 ** (gain_db / 20)),
        "cir.delay_taps": lambda taps: _delayed(data, taps),
    }
    if key not in changes:
        raise unknown_name("change to the CIR", key, changes)
    value = parse_value(text)
    if not isinstance(value, int | float) or not abs(value) <= 360:
        raise UserError(f"{key} must be a number between -360 and 360, not '{text}'.")
    return changes[key](value)


def _delayed(data: Dataset, taps: float) -> Complexes:
    """A timing error turns the pilots' phases, so the window shifts in a circle."""
    cir = np.zeros_like(data.cir)
    for n_taps in np.unique(data.n_taps):
        window = (data.n_taps == n_taps, slice(n_taps))
        turn = np.exp(-2j * np.pi * np.fft.fftfreq(n_taps) * taps)
        cir[window] = np.fft.ifft(np.fft.fft(data.cir[window]) * turn)
    return cir
