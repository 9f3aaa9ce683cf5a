"""The tables, figures and CSVs that each suite leaves in a run's folder."""

import re
import shutil
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from uwabench.api.benchmark import run
from uwabench.models.policies.registry import ENTRIES
from uwabench.report.folder import check_folder, write_folder
from uwabench.report.plots import scales
from uwabench.report.plots.looks import looks_of
from uwadata.errors import UserError


def texts_of(path):
    return set(ElementTree.parse(path).getroot().itertext())


@pytest.fixture
def board(toy):
    return run(models=["dummy", "linear-cir"], data={"lake": toy()}, jobs=1, out="out")


def test_errors_by_condition_are_those_of_the_predictions(board):
    table = pd.read_csv("out/tables/custom-by-condition.csv").query("condition == 'level'")
    rows = board.predictions("in-domain/lake", "linear-cir")
    group = pd.qcut(rows.groupby("packet")["level"].transform("mean").rank(method="dense"), 5)
    errors = (rows["ber"] - rows["ber_predicted"]).abs().groupby(group, observed=True).mean()
    assert table["linear-cir"].to_numpy() == pytest.approx(errors.to_numpy(), rel=1e-3)
    assert table["packets"].tolist() == [8] * 5
    assert set(table["kind"]) == {"measured"}


def test_tables_give_each_models_size(board):
    size = board.overall.set_index("model")["size"]["linear-cir"]
    assert re.search(
        rf"linear-cir .*\| {size} \|\n", Path("out/tables/custom-overall.md").read_text()
    )
    assert re.search(
        rf"linear-cir .*& {size} \\\\", Path("out/tables/custom-overall.tex").read_text()
    )
    assert re.search(rf"linear-cir .* {size}\n", repr(board))


def test_sweeps_have_legends_and_labelled_axes(toy):
    suites, models = ["stress", "learning-curve"], ["dummy", "linear-cir"]
    sweeps = {"cir.gain_db": [-6, 6]}
    run(suites, models=models, data={"lake": toy()}, sweeps=sweeps, jobs=1, out="out")
    stress = texts_of("out/figures/stress-stress_lake.svg")
    assert {*models, "MAE", "Gain error", "Gain of the CIR (dB)"} <= stress
    curves = texts_of("out/figures/learning-curve-learning-curves.svg")
    assert {*models, "MAE", "lake (measured)", "Share of the training data (%)"} <= curves
    shifts = pd.read_csv("out/tables/stress-by-condition.csv").query("condition == 'cir.gain_db'")
    assert shifts["median"].tolist() == [-6, 6]


def test_a_pdfs_index_leads_to_its_objects_and_no_letter_is_missing(board):
    pdf = Path("out/figures/custom-ranking.pdf").read_bytes()
    index = pdf[int(pdf.split()[-2]) :]
    assert index.startswith(b"xref")
    for number, offset in enumerate(re.findall(rb"(\d{10}) 00000 n", index), 1):
        assert pdf[int(offset) :].startswith(b"%d 0 obj" % number)
    drawing = zlib.decompressobj().decompress(pdf.partition(b"stream\n")[2])
    letters = re.findall(rb"/([RB]\d+) Do", drawing)
    assert "linear-cir" in "".join(chr(int(letter[1:])) for letter in letters)
    assert set(letters) == set(re.findall(rb"/([RB]\d+) \d+ 0 R", pdf))


def test_a_users_files_beside_ours_stay_and_our_stale_ones_go(board, toy):
    copies = ["figures/final.pdf", "tables/final.tex", "tables/final.csv"]
    ours = ["figures/custom-ranking.pdf", "tables/custom-overall.tex"]
    for source, copy in zip([*ours, "tables/custom-by-condition.csv"], copies, strict=True):
        shutil.copy(Path("out", source), Path("out", copy))
    run("quick", models="dummy", data={"lake": toy()}, jobs=1, out="out")
    assert all(Path("out", copy).exists() for copy in copies)
    assert not list(Path("out").glob("*/custom-*"))


@pytest.mark.parametrize("name", ["figures/custom-ranking.pdf", "tables/core-by-condition.csv"])
def test_a_users_file_under_one_of_our_names_is_refused_before_any_work(board, name):
    Path("out", name).write_text("mine")
    with pytest.raises(UserError, match="not written by uwabench"):
        check_folder(Path("out"))
    with pytest.raises(UserError, match="not written by uwabench"):
        write_folder(board, Path("out"))
    assert Path("out", name).read_text() == "mine"


def test_no_two_models_look_alike_and_built_in_ones_never_change():
    models = [*ENTRIES, "oracle", "last-ber", *(f"mine-{k}" for k in range(18))]
    looks = looks_of(models)
    assert len({looks[model].colour for model in models}) == len(models)
    in_grey = {(looks[m].marker, looks[m].is_filled, looks[m].dashes) for m in models}
    assert len(in_grey) == len(models)
    assert all(looks_of([])[model] == looks[model] for model in ENTRIES)


@pytest.mark.parametrize("low", [0.0011, 0.0034, 0.08])
def test_a_log_axis_has_enough_ticks_whatever_it_spans(low):
    for ratio in np.geomspace(1, 1e12, 200):
        assert 3 <= len(scales.logarithmic("", [low, low * ratio]).ticks) <= 7
