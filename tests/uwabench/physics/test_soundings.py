"""From a WAV of chirps to a modem's BER, against that modem run through the same channel."""

import numpy as np
import pandas as pd
import pytest
import soundfile

from uwabench import Inputs
from uwabench.cirs.soundings import for_modem
from uwabench.models.physics import random_links
from uwabench.models.physics.baselines import QFunction
from uwabench.models.physics.pretrained import Pretrained
from uwadata import concatenate
from uwadata.errors import UserError
from uwadata.formats.storage import write_dataset
from uwasim.campaigns.sounding.probe import Probe
from uwasim.campaigns.sounding.sound import sound
from uwasim.link.modem import Modem
from uwasim.link.noise import Noise
from uwasim.link.packet import send_packet

PATHS = {0.0: 1.0, 0.00173: -0.7, 0.00441: 0.4}  # gain by delay in seconds
PROBE = Probe.chirp(8000, 16_000, 0.2)
NOISE_PER_HZ = 1e-5  # beside a probe of unit power
MODEM = Modem(carrier_hz=13_000, bandwidth_hz=5000, blocks=40)


def response(frequency_hz):
    return sum(gain * np.exp(-2j * np.pi * frequency_hz * delay) for delay, gain in PATHS.items())


class StillChannel:
    def __init__(self, modem):
        self.offset_hz = np.fft.fftfreq(2 * modem.packet_samples, 1 / modem.bandwidth_hz)
        self.gains = response(modem.carrier_hz + self.offset_hz)

    def receive(self, sent):
        arriving = np.fft.fft(sent, len(self.gains)) * self.gains

        def stream(clock, starts, n_samples):
            heard = np.fft.ifft(arriving * np.exp(2j * np.pi * self.offset_hz * clock.start_s))
            return heard[None, np.add.outer(starts, np.arange(n_samples))].astype(np.complex64)

        return stream


def counted_ber(modem, probe_level_db):
    gain = np.mean(np.abs(StillChannel(modem).gains) ** 2)
    snr_db = 10 * np.log10(gain / (NOISE_PER_HZ * modem.bandwidth_hz)) - probe_level_db
    rng = np.random.default_rng(0)
    return (
        send_packet(StillChannel(modem), modem, Noise(), rng, snr_db=snr_db).columns["ber"].mean()
    )


@pytest.fixture(scope="module")
def soundings(tmp_path_factory):
    rate_hz = round(PROBE.rate_hz)
    sent = np.tile(np.pad(np.sqrt(2) * PROBE.samples, rate_hz // 5), 12)
    heard = np.fft.irfft(np.fft.rfft(sent) * response(np.fft.rfftfreq(len(sent), 1 / rate_hz)))
    heard += np.random.default_rng(0).normal(0, np.sqrt(NOISE_PER_HZ * rate_hz / 2), len(heard))
    path = tmp_path_factory.mktemp("sea") / "chirps.wav"
    soundfile.write(path, heard / 10, rate_hz, "FLOAT")
    return sound(path, PROBE, max_speed_m_s=0, kind="simulated")


@pytest.fixture(scope="module")
def still_links(soundings):
    """For six modems, what the probe shows and the BER that the modem has."""
    cases = [
        ({}, 0),
        ({}, 6),
        ({"constellation": "16qam"}, -5),
        ({"subcarriers": 512, "nulls": 48}, 3),
        ({"subcarriers": 256, "nulls": 0, "training_interval": 4}, 6),
        ({"carrier_map": (3,) * 256 + (2, 1, 2, 2) * 128 + (3,) * 256}, 9),
    ]
    modems = [(MODEM.model_copy(update=changes), level_db) for changes, level_db in cases]
    return [
        (Inputs.of(for_modem(soundings, modem, probe_level_db=db)), counted_ber(modem, db))
        for modem, db in modems
    ]


@pytest.mark.parametrize("model", [QFunction, Pretrained])
def test_a_probe_foretells_the_modems_errors_on_still_echoes(still_links, model):
    for X, ber in still_links:
        assert np.median(model().predict(X)) == pytest.approx(ber, rel=0.2)


def test_the_intervals_from_a_probe_hold_the_errors_on_still_echoes(still_links):
    for X, ber in still_links:
        low, high = Pretrained().predict_interval(X).T
        assert ((low < ber) & (ber < high)).all()


def test_a_probe_foretells_the_modems_errors_at_sea():
    links = [
        link._replace(packets=5)
        for link in random_links.link_kinds(600, seed=10_000)
        if link.settings["modem.subcarriers"] >= 512 and "modem.combiner" not in link.settings
    ]
    sounded = concatenate([random_links.simulate_kind(link)[1] for link in links])
    ber = Pretrained().predict(Inputs.of(sounded))
    assert ber.mean() == pytest.approx(sounded.ber.mean(), rel=0.2)
    median, ours, formula = (
        np.abs(each - sounded.ber).mean()
        for each in (np.median(sounded.ber), ber, QFunction().predict(Inputs.of(sounded)))
    )
    assert ours < 0.5 * median
    assert ours < formula < median


def test_the_command_takes_a_modem_from_a_file_and_from_settings(cli, soundings, tmp_path):
    data, modem, out = tmp_path / "cirs.h5", tmp_path / "modem.toml", tmp_path / "ber.csv"
    write_dataset(soundings, data)
    modem.write_text("[modem]\ncarrier_hz = 13000\n")
    choice = ("--modem", modem, "--set", "modem.bandwidth_hz=5000", "--probe-level-db", -3)
    assert cli("predict", data, *choice, "-o", out).code == 0
    expected = Pretrained().predict(for_modem(soundings, MODEM, probe_level_db=-3))
    assert pd.read_csv(out)["ber_predicted"].to_numpy() == pytest.approx(expected)
    assert cli("predict", data, "--probe-level-db", 0, "-o", out).code == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "--probe-level-db"),
        (("--modem", "space08-sim"), "needs --probe-level-db"),
        (("--probe-level-db", 185), "within 60 dB"),
        (("--probe-level-db", "nan"), "within 60 dB"),
        (("--probe-level-db", 0, "--modem", "kwaug14-sim"), "sounded only 8000 to 16000 Hz"),
        (("--probe-level-db", 0, "--set", "carrier_hz=9000"), "Did you mean 'modem.carrier_hz'"),
    ],
)
def test_mistakes_are_named(cli, soundings, tmp_path, options, cause):
    write_dataset(soundings, tmp_path / "cirs.h5")
    outcome = cli("predict", tmp_path / "cirs.h5", *options, "-o", tmp_path / "ber.csv")
    assert outcome.code != 0
    assert cause in outcome.err
    assert not (tmp_path / "ber.csv").exists()


def test_only_raw_soundings_take_a_modem(soundings, sea):
    with pytest.raises(UserError, match="do not come from"):
        for_modem(sea, probe_level_db=0)
    with pytest.raises(UserError, match="already"):
        for_modem(for_modem(soundings, probe_level_db=0), probe_level_db=0)
