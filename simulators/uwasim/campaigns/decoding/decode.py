"""From the files of a trial to CIR and BER pairs."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from uwadata.dataset import Dataset
from uwadata.errors import UserError, about, existing_file
from uwadata.formats.numbers import read_numbers
from uwadata.formats.recordings import RECORDING_SUFFIXES, is_sound_file, open_recording
from uwadata.formats.storage import is_dataset_file
from uwadata.formats.variables import matching, open_variables
from uwadata.formats.variables.opening import BINARY_SUFFIXES, TEXT_SUFFIXES
from uwadata.output import PathLike, Paths, as_paths
from uwadata.progress import track
from uwadata.provenance import Kind
from uwasim.campaigns.decoding.labelling import decode_recording, find_preambles
from uwasim.campaigns.decoding.pairs import as_dataset
from uwasim.campaigns.decoding.sent import Sent, seeded
from uwasim.campaigns.decoding.sent_symbols import readings_of_symbols
from uwasim.campaigns.decoding.sent_waveform import read_waveform
from uwasim.campaigns.decoding.survey import survey
from uwasim.link.modem import Modem
from uwasim.scenario.reading import load_modem

_MOST_CHANNELS = 4  # of a sent waveform. A real matrix with more columns holds symbols
_SYMBOLS_BYTES = 2**26  # text that is longer can only be a waveform
_NOTE_BYTES = 2**14  # text that is shorter holds no packet


def decode(
    recordings: Paths,
    modem: Modem | PathLike,
    *,
    seed: int | None = None,
    sent: Paths | None = None,
    settings: Mapping[str, object] | None = None,
    rate_hz: float | None = None,
    variable: str | None = None,
    sent_rate_hz: float | None = None,
    sent_variable: str | None = None,
    keep_clipped: bool = False,
    kind: Kind = "measured",
) -> Dataset:
    """Find a modem's packets in recordings, and decode them into CIR and BER pairs.

    The receiver is the simulator's, so measured and simulated labels mean the same. The two ends
    need no common clock or sample rate, and may move at up to 5 m/s.

    Parameters
    ----------
    recordings
        One or more sound files, arrays in MAT, HDF5, NumPy or text files, or folders of them.
    modem
        A `Modem`, a site's name, or a `.toml` file with a `[modem]` table.
    seed
        The seed that `waveform` had. The default is 0.
    sent
        In place of a seed, what another maker's modem transmitted: its passband waveform, or its
        symbols of shape (blocks, subcarriers) or (packets, blocks, subcarriers). Give one file for
        all the recordings, or one for each.
    settings
        Keys of the modem to override, such as `{"modem.estimator": "omp"}`. Only the receiver's
        keys may differ from those that `waveform` had.
    rate_hz, variable
        The sample rate and the name of a recording's array, where its file does not settle them.
    sent_rate_hz, sent_variable
        The same for `sent`.
    keep_clipped
        If true, clipped packets are kept. Otherwise they are left out, or the recordings are
        refused if over a tenth are clipped.
    kind
        State "simulated" for a recording that was not made in water.

    Returns
    -------
    Dataset
        One row for each packet, channel and block. `cir` has the shape (rows, taps), and is in the
        recording's own units. `provenance.description` says how many packets were found, and what
        was left out.

    Examples
    --------
    >>> short = {"modem.blocks": 4}
    >>> line = uwabench.waveform("space08-sim", "tx.wav", packets=2, settings=short)
    >>> data = uwabench.decode("tx.wav", "space08-sim", settings=short, kind="simulated")
    >>> data.provenance.description, len(data), float(data.ber.max())
    ('2 packets found in tx.wav.', 8, 0.0)
    """
    if seed is not None and sent is not None:
        raise UserError("Give --seed for a file from 'uwabench waveform' or --sent, not both.")
    modem = load_modem(modem, settings or {})
    paths, sources = paired_files(recordings, sent)
    readings = [] if sources else [seeded(modem, seed or 0)]
    heard = []
    remarks: list[str] = []
    with threadpool_limits(1, "blas"):  # the products are small
        for number, path in enumerate(track(paths, "Recordings")):
            if number < len(sources):
                readings = read_sent(sources[number], modem, sent_rate_hz, sent_variable)
                is_settled = False
            with open_recording(path, rate_hz=rate_hz, variable=variable) as audio:
                known, preambles = readings[0], find_preambles(audio, readings[0])
                if known.source == "symbols" and not is_settled:
                    known, is_settled, remarks = survey(readings, audio, preambles)
                    readings = [known] if is_settled else readings
                heard.append(replace(decode_recording(audio, known, preambles), remarks=remarks))
    unread = [path.name for path in _unread(recordings, [*paths, *sources])]
    return as_dataset(heard, kind=kind, keep_clipped=keep_clipped, unread=unread)


def paired_files(recordings: Paths, sent: Paths | None) -> tuple[list[Path], list[Path]]:
    """The recordings, and the sent files: none, one, or one for each recording."""
    sources = _files([] if sent is None else sent)
    paths = _files(recordings, but=sources)
    if not paths:
        raise UserError("Give at least one recording.")
    real = [path.resolve() for path in paths]
    if len(set(real)) < len(real):
        twice = Counter(real).most_common(1)[0][0]
        raise UserError(f"{twice} is given twice, and its packets would count double.")
    if len(sources) not in (0, 1, len(paths)):
        raise UserError(
            f"There are {len(sources)} sent files for {len(paths)} recordings. Give one for all, "
            "or one for each in the same order."
        )
    return paths, sources


def _files(given: Paths, but: Sequence[Path] = ()) -> list[Path]:
    """A folder stands for its sound files, or else for its arrays."""
    files = []
    for path in as_paths(given):
        if not path.is_dir():
            files.append(existing_file(path))
            continue
        if not (inside := _inside(path, but)):
            raise UserError(f"{path} holds no file that ends in {', '.join(RECORDING_SUFFIXES)}.")
        # Beside sound files, any other is a note or a result. So is short text beside arrays.
        sounds = [p for p in inside if is_sound_file(p)]
        arrays = [p for p in inside if not _is_text(p) or p.stat().st_size > _NOTE_BYTES]
        files += sounds or arrays or inside
    return files


def _unread(given: Paths, read: Sequence[Path]) -> list[Path]:
    return [each for path in as_paths(given) if path.is_dir() for each in _inside(path, read)]


def _inside(folder: Path, but: Sequence[Path]) -> list[Path]:
    """The files that could be recordings, in the order of their names and numbers."""

    def order(path: Path) -> list[str]:
        return [part.zfill(20) for part in re.split(r"(\d+)", path.name.lower())]

    unwanted = {path.resolve() for path in but}
    named = [p for p in folder.glob("[!.]*") if p.suffix.lower() in RECORDING_SUFFIXES]
    files = [p for p in named if p.is_file() and p.resolve() not in unwanted]
    return sorted((p for p in files if not is_dataset_file(p)), key=order)


def _is_text(path: Path) -> bool:
    return path.suffix.lower() in TEXT_SUFFIXES


def read_sent(
    path: Path, modem: Modem, rate_hz: float | None = None, variable: str | None = None
) -> list[Sent]:
    """The one reading of a transmitted waveform, or those of a matrix of symbols."""
    with about(path):
        if _holds_symbols(path, modem, variable):
            symbols = read_numbers(path, variable, "--sent-variable", usual="sent")
            return readings_of_symbols(symbols, modem)
        options = {"rate_option": "--sent-sample-rate", "variable_option": "--sent-variable"}
        with open_recording(path, rate_hz=rate_hz, variable=variable, **options) as audio:
            return [read_waveform(audio, modem)]


def _holds_symbols(path: Path, modem: Modem, variable: str | None) -> bool:
    """A waveform is real and has a few channels at most, and no block is a whole packet."""
    is_long_text = (
        path.suffix.lower() not in BINARY_SUFFIXES and path.stat().st_size > _SYMBOLS_BYTES
    )
    if is_sound_file(path) or is_long_text or not path.suffix:
        return False
    with open_variables(path) as variables:
        everything = [*variables.values()]
        return any(
            (array.is_complex and array.size > 1)
            or modem.subcarriers in array.shape
            or array.size > _MOST_CHANNELS * max(array.shape, default=1)
            for array in (matching(everything, variable) if variable else everything)
            if array.is_numeric
        )
