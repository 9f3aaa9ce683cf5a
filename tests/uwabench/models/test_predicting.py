"""What `predict` adds to a model's own answers: true labels, earlier blocks and other modes."""

import numpy as np
import pandas as pd
import pytest
import soundfile

import uwabench
from uwabench.models.physics.baselines import QFunction
from uwadata import UserError
from uwasim.link.modem import Modem
from uwasim.link.modes import MODES

LINK = {"draws": "modes", "noise.snr_db": [6, 24], "weather_packets": 0}


def simulated(**settings):
    return uwabench.simulate("kwaug14-sim", packets=12, jobs=1, settings=LINK | settings)


@pytest.fixture(scope="module")
def data():
    return simulated()


@pytest.mark.parametrize("mode", ["bpsk-1/2", "qpsk-3/4", "16qam-1/2"])
def test_another_mode_fares_as_predicted_on_the_same_channels(data, mode):
    constellation, rate = mode.split("-")
    truth = simulated(**{"modem.constellation": constellation, "modem.code_rate": rate})
    table, name = uwabench.predict(data, modes=mode), f"{constellation}_{rate.replace('/', '_')}"
    assert table[f"ber_{name}"].mean() == pytest.approx(truth.ber.mean(), rel=0.15)
    assert table[f"failure_{name}"].mean() == pytest.approx(truth.block_failed.mean(), abs=0.08)
    information_bits = truth.n_bits[0] * truth.code_rate[0] - 6
    best_case = information_bits / np.diff(truth.time_s)[0]
    expected = best_case * (1 - table[f"failure_{name}"])
    assert table[f"goodput_{name}"].to_numpy() == pytest.approx(expected.to_numpy(), rel=0.01)


def test_the_best_mode_is_faster_where_the_snr_is_higher(data):
    table = uwabench.predict(data, modes="all")
    assert (table["best_goodput"] == table.filter(regex="^goodput").max(axis=1)).all()
    snr_db = pd.Series(data.conditions["snr_db"]).groupby(table["best_mode"]).mean()
    assert snr_db["qpsk-1/2"] < snr_db["16qam-1/2"]


def test_only_goodput_needs_the_length_of_a_block(data, caplog):
    whole, untimed = uwabench.predict(data, modes="all"), data.replace(time_s=None)
    table = uwabench.predict(untimed.replace(bits_per_symbol=None), modes="all")
    assert "--block-s" in caplog.text
    assert table.filter(like="goodput").isna().all(axis=None)
    assert (table["best_mode"] == whole["best_mode"]).all()
    slower = uwabench.predict(untimed, modes="all", block_s=2 * np.diff(data.time_s)[0])
    np.testing.assert_allclose(2 * slower["best_goodput"], whole["best_goodput"], rtol=1e-4)
    with pytest.raises(UserError, match="above zero"):
        uwabench.predict(data, modes="all", block_s=0)


def test_a_model_that_ignores_the_constellation_answers_for_its_own_alone(data):
    class Constant:
        def predict(self, X):
            return np.full(len(X), 0.01)

    assert "best_mode" in uwabench.predict(data, Constant(), modes=["qpsk-1/2", "qpsk-3/4"])
    with pytest.raises(UserError, match="ignores"):
        uwabench.predict(data, Constant(), modes="all")


def test_modes_ask_for_what_the_data_do_not_show(data):
    by_modem = uwabench.predict(data.replace(time_s=None), modes="all", modem="kwaug14-sim")
    by_data = uwabench.predict(data, modes="all")
    np.testing.assert_allclose(by_modem["best_goodput"], by_data["best_goodput"], rtol=1e-4)
    with pytest.raises(UserError, match="16qam-3/4"):
        uwabench.predict(data, modes="16qam-4/3")
    with pytest.raises(UserError, match="only the constellation"):
        uwabench.predict(data, uwabench.train(data, "linear-cir"), modes="bpsk-1/2")


def test_labels_are_scored_only_for_the_link_that_they_are_of(data, cli, tmp_path):
    uwabench.save(data, tmp_path / "pairs.h5")
    arguments = ("predict", tmp_path / "pairs.h5", "-o", tmp_path / "ber.csv")
    printed, table = cli(*arguments, "--mode", "all").out, pd.read_csv(tmp_path / "ber.csv")
    np.testing.assert_allclose(table["ber"], data.ber)
    assert f"MAE is {np.abs(table['ber_predicted'] - data.ber).mean():.3g}" in printed
    assert f"give {np.abs(np.median(data.ber) - data.ber).mean():.3g}" in printed
    assert f"{table['goodput_qpsk_1_2'].mean():,.0f}\n" in printed
    for other in (
        ["--constellation", "16qam"],
        ["--modem", "kwaug14-sim", "--set", "modem.estimator=omp"],
    ):
        outcome = cli(*arguments, *other)
        assert outcome.code == 0
        assert "MAE" not in outcome.out
        assert "ber" not in pd.read_csv(tmp_path / "ber.csv")


def test_a_model_is_told_the_block_before_in_whatever_order_the_rows_come(data):
    class Told(QFunction):
        uses_earlier_blocks = True

        def answers(self, X, previous=None):
            return {"ber_predicted": np.zeros(len(X)) if previous is None else previous}

    shuffled = data[np.random.default_rng(0).permutation(len(data))]
    previous = uwabench.predict(shuffled, Told())["ber_predicted"].to_numpy()
    has_one = shuffled.block > 0
    assert (previous[~has_one] == -1).all()
    assert (shuffled.block[previous] == shuffled.block - 1)[has_one].all()
    assert (shuffled.packet[previous] == shuffled.packet)[has_one].all()
    assert not uwabench.predict(shuffled, Told(), earlier_blocks=False)["ber_predicted"].any()
    twice = uwabench.concatenate([data, data], renumber_packets=False)
    assert (uwabench.predict(twice, Told())["ber_predicted"] == -1).all()


def test_soundings_get_the_goodput_of_the_default_modem_in_their_band(tmp_path):
    probe = uwabench.Probe.chirp(10_000, 14_000, 0.1)
    sent = np.pad(probe.samples, 20_000)
    heard = 0.3 * sent + np.random.default_rng(0).normal(0, 0.02, len(sent))
    soundfile.write(tmp_path / "tank.wav", heard, round(probe.rate_hz))
    cirs = uwabench.sound(tmp_path / "tank.wav", probe, kind="simulated")
    table = uwabench.predict(cirs, "q-function", modes="bpsk-1/2", probe_level_db=0)
    modem = Modem(carrier_hz=12_000, bandwidth_hz=4000)
    expected = MODES[0].information_bits(modem) * modem.n_rows / modem.blocks_s
    assert table["best_goodput"].item() == pytest.approx(expected, rel=0.01)
