"""The files that a modem's keys may name, and the numbers that take their place."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import scipy.fft
from pydantic import Field, NonNegativeInt

from uwadata.arrays import Array, Complexes, Ints
from uwadata.errors import UserError, about
from uwadata.formats.numbers import read_numbers
from uwadata.formats.recordings import open_recording
from uwasim.link.carriers import Role
from uwasim.link.modem import Modem, band_text
from uwasim.support.settings import Settings, Toml, override

MAX_PREAMBLE_S = 10.0
_FILE_KEYS = ("carrier_map", "pilot_symbols", "preamble")
_CARRIER_KEYS = ("subcarriers", "pilot_spacing", "nulls", "carrier_map", "training_interval")
_LEAST_IN_BAND = 0.01  # of a preamble's energy


class _File(Settings):
    file: Path
    variable: str | None = None


class _SubcarrierFile(_File):
    order: Literal["rising", "fft"] | None = None

    def numbers(self, key: str) -> Array:
        values = read_numbers(self.file, self.variable, f"modem.{key}.variable", usual=key)
        if self.order is None:
            raise UserError(
                f"it does not say in which order its subcarriers are. Set modem.{key}.order to "
                "'rising' if the lowest comes first, or to 'fft' if the carrier does."
            )
        return values

    def rising(self, values: Array, subcarriers: Ints) -> Array:
        """`values`, whose last axis is these rising `subcarriers` in the file's order."""
        return np.roll(values, int(np.sum(subcarriers < 0)) * (self.order == "fft"), axis=-1)


class _MapFile(_SubcarrierFile):
    leave_out: tuple[NonNegativeInt, NonNegativeInt] = (0, 0)  # the lowest and highest so many


class _PreambleFile(_File):
    sample_rate_hz: float | None = Field(None, gt=0)


class _Files(Settings):
    carrier_map: _MapFile | None = None
    pilot_symbols: _SubcarrierFile | None = None
    preamble: _PreambleFile | None = None


class _Keys(Settings):
    """So that a message gives a key's whole name."""

    modem: _Files


def overridden(table: Toml, settings: Mapping[str, object], folder: Path) -> Toml:
    """`table`, whose own files are in `folder`, with `settings` applied.

    A file's name alone becomes {file = name}, so that a setting can add to it.
    """

    def as_table(key: str, value: object, start: Path) -> object:
        if key.removeprefix("modem.") not in _FILE_KEYS:
            return value
        value = {"file": value} if isinstance(value, str | Path) else value
        if isinstance(value, dict) and isinstance(value.get("file"), str | Path):
            return {**value, "file": str(start / value["file"])}
        return value

    if isinstance(modem := table.get("modem"), dict):
        table = {**table, "modem": {key: as_table(key, v, folder) for key, v in modem.items()}}
    outermost_first = sorted(settings, key=lambda key: key.count("."))
    return override(table, {key: as_table(key, settings[key], Path()) for key in outermost_first})


def without_files(table: Toml) -> tuple[Toml, list[Path]]:
    """`table` with numbers in place of its modem's files, and those files."""
    if not isinstance(table.get("modem"), dict):
        return table, []
    modem = dict(table["modem"])
    named = {key: modem.pop(key) for key in _FILE_KEYS if isinstance(modem.get(key), dict)}
    files = _Keys.build({"modem": named}).modem
    all_roles = None
    if files.carrier_map:
        with about(files.carrier_map.file):
            all_roles = _roles(files.carrier_map)
            if len(all_roles) % 2 and "subcarriers" not in modem:
                raise UserError(
                    f"it holds {len(all_roles)} values, an odd number. Is one missing, or is the "
                    f"first a heading? If neither, set modem.subcarriers={len(all_roles)}."
                )
        lowest, highest = files.carrier_map.leave_out
        place = np.arange(len(all_roles))
        is_kept = (place >= lowest) & (place < len(place) - highest)
        modem["carrier_map"] = np.where(is_kept, all_roles, Role.OTHER).tolist()
        modem.setdefault("subcarriers", len(all_roles))
    if files.pilot_symbols:
        plain = Modem.build({key: modem[key] for key in _CARRIER_KEYS if key in modem})
        with about(files.pilot_symbols.file):
            modem["pilot_symbols"] = _pairs(_pilots(files.pilot_symbols, plain, all_roles))
    if files.preamble:
        band = Modem.build({k: modem[k] for k in ("carrier_hz", "bandwidth_hz") if k in modem})
        with about(files.preamble.file):
            modem["preamble"] = _pairs(_baseband(files.preamble, band))
    return {**table, "modem": modem}, [getattr(files, key).file for key in named]


def _roles(source: _MapFile) -> Ints:
    values = source.numbers("carrier_map")
    if values.ndim != 1 or not np.isin(values, list(Role)).all():
        raise UserError(
            "a carrier map is one number for each subcarrier: 0 for a null, 1 for a pilot, 2 for "
            "data and 3 for one that is not read."
        )
    return source.rising(values.real.astype(int), _all_subcarriers(len(values)))


def _all_subcarriers(count: int) -> Ints:
    return np.arange(count) - count // 2


def _pilots(source: _SubcarrierFile, modem: Modem, all_roles: Ints | None) -> Complexes:
    """`all_roles` are those of a map's file, before any subcarriers were left out."""
    values, carriers = source.numbers("pilot_symbols"), modem.carriers
    if values.ndim == 2 and values.shape[1] == 2 and np.isrealobj(values):
        values = values @ [1, 1j]
    every = _all_subcarriers(modem.subcarriers)
    choices = [every, carriers.pilots]
    if all_roles is not None:
        has_pilot = [Role.PILOT, Role.DATA] if modem.training_interval else [Role.PILOT]
        choices.append(every[np.isin(all_roles, has_pilot)])
    held = next((each for each in choices if len(each) in values.shape), None)
    if held is None or values.ndim > 2:
        raise UserError(
            f"it holds {' x '.join(map(str, values.shape)) or 'one'} values. Give one for each of "
            f"the {len(choices[-1])} pilots, or for each of the {len(every)} subcarriers."
        )
    blocks = np.zeros((values.size // len(held), len(every)), complex)
    by_block = values if values.shape[-1] == len(held) else values.T
    blocks[:, held] = source.rising(by_block, held)
    is_piloted = np.arange(len(blocks)) % (modem.training_interval + 1) == 0
    pilots = blocks[is_piloted][:, carriers.pilots]
    if not np.allclose(pilots, pilots[0], rtol=1e-3):
        raise UserError(
            "its pilots are not the same in every block. Check modem.pilot_symbols.order and the "
            "carrier map. If they do change, give the file to 'decode' as --sent."
        )
    # The modem's data have unit power. A sample of 16-QAM is only near that.
    data = blocks[~is_piloted if modem.training_interval else is_piloted][:, carriers.data]
    scale = np.sqrt(np.mean(abs(data) ** 2)) if data.size and data.all() else 1.0
    return np.asarray(pilots[0] / (scale if abs(scale - 1) > 0.1 else 1.0))


def _baseband(source: _PreambleFile, modem: Modem) -> Complexes:
    """The part of a passband signal in the modem's band, at the modem's rate, with a peak of 1."""
    from scipy.signal import zoom_fft  # which is slow to import

    with open_recording(
        source.file,
        rate_hz=source.sample_rate_hz,
        variable=source.variable,
        rate_option="modem.preamble.sample_rate_hz",
        variable_option="modem.preamble.variable",
    ) as audio:
        duration_s, rate_hz = audio.n_samples / audio.rate_hz, audio.rate_hz
        if duration_s > MAX_PREAMBLE_S:
            raise UserError(
                f"it lasts {duration_s:.3g} s, and the limit for a preamble is "
                f"{MAX_PREAMBLE_S:g} s. Check its sample rate, or save the preamble alone."
            )
        channels = audio.read(0, audio.n_samples).astype(np.float64)
    samples = channels[abs(channels).max(axis=1).argmax()]
    if not all(np.array_equal(each, samples) for each in channels if each.any()):
        raise UserError("its channels differ. Save the one that was sent.")
    band = band_text(modem.carrier_hz, modem.bandwidth_hz)
    edges_hz = modem.carrier_hz + np.array([-0.5, 0.5]) * modem.bandwidth_hz
    if edges_hz[1] > rate_hz / 2:
        raise UserError(f"at {rate_hz:g} Hz it cannot hold the modem's band, {band}.")
    n_samples = max(round(duration_s * modem.bandwidth_hz), 1)
    n_fft = 2 * n_samples  # so that the end does not wrap round to the start
    spectrum = zoom_fft(samples, edges_hz, n_fft, fs=rate_hz)
    in_band = 2 * np.mean(abs(spectrum) ** 2) * modem.bandwidth_hz / rate_hz
    if in_band <= _LEAST_IN_BAND * np.sum(samples**2):
        raise UserError(f"it is silent in the modem's band, {band}. Check its sample rate.")
    baseband = scipy.fft.ifft(scipy.fft.ifftshift(spectrum))[:n_samples]
    return np.asarray(baseband / abs(baseband).max())


def _pairs(values: Complexes) -> list[list[float]]:
    """Rounded, so that they are the same on every machine and short in a recipe."""
    pairs: list[list[float]] = (np.c_[values.real, values.imag].round(6) + 0.0).tolist()
    return pairs
