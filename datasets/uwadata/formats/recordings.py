"""Recordings in sound files, or as arrays in MAT, HDF5, NumPy or text files."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from uwadata.arrays import Array
from uwadata.errors import UserError, about, existing_file, unknown_name
from uwadata.formats.audio import Audio, open_audio
from uwadata.formats.long_text import COMPLEX_SAMPLES, open_long_text
from uwadata.formats.numbers import called, the_one
from uwadata.formats.variables import Variable, open_variables
from uwadata.formats.variables.opening import BINARY_SUFFIXES, TEXT_SUFFIXES
from uwadata.output import PathLike

SOUND_SUFFIXES = (".wav", ".flac", ".aif", ".aiff", ".au", ".w64", ".rf64")
RECORDING_SUFFIXES = SOUND_SUFFIXES + BINARY_SUFFIXES + TEXT_SUFFIXES
MAX_CHANNELS = 256
_LEAST_SAMPLES = 32  # anything shorter beside a recording is a list of settings
_CLOCK = re.compile(r"(t|time(stamp)?|sec(ond)?s)(?![a-z0-9])", re.I)
_RATE = re.compile(r"(fs|sr|srate|rate|fsamp(le)?|sampl(e|ing)(rate|freq(uency)?))(hz)?")


@contextmanager
def open_recording(
    path: PathLike,
    *,
    rate_hz: float | None = None,
    variable: str | None = None,
    rate_option: str = "--sample-rate",
    variable_option: str = "--variable",
) -> Iterator[Audio]:
    """Open a sound file, or an array of real samples with its channels along either axis.

    An array's samples keep the units in which they were saved, and a column of times is passed
    over. MAT files before v7.3, and NPZ files, are loaded whole, up to 8 GiB. All others are read
    a stretch at a time.

    `rate_hz` is an array's sample rate, unless a variable such as 'fs' beside it holds that.
    `variable` is the array's name where the file holds several, or one column's name in text. The
    two options are how a user gives those, for the messages that ask.
    """
    path = existing_file(path)
    if rate_hz is not None and not 0 < rate_hz < math.inf:
        raise UserError(f"{rate_option} is in Hz, and must be above zero.")
    with ExitStack() as files:
        if is_sound_file(path):
            audio = files.enter_context(open_audio(path))
            if rate_hz not in (None, audio.rate_hz):
                raise UserError(
                    f"{path} says that it is sampled at {audio.rate_hz:g} Hz, and not at "
                    f"{rate_hz:g} Hz. Leave out {rate_option}, which is for arrays."
                )
        else:
            with about(path):
                if path.suffix.lower() in BINARY_SUFFIXES:
                    variables = [*files.enter_context(open_variables(path)).values()]
                    samples, rates = _among_variables(variables, variable, variable_option)
                else:
                    table = files.enter_context(open_long_text(path))
                    samples, rates = _among_columns(*table, variable)
                rate_hz = rate_hz or _stated_rate(rates, rate_option)
            audio = Audio(str(path), rate_hz, samples.length, len(samples.channels), samples.read)
        yield audio


def is_sound_file(path: Path) -> bool:
    """By its suffix. Without one, it is text if it has none of the zero bytes of a header."""
    if path.suffix:
        return path.suffix.lower() not in BINARY_SUFFIXES + TEXT_SUFFIXES
    with path.open("rb") as file:
        return b"\0" in file.read(256)


@dataclass(frozen=True)
class _Samples:
    """An array in which time runs along the longest axis."""

    array: Variable
    channels: Sequence[int]

    @classmethod
    def of(cls, array: Variable) -> "_Samples":
        """With every channel that is neither a clock nor empty."""
        if array.is_complex:
            raise UserError(COMPLEX_SAMPLES)
        if not _could_be_samples(array):
            raise UserError(
                f"{array} is not a recording, which has one axis of {_LEAST_SAMPLES} samples or "
                f"more, and may have another of up to {MAX_CHANNELS} channels."
            )
        every = cls(array, range(array.size // max(array.shape)))
        # Times and sample numbers rise throughout. Rounding may make neighbours equal.
        instants = np.linspace(0, every.length - 1, _LEAST_SAMPLES // 2, dtype=int).tolist()
        spread = np.hstack([every.read(k, k + 1) for k in instants])
        start = every.read(0, min(every.length, 256))
        rises = (spread[:, 1:] > spread[:, :-1]).all(1) & (start[:, 1:] >= start[:, :-1]).all(1)
        return cls(array, np.flatnonzero(~(rises | np.isnan(spread).all(1))).tolist())

    @property
    def length(self) -> int:
        return max(self.array.shape)

    def read(self, start: int, stop: int) -> Array:
        axis = self.array.shape.index(self.length)
        values = self.array[(*[slice(None)] * axis, slice(start, stop))]
        return np.moveaxis(values, axis, -1).reshape(-1, stop - start)[list(self.channels)]


def _could_be_samples(array: Variable) -> bool:
    length = max(array.shape, default=0)
    fits = len(array.lengths) <= 2 and _LEAST_SAMPLES <= length <= array.size
    return array.is_numeric and fits and array.size <= length * min(MAX_CHANNELS, length - 1)


def _among_variables(
    variables: Sequence[Variable], name: str | None, option: str
) -> tuple[_Samples, dict[str, float]]:
    """The samples, and the numbers beside them that are named as a sample rate is."""
    rates = {v.name: v.read().item() for v in variables if v.is_number and _is_rate(v.own_name)}
    if name is not None:
        return _with_sound(_Samples.of(called(variables, name))), rates
    arrays = [v for v in variables if _could_be_samples(v)]
    real = [v for v in arrays if v.is_real and _Samples.of(v).channels]
    return _with_sound(_Samples.of(the_one(real or arrays[:1], variables, option))), rates


def _among_columns(
    table: Variable, names: list[str] | None, name: str | None
) -> tuple[_Samples, dict[str, float]]:
    samples = _Samples.of(table)
    if names is None or len(names) > samples.length:
        return _with_sound(samples), {}
    rates = {title: table[:1][0, k] for k, title in enumerate(names) if _is_rate(title)}
    channels = [k for k in samples.channels if names[k] not in rates and not _CLOCK.match(names[k])]
    if name is not None:
        titles = [names[k] for k in channels]
        if not (channels := [k for k in channels if names[k].lower() == name.lower()]):
            raise unknown_name("column of samples", name, titles)
    return _with_sound(replace(samples, channels=channels)), rates


def _with_sound(samples: _Samples) -> _Samples:
    if not samples.channels:
        raise UserError(
            f"{samples.array} holds no sound: it is NaN, or rises steadily as times do."
        )
    return samples


def _is_rate(name: str) -> bool:
    return bool(_RATE.fullmatch(re.sub(r"[\W_]", "", name.lower())))


def _stated_rate(rates: dict[str, float], option: str) -> float:
    values = set(rates.values())
    if len(values) == 1 and 0 < min(values) < math.inf:
        return float(min(values))
    stated = " and ".join(f"'{name}' is {value:g}" for name, value in rates.items())
    cause = f"its sample rate is unclear: {stated}" if rates else "it does not state a sample rate"
    raise UserError(f"{cause}. Give the rate in Hz with {option}.")
