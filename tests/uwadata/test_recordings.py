"""An array gives the samples that a sound file would, or a message that says what is missing."""

import io
import tracemalloc

import numpy as np
import pytest
import soundfile

from uwadata.errors import UserError
from uwadata.formats import long_text
from uwadata.formats.numbers import read_numbers
from uwadata.formats.recordings import open_recording

SAMPLES = np.random.default_rng(0).integers(-2000, 2000, (3000, 2)) / 16
SAMPLES[:600] = 0  # so that the first lines of a text show little of its form
TIMES_S = np.arange(len(SAMPLES)) / 48_000
SYMBOLS = np.array([[1 + 1j, -1 + 1j, 1, 0], [1 - 1j, -1 - 1j, -1, 0], [1j, -1j, 1, 0]])


@pytest.fixture(autouse=True)
def _small_parts(monkeypatch):
    monkeypatch.setattr(long_text, "_PART_CHARS", 4000)


def read(path, **options):
    with open_recording(path, **options) as audio:
        assert audio.rate_hz == 48_000
        stretches = [audio.read(first, 700) for first in range(-5, audio.n_samples, 700)]
        return np.hstack(stretches)[:, 5 : 5 + audio.n_samples].T


def text(values, **style):
    np.savetxt(file := io.StringIO(), values, **{"fmt": "%.9g", "comments": "", **style})
    return file.getvalue()


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
@pytest.mark.parametrize("name", ["a.mat", "v73.mat", "a.npz", "a.h5"])
def test_an_array_is_found_among_other_variables(write, name, turn):
    others = {"t": TIMES_S, "Fs": 48_000.0, "gains": np.ones(2), "sent": np.ones(64) * 1j}
    path = write(name, v73=name == "v73.mat", rx=turn(SAMPLES), **others)
    np.testing.assert_array_equal(read(path), SAMPLES)


def test_integers_keep_their_units_and_a_clock_is_no_channel(write):
    counts = np.column_stack([np.arange(3000), 16 * SAMPLES]).astype(np.int16)
    np.testing.assert_array_equal(read(write("a.npy", counts), rate_hz=48_000), 16 * SAMPLES)


@pytest.mark.parametrize(
    "content",
    [
        text(SAMPLES),
        text(SAMPLES, delimiter=",", header="Dive 3\n\nleft,right", footer="# end\n\n"),
        text(SAMPLES, delimiter=";", newline=";\r\n").replace(".", ","),
        text(SAMPLES, delimiter="\t", newline="\n\n"),
        text(np.column_stack([TIMES_S.round(4), SAMPLES]), delimiter=",", header="t,a,b"),
        text(SAMPLES, delimiter=",", newline="\n12:00:01,", header="x").split("\n", 1)[1][:-9],
        text(
            np.column_stack([TIMES_S % 0.01, SAMPLES]),
            newline=",\n",
            delimiter=",",
            header="Time,a,b,c",
        ),
        text(SAMPLES.T, header="Dive 3"),
        text(SAMPLES.T, fmt="%16.7e"),
        text(np.vstack([TIMES_S, SAMPLES.T]), delimiter=","),
        text(SAMPLES.T, delimiter=";").replace(".", ","),
    ],
    ids=range(11),
)
def test_text_as_people_save_it(write, content):
    np.testing.assert_array_equal(read(write("a.txt", content), rate_hz=48_000), SAMPLES)


def test_text_may_name_its_rate_and_columns_and_needs_no_suffix(write):
    table = np.column_stack([SAMPLES, np.full(3000, 48_000)])
    path = write("rx", text(table, header="top bottom fs"))
    np.testing.assert_array_equal(read(path), SAMPLES)
    np.testing.assert_array_equal(read(path, variable="Bottom"), SAMPLES[:, 1:])


def test_memory_does_not_grow_with_a_text(write, monkeypatch):
    monkeypatch.setattr(long_text, "_BYTES_IN_MEMORY", 1000)
    path = write("long.txt", "1\n-1\n" * 50_000)
    tracemalloc.start()
    with open_recording(path, rate_hz=48_000) as audio:
        assert audio.read(99_999, 2).tolist() == [[-1, 0]]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * audio.n_samples


@pytest.mark.parametrize(
    ("variables", "options", "message"),
    [
        ({"rx": SAMPLES}, {}, "does not state a sample rate.*--sample-rate"),
        ({"rx": SAMPLES, "fs": 8e3, "sample_rate": 48e3}, {}, "'fs' is 8000.*--sample-rate"),
        ({"rx": SAMPLES, "tx": SAMPLES[:, 0]}, {}, "'rx'.*'tx'.*--variable"),
        ({"rx": SAMPLES}, {"variable": "y"}, "no variable called 'y'. It holds 'rx'"),
        ({"rx": SAMPLES * 1j}, {}, "complex"),
        ({"rx": np.ones((400, 300))}, {"variable": "rx"}, "is not a recording"),
        ({"t": TIMES_S}, {}, "rises steadily"),
        ({"fs": 48e3}, {}, "no array of numbers"),
        ({"rx": SAMPLES}, {"rate_hz": 0}, "above zero"),
        ({"rx": np.where(SAMPLES > 99, np.nan, SAMPLES), "fs": 48e3}, {}, "NaN"),
    ],
)
def test_what_is_unclear_is_asked(write, variables, options, message):
    with pytest.raises(UserError, match=message):
        read(write("a.mat", **variables), **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text(SAMPLES) + "1 oops\n2 3\n", "line 3001"),
        (text(SAMPLES) + "1", "line 3001.*cut short"),
        (text(SAMPLES.T)[:-900].rpartition(" ")[0], "same number"),
        ("1+2j\n" * 100, "complex"),
        ("\0\1" * 100, "not UTF-8"),
        ("", "no numbers"),
    ],
    ids=range(6),
)
def test_a_fault_in_text_is_named(write, content, message):
    with pytest.raises(UserError, match=message):
        read(write("a.txt", content), rate_hz=48_000)


def test_a_sound_file_keeps_its_own_rate(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", SAMPLES, 48_000, "FLOAT")
    np.testing.assert_array_equal(read(path, rate_hz=48_000), SAMPLES)
    with pytest.raises(UserError, match="sampled at 48000 Hz"):
        read(path, rate_hz=44_100)


def test_symbols_are_read_from_each_format(write):
    for path in [
        write("a.npy", SYMBOLS),
        write("a.mat", v73=True, sent=SYMBOLS, fs=8e3),
        write("a.npz", re=SYMBOLS.real, im=SYMBOLS.imag),
        write("a.csv", text(SYMBOLS, fmt=",".join(["%g%+gi"] * 4))),
    ]:
        np.testing.assert_array_equal(read_numbers(path), SYMBOLS)
    assert read_numbers(write("b.txt", "Real (V),Imag (V)\n1,2\n3,4\n")).tolist() == [
        1 + 2j,
        3 + 4j,
    ]
    assert read_numbers(write("c.txt", "1\n0\n2\n")).tolist() == [1, 0, 2]
    with pytest.raises(UserError, match="missing"):
        read_numbers(write("d.txt", "re,im\n1,2\n3,\n5,6\n"))
    path = write("b.npz", sent=SYMBOLS, received=2 * SYMBOLS)
    np.testing.assert_array_equal(read_numbers(path, "SENT"), SYMBOLS)
    with pytest.raises(UserError, match="Choose one with --sent"):
        read_numbers(path, option="--sent")
