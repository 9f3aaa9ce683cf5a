"""Sound files of any length, read a stretch at a time."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import soundfile

from uwadata.arrays import Array, Floats
from uwadata.errors import UserError, existing_file
from uwadata.output import PathLike

# The formats in which a cut shows, each with the sizes that libsndfile's log gives for it.
_SIZES = {
    "WAV": "RIF[FX]|data",
    "WAVEX": "RIF[FX]|data",
    "RF64": "Riff size",
    "W64": "riff",
    "AIFF": "FORM|SSND",
    "AU": "Data Size",
    "FLAC": "",  # which has none, and fails to decode its last sample instead
}
_FAITHFUL = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW", "ALAC")  # ways to store a sample
_LOUDEST = 1e17  # beyond this, powers overflow in single precision
_HEADER_BYTES = 2**14  # with room for a recorder's notes


@dataclass(frozen=True)
class Audio:
    """An open recording."""

    name: str
    rate_hz: float
    n_samples: int
    n_channels: int
    fetch: Callable[[int, int], Array]  # channels by samples, from a start to a stop within it

    def read(self, first: int, count: int) -> Floats:
        """Channels by `count` samples from `first` on, with zeros outside the recording."""
        samples = np.zeros((self.n_channels, count), np.float32)
        start, stop = max(first, 0), min(first + count, self.n_samples)
        if start < stop:
            with np.errstate(over="ignore"):
                samples[:, start - first : stop - first] = self.fetch(start, stop)
        if not -_LOUDEST < samples.min(initial=0) <= samples.max(initial=0) < _LOUDEST:
            time_s = (first + (abs(samples) < _LOUDEST).all(axis=0).argmin()) / self.rate_hz
            raise UserError(f"{self.name} has an absurd, NaN or infinite sample at {time_s:.3f} s.")
        return samples


@contextmanager
def open_audio(path: PathLike) -> Iterator[Audio]:
    """Open a whole WAV, RF64, W64, AIFF, AU or FLAC file. Full scale is 1 in each."""
    try:
        with soundfile.SoundFile(str(existing_file(path))) as file:
            _check_format(file)
            _check_whole(file)
            yield Audio(
                file.name, file.samplerate, file.frames, file.channels, partial(_samples, file)
            )
    except soundfile.LibsndfileError as error:
        raise UserError(
            f"{path} is not a WAV file, or is corrupt ({error.error_string.strip()})"
        ) from error


def _samples(file: soundfile.SoundFile, start: int, stop: int) -> Array:
    file.seek(start)
    found: Array = file.read(stop - start, "float32", always_2d=True)
    if len(found) < stop - start:
        raise _truncated(file.name)
    return found.T


def _check_format(file: soundfile.SoundFile) -> None:
    if file.format.startswith("MAT"):  # libsndfile takes any matrix for samples
        raise UserError(f"{file.name} is a MAT file. End its name in .mat.")
    if not file.subtype.startswith(_FAITHFUL):
        raise UserError(
            f"{file.name} is compressed as {file.subtype_info}. Lossy compression changes the "
            "waveform, and so the CIR. Use the original recording, as WAV or FLAC."
        )
    if file.format not in _SIZES:
        raise UserError(
            f"{file.name} is in the format {file.format_info}, in which a file that was cut short "
            "looks whole. Save it as WAV or FLAC."
        )


def _check_whole(file: soundfile.SoundFile) -> None:
    # libsndfile reads what is left of a cut file, and only its log says so. The last size in the
    # log is the one nearest to the samples.
    pattern = rf"^ *(?:{_SIZES[file.format]}) *: (\d+)(?: \(should be (\d+)\))?"
    sizes = re.findall(pattern, file.extra_info, re.MULTILINE)
    for stated, found in sizes[-1:]:
        if found and int(found) < int(stated) and not _is_placeholder(int(stated)):
            raise _truncated(file.name)
    if sizes and _has_more_samples(file, int(sizes[0][0])):
        raise UserError(
            f"{file.name} holds more than the {file.frames / file.samplerate:.4g} s that its "
            "header states, as when a recorder stops suddenly. Mend the header, for example "
            "with 'sox --ignore-length IN.wav OUT.wav'."
        )
    if file.frames == 0:
        raise UserError(f"{file.name} holds no samples.")
    try:
        _samples(file, file.frames - 1, file.frames)
    except soundfile.LibsndfileError as error:
        raise _truncated(file.name) from error


def _has_more_samples(file: soundfile.SoundFile, stated_bytes: int) -> bool:
    """Whether much lies beyond what the header accounts for, other than a tag or padding."""
    if file.frames and stated_bytes < file.frames:  # libsndfile has seen it, and reads to the end
        return False
    # Where only the size of the samples is stale, the rest shows as a chunk that makes no sense.
    stray = re.search(r"Unknown chunk marker .*at position (\d+)", file.extra_info)
    end = min(stated_bytes, int(stray[1]) if stray else stated_bytes) if file.frames else 0
    tail = np.memmap(file.name, np.uint8, "r")[end:]
    if len(tail) <= _HEADER_BYTES or b"ID3" in tail[:16].tobytes():
        return False
    return bool(np.ptp(tail[_HEADER_BYTES:]))


def _is_placeholder(n_bytes: int) -> bool:
    """A recorder that streams does not know its length, and states about the most that it can."""
    return any(-(2**24) <= n_bytes - most < 2**12 for most in (2**31, 2**32, 2**63, 2**64))


def _truncated(path: PathLike) -> UserError:
    return UserError(
        f"{path} is truncated: it ends before the length in its header. Copy it again, or save "
        "what is left with a sound editor."
    )
