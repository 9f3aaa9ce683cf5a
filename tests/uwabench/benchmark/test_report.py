import base64
import gzip
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from uwabench.api.benchmark import leaderboard, run
from uwabench.report.board import Leaderboard
from uwabench.report.folder import write_folder
from uwabench.report.page import render_page
from uwabench.report.paper_tables import not_worse_than_best, paper_tables
from uwabench.scoring.records import Absence
from uwadata.formats.storage import write_dataset

MODEL = "=<img src=x>[red]\\input{x}_50%|$a^$\x1b[2J"
DATA = "@<b>&[bold]$#"


class Zero:
    def fit(self, X, y):
        pass

    def predict(self, X):
        return np.zeros(len(X))


class Page(HTMLParser):
    """With all the panels that its script would unpack."""

    def __init__(self, folder):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        html = Path(folder, "index.html").read_text("utf-8")
        suites = json.loads(gzip.decompress(base64.b64decode(re.search('"packed">(.*)<', html)[1])))
        self.html = html + "".join(panel for views in suites for view in views for panel in view)
        self.feed(self.html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data


def test_names_that_look_like_code_stay_text(toy):
    data = {DATA: toy(conditions={"<u>$x^$": np.arange(320)}), "b": toy(seed=1)}
    board = run("paper", models={MODEL: Zero, "": "dummy"}, data=data, out="out", jobs=1)
    page = Page("out")
    assert not {"img", "u"} & set(page.tags)
    assert MODEL in page.text
    assert DATA in page.text
    assert "'" + MODEL in set(pd.read_csv("out/leaderboard.csv")["model"])
    assert "[red]" in repr(board)
    assert "\x1b" not in repr(board)
    tex, markdown = (Path(f"out/paper-tables.{kind}").read_text() for kind in ("tex", "md"))
    assert r"\textbackslash{}input\{x\}\_50\%" in tex
    assert not re.search(r"(?<!\\)[$#_^]", tex)
    assert r"\<img src=x\>" in markdown
    cells = {
        len(re.findall(r"(?<!\\)\|", line)) for line in markdown.split("\n") if line[:1] == "|"
    }
    assert cells == {8}
    for path in Path("out/tables").glob("*.tex"):
        assert not re.search(r"(?<!\\)[$#_^]|\\input|\x1b", path.read_text("utf-8"))
    assert "'" + MODEL in pd.read_csv("out/tables/paper-by-condition.csv")
    drawing = ElementTree.parse("out/figures/paper-predictions.svg")
    assert any(text.startswith("=<img") for text in drawing.getroot().itertext())


def test_the_command_writes_a_table_and_a_page_that_stands_alone(toy, cli):
    write_dataset(toy(), "lake.h5")
    write_dataset(toy(seed=1, kind="simulated"), "model.h5")
    options = ["--data", "lake.h5", "--data", "model.h5", "--model", "dummy", "--jobs", 1]
    sweep = ["--sweep", "cir.gain_db=-6,6"]
    outcome = cli("run", "quick", "stress", "augment", *sweep, *options, "--model", "linear-cir")
    assert "lake (measured), model (simulated)" in outcome.out
    table = pd.read_csv("results/leaderboard.csv").set_index(["task", "model"])
    assert table.index.is_unique
    row = table.loc["transfer/model/lake", "linear-cir"]
    assert (row.kind, row.trained_on_kind) == ("measured", "simulated")
    assert row.skill > 0.2
    page = Page("results")
    assert all(link.startswith("#") for link in page.links)
    for part in ("Transfer heat map", "Stress curves", "Augmentation", "By condition"):
        assert part in page.text
    assert cli("leaderboard", "results", "--out", "again").out.count("Overall, on") == 3


def test_the_papers_tables_set_its_figures_beside_ours(toy):
    data = {"space08": toy(), "kwaug14": toy(seed=1)}
    board = run("paper", models=["dummy", "linear-cir"], data=data, jobs=1)
    tables = paper_tables(board.standings[0])
    assert [len(table.blocks) for table in tables] == [2, 2, 3, 2, 2, 2]
    line, (linear, _, _, dummy, _) = next(iter(tables[1].blocks.items()))
    assert line == "Ours: kwaug14 (measured). Published: KWAUG14 (measured)."
    assert linear[3].text == "0.022 (9.6e-05)"  # the first cell of the paper's Table 2
    assert [cell.text for cell in dummy[4:]] == ["NaN"] * 3
    assert (linear[1].bold, dummy[1].bold) == (True, False)
    rows = board.predictions("paper/random/kwaug14", "linear-cir")
    by_fold = (rows["ber"] - rows["ber_predicted"]).abs().groupby(rows["fold"]).mean()
    assert linear[1].text == f"{by_fold.mean():#.2g} ({by_fold.std():.1e})"


@pytest.mark.parametrize(("gap", "bold"), [(1.85, {"best", "next"}), (1.87, {"best"})])
def test_bold_follows_the_one_sided_t_test(gap, bold):
    # The gap's standard error is 1, and Student's 95% point for 8 degrees of freedom is 1.860.
    best = np.arange(5.0)
    assert not_worse_than_best({"best": best, "next": best + gap}) == bold


def test_mixed_data_keep_their_kinds_and_each_site_counts_once(toy):
    data = {"sea": toy(), "model": toy(seed=1, kind="simulated")}
    tasks = ["transfer/model/sea", "forecast/sea/second"]
    board = run(tasks, models="dummy", data=data, jobs=1, out="out")
    overall = pd.read_csv("out/overall.csv").set_index("model").loc["dummy"]
    assert overall["kind"] == "measured and simulated"
    mae = board.table.query("model == 'dummy'")["mae"]
    assert overall["worst_site_mae"] == pytest.approx(mae.mean(), rel=1e-4)
    heat_map = Page("out").html.partition('class="map"')[2].partition("</table")
    assert re.findall(r"\((\w+)\)", heat_map[0]) == ["measured", "simulated"]


def test_a_narrow_terminal_breaks_no_name(toy, monkeypatch):
    tasks = [f"future/harbour-wall-{number}" for number in range(6)]
    data = {task.partition("/")[2]: toy() for task in tasks}
    board = run(tasks, models={"a-model-of-my-own": Zero, "": "dummy"}, data=data, jobs=1)
    monkeypatch.setattr("uwabench.report.terminal._LOG_WIDTH", 80)
    rows = [line for line in repr(board).splitlines() if "a-model-of-my-own (yours)" in line]
    assert len(rows) > 2
    assert max(map(len, rows)) <= 80
    assert re.search(r"Your a-model-of-my-own (takes|ties for) rank \d of 2\.\s*$", repr(board))


def test_the_page_says_what_was_trained_on_for_simulation_and_for_receivers(toy):
    tasks = ["from-simulation/sea/phones"]
    run(tasks, models="dummy", data={"sea": toy()}, packets=1, jobs=1, out="out")
    assert "Every task tests on measured data" in Page("out").text
    assert "Not the standard size" in Page("out").text
    assert "simulated phones" in Page("out").text
    run("receiver-transfer/kwaug14-sim/omp/mrc", models="dummy", packets=2, jobs=1, out="out")
    assert "kwaug14-sim, omp" in Page("out").text


def test_a_suite_in_which_every_model_failed_still_gets_its_files(toy):
    (suite,) = run("quick", models="dummy", data={"a": toy(), "b": toy(seed=1)}, jobs=1).suites
    failed = {"mine": Absence(league="CIR only", status="failed", reason="No memory.", own=True)}
    tasks = [task.with_entries(failed) for task in suite.tasks]
    board = Leaderboard([suite.model_copy(update={"tasks": tasks})])
    write_folder(board, Path("out"))
    for report in (Page("out").text, Path("out/tables/quick-overall.md").read_text(), repr(board)):
        assert "mine failed on 4 tasks. No memory." in report


def test_the_first_releases_results_still_display():
    leaderboard(Path(__file__).with_name("stored-run-v1"), out="out")
    assert "The median BER of the training rows" in Page("out").text
    assert list(Path("out/figures").glob("*-ranking.pdf"))


def test_the_page_of_all_the_shipped_suites_keeps_to_one_and_a_half_megabytes():
    assert len(render_page(leaderboard()).encode()) < 1.5e6


def test_the_leaderboard_imports_no_library_that_only_a_run_needs():
    code = "import sys, uwabench.api.benchmark; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "scipy.stats", "sklearn", "joblib"} & set(modules)


def test_a_papers_tables_state_the_facts_and_give_no_advice(toy):
    board = run(models="tree-cir", data=toy(), dev=True, out="out", jobs=1)
    for suffix in ("md", "tex"):
        table = Path(f"out/tables/custom-overall.{suffix}").read_text()
        assert "One seed only: tree-cir" in table
        assert "These are development data" in table
        for advice in ("seeds 3", "Report the scores"):
            assert advice in repr(board)
            assert advice not in table
