"""A sound file is read whole, or refused."""

import struct

import numpy as np
import pytest
import soundfile

from uwadata.errors import UserError
from uwadata.formats.audio import open_audio

SAMPLES = np.random.default_rng(0).normal(0, 0.1, (20_001, 2))
ACCEPTED = ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "FLAC"]


def read(path):
    with open_audio(path) as audio:
        return audio.read(0, audio.n_samples).T


@pytest.fixture
def path(tmp_path):
    return tmp_path / "recording"


@pytest.mark.parametrize("n_cut", [6, 1000, 60_000])
@pytest.mark.parametrize("kind", ACCEPTED)
def test_a_cut_shows_in_every_format(path, kind, n_cut):
    soundfile.write(path, SAMPLES, 48_000, "PCM_24", format=kind)
    np.testing.assert_allclose(read(path), SAMPLES, atol=1e-6)
    path.write_bytes(path.read_bytes()[:-n_cut])
    with pytest.raises(UserError, match="truncated"):
        read(path)


@pytest.mark.parametrize(
    ("kind", "subtype", "message"),
    [
        ("OGG", "VORBIS", "Lossy"),
        ("MP3", "MPEG_LAYER_III", "Lossy"),
        ("WAV", "IMA_ADPCM", "Lossy"),
        ("CAF", "PCM_16", "Save it as WAV"),
        ("MAT5", "PCM_16", "is a MAT file"),
        ("IRCAM", "PCM_16", "Save it as WAV"),
    ],
)
def test_other_formats_are_refused(path, kind, subtype, message):
    soundfile.write(path, SAMPLES, 48_000, subtype, format=kind)
    with pytest.raises(UserError, match=message):
        read(path)


@pytest.mark.parametrize("value", [np.nan, -1e30])
def test_a_sample_that_is_not_a_number_is_located(path, value):
    samples = np.where(np.arange(20_001)[:, None] == 12_000, value, SAMPLES)
    soundfile.write(path, samples, 48_000, "FLOAT", format="WAV")
    with pytest.raises(UserError, match=r"NaN or infinite sample at 0\.250 s"):
        read(path)


def wav(path, stated_bytes, notes=b""):
    """A 16-bit file with other chunks before its samples, and any length in its header."""
    soundfile.write(path, SAMPLES, 48_000, "PCM_16", format="WAV")
    whole = path.read_bytes()
    total = struct.pack("<I", min(stated_bytes + 36 + len(notes), 2**32 - 1))
    header = b"RIFF" + total + whole[8:36] + notes + b"data" + struct.pack("<I", stated_bytes)
    path.write_bytes(header + whole[44:])
    return path


@pytest.mark.parametrize("placeholder", [0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_streamed_file_need_not_state_its_length(path, placeholder):
    assert read(wav(path, placeholder)).shape == SAMPLES.shape


def test_a_cut_shows_in_a_file_of_gigabytes_and_after_many_notes(path):
    with pytest.raises(UserError, match="truncated"):
        read(wav(path, 3 * 10**9))
    notes = (b"JUNK" + struct.pack("<I", 4) + bytes(4)) * 400
    assert read(wav(path, 80_004, notes)).shape == SAMPLES.shape
    with pytest.raises(UserError, match="truncated"):
        read(wav(path, 90_000, notes))


@pytest.mark.parametrize("stated_bytes", [0, 20_000])
def test_samples_beyond_the_stated_length_are_not_lost_in_silence(path, stated_bytes):
    with pytest.raises(UserError, match="holds more than"):
        read(wav(path, stated_bytes))


def test_a_stale_header_is_noticed_where_it_ends_in_silence(path):
    soundfile.write(path, np.zeros(10_000), 8000, format="WAV")
    path.write_bytes(path.read_bytes() + bytes(100) + bytes(range(256)) * 1000)
    with pytest.raises(UserError, match="holds more than"):
        read(path)


def test_a_tag_or_padding_after_the_samples_does_no_harm(path):
    for tail in (b"TAG\xff" * 32, bytes(10**6), b"\xff" * 2**16, b"ID3" + bytes(range(256)) * 240):
        path.write_bytes(wav(path, 80_004).read_bytes() + tail)
        assert read(path).shape == SAMPLES.shape
