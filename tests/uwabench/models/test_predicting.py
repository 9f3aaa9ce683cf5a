"""What `predict` adds to a model's own answers: true labels, earlier blocks and other modes."""

import numpy as np
import pandas as pd
import pytest

import uwabench
from uwabench.models.physics.baselines import QFunction
from uwadata import UserError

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


def test_modes_ask_for_what_the_data_do_not_show(data):
    with pytest.raises(UserError, match="how long a block lasts"):
        uwabench.predict(data.replace(time_s=None), modes="all")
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
