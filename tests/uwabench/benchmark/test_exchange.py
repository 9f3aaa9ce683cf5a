from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from uwabench.api.benchmark import leaderboard
from uwabench.api.exchange import export, score
from uwabench.running import lineup
from uwadata import Provenance, UserError
from uwadata.formats.storage import read_dataset, write_dataset

TASK = "in-domain/a"


@pytest.fixture
def answers(toy, row_numbers, monkeypatch):
    """An exported task's template, filled in with the true BER plus 0.001."""
    monkeypatch.setattr(lineup, "MODELS", {"dummy": ""})
    recipe = Provenance("simulated", "a lake", "{}", 7, 1)
    data = toy(12, time_snr_db=1, pilot_snr_db=1, rms_delay_spread_s=1).replace(provenance=recipe)
    write_dataset(data, "a.h5")
    export(TASK, "export", data="a.h5")
    rows = np.concatenate([row_numbers(read_dataset(f"export/test-{n}.h5")) for n in range(1, 6)])
    return pd.read_csv("export/predictions.csv").assign(ber_predicted=data.ber[rows] + 0.001)


def mae(*tables, **options):
    for number, table in enumerate(tables):
        table.to_csv(f"{number}.csv", index=False, **options)
    board = score(TASK, [f"{n}.csv" for n in range(len(tables))], name="mine", data="a.h5")
    return board.table.set_index("model")["mae"]["mine"]


def test_an_exported_test_set_gives_nothing_away(answers, row_numbers):
    with h5py.File("export/test-1.h5") as file:
        assert set(file) == {"cir", "sample_rate_hz", "n_taps", "n_bits", "conditions"}
        assert not len(file["conditions"])
        assert not {"recipe", "seed"} & set(file.attrs)
    train, test = (row_numbers(read_dataset(f"export/{side}-1.h5")) for side in ("train", "test"))
    assert not set(train) & set(test)
    assert list(test) != sorted(test)
    assert "holds\nthe labels of the other folds" in Path("export/README.txt").read_text()


def test_answers_are_matched_to_their_rows_however_they_are_saved(answers):
    by_fold = [rows[["ber_predicted"]] for _, rows in answers.groupby("fold")]
    assert [
        mae(answers),
        mae(answers.sample(frac=1, random_state=0)),
        mae(answers.assign(row=answers["row"] - 1).rename(columns=str.upper)),
        mae(answers, sep=";", decimal=","),
        mae(answers[["ber_predicted"]], header=False),
        mae(*by_fold),
        mae(answers.add_suffix(" (-)")),
    ] == pytest.approx([0.001] * 7)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table[:-1], "95 predictions, but in-domain/a tests 96"),
        (lambda table: table.assign(row=1), "row does not match"),
        (lambda table: table.assign(task_id=table["task_id"] + 1), "task_id does not match"),
        (lambda table: table.rename(columns={"ber_predicted": "guess"}), "ber_predicted"),
        (lambda table: table.assign(ber_predicted=table["ber_predicted"][1:]), "empty"),
        (lambda table: table.assign(ber_low=0.2, ber_high=0.1), "reversed"),
        (lambda table: table.assign(ber_low=0.2), "half an interval"),
        (lambda table: table.assign(ROW=1), "two columns called row"),
    ],
)
def test_answers_that_do_not_fit_are_refused(answers, spoil, message):
    with pytest.raises(UserError, match=message):
        mae(spoil(answers))


def test_intervals_for_only_some_folds_are_refused(answers):
    first, *others = (rows for _, rows in answers.groupby("fold"))
    with pytest.raises(UserError, match="every fold, or for none"):
        mae(first.assign(ber_low=0, ber_high=1), *others)


def test_outside_predictions_for_several_tasks_are_one_model(answers):
    for number, (task, n_rows) in enumerate([(TASK, 96), ("future/a", 32), ("future/a", 32)]):
        pd.DataFrame({"ber_predicted": [number / 100] * n_rows}).to_csv("mine.csv", index=False)
        score(task, "mine.csv", data="a.h5", out=str(number))
    missing = leaderboard("0", "1", "2").overall.set_index("model")["tasks_missing"]
    assert missing.to_dict() == {"dummy": 0, "mine": 0, "mine (2)": 1}


def test_the_commands_rank_answers_beside_the_baselines(answers, cli):
    answers.assign(ber_low=0, ber_high=1).to_csv("export/predictions.csv", index=False)
    assert "already holds" in cli("export", TASK, "--data", "a.h5").err
    outcome = cli("score", TASK, "export/predictions.csv", "--data", "a.h5", "--name", "mine")
    assert "taken on trust" in outcome.out
    table = pd.read_csv("results/leaderboard.csv")
    assert table["model"].tolist() == ["mine", "dummy"]
    assert (table["origin"][0], table["coverage"][0]) == ("external", 1)


def test_an_export_that_was_killed_outright_can_be_run_again(toy):
    Path("task/.uwabench-0123abcd.partial/new").mkdir(parents=True)
    export("future/a", "task", data={"a": toy()})
    assert Path("task/train-1.h5").exists()
    assert not Path("task/.uwabench-0123abcd.partial").exists()
    Path("mine/.notes.partial").mkdir(parents=True)
    with pytest.raises(UserError, match="already holds"):
        export("future/a", "mine", data={"a": toy()})


def test_waveform_features_cannot_go_undeclared(toy):
    data = {"a": toy(time_snr_db=1, pilot_snr_db=1, rms_delay_spread_s=1)}
    export(TASK, "rich", data=data, waveform=True)
    pd.read_csv("rich/predictions.csv").assign(ber_predicted=0).to_csv("mine.csv", index=False)
    with pytest.raises(UserError, match="same task and options"):
        score(TASK, "mine.csv", data=data)
    table = score(TASK, "mine.csv", data=data, waveform=True).table.set_index("model")
    assert table["league"]["mine"] == "waveform features"
