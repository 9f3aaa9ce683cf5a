"""The page in Chromium, with a user's model, a failed task, an entry and measured data on it."""

import shutil
from itertools import count
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from uwabench.api.benchmark import run
from uwabench.report.board import Leaderboard
from uwabench.report.folder import write_folder

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
if not BROWSER:
    pytest.skip("the page's tests need Chromium on PATH", allow_module_level=True)
playwright = pytest.importorskip("playwright.sync_api", reason="the page's tests need Playwright")
expect = playwright.expect
expect.set_options(timeout=30_000)  # for a busy machine

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
MINE = "=<b>mine</b> & co"
FAILED_TASK = "transfer/sea/lake"
VISITS = count()


class Mine:
    """Reads one <i>tap</i>."""

    def fit(self, X, y):
        pass

    def predict(self, X):
        return 0.4 * np.exp(-np.abs(X.cir[:, 30]))


class Fragile(Mine):
    def fit(self, X, y):
        self.rate = X.sample_rate_hz[0]

    def predict(self, X):
        if X.sample_rate_hz[0] < self.rate:
            raise ValueError("too <i>slow</i>")
        return np.full(len(X), 0.01)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, toy):
    data = {"lake": toy(), "sea": toy(seed=1, kind="simulated", sample_rate_hz=8000)}
    models = {MINE: Mine, "Fragile": Fragile, "a": "dummy", "b": "linear-cir", "c": "knn-cir"}
    tasks = ["future/lake", "transfer/lake/sea", FAILED_TASK]
    (custom,) = run(tasks, models=models, data=data, jobs=1).suites
    sweeps = {"cir.gain_db": [-6, 6]}
    lake = {"lake": data["lake"]}
    stress = run("stress", models=["dummy", "knn-cir"], data=lake, sweeps=sweeps, jobs=1).suites

    def with_entries(task):
        def entry(**about):
            return task.results["dummy"].model_copy(update={"origin": "submitted", **about})

        entries = {
            "checked": entry(author="<i>A lab</i>", link="https://example.org/", verified=True),
            "unchecked": entry(link="javascript:alert(1)", verified=False),
        }
        return task.with_entries(task.results | task.absences | entries)

    custom = custom.model_copy(update={"tasks": [*map(with_entries, custom.tasks)]})
    folder = tmp_path_factory.mktemp("page")
    write_folder(Leaderboard([custom, *stress]), folder)
    return folder


@pytest.fixture(scope="module")
def tab():
    """One serves all the tests, as each new one takes a second."""
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=BROWSER, args=OFFLINE).new_page()


@pytest.fixture
def visit(tab, folder):
    """Loads the page afresh. It must raise no error, and ask for no other file."""
    faults, address = [], (folder / "index.html").as_uri()
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("request", lambda each: each.url.startswith(address) or faults.append(each.url))

    def load(state="suite=custom", width=1200, media="screen", theme="light"):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(media=media, color_scheme=theme)
        tab.goto(f"{address}?{next(VISITS)}#{state}")  # a new hash alone would load nothing
        expect(tab.locator("tbody tr:visible, figure:visible").first).to_be_visible()
        return tab

    yield load
    assert not faults


def shown_models(page):
    return page.locator(".view tr[data-model]:visible").evaluate_all(
        "rows => rows.map(row => row.dataset.model)"
    )


def row_of(page, model):
    return page.locator("tr:visible", has=page.get_by_role("rowheader", name=model))


def score(folder, task, model):
    table = pd.read_csv(folder / "leaderboard.csv").set_index(["task", "model"])
    return f"{table['mae'][task, model]:#.3g}"


def test_a_newcomer_is_told_who_leads_whose_each_model_is_and_what_failed(visit):
    page = visit()
    text = page.locator("body").inner_text()
    assert f"{MINE} leads" in text
    assert "tested on measured and simulated data" in text
    assert f"Fragile failed on {FAILED_TASK}. ValueError: too <i>slow</i>" in text
    for words in ("Lower is better", "Mean absolute error", "Add your model", "one <i>tap</i>"):
        assert words in text
    assert page.locator("tr.own:visible .tag").all_inner_texts() == ["yours", "yours"]
    expect(row_of(page, "checked verified")).to_contain_text("By <i>A lab</i>")
    expect(row_of(page, "unchecked not verified")).to_contain_text("javascript:alert(1)")
    assert [a.get_attribute("href") for a in page.locator("td a").all()] == ["https://example.org/"]

    page.get_by_role("link", name="Each task").click()
    page.get_by_role("combobox").select_option(FAILED_TASK)
    expect(row_of(page, "Fragile")).to_contain_text("Failed. ValueError: too <i>slow</i>")
    expect(page.get_by_text("Trained on simulated data and tested on measured")).to_be_visible()


def test_menus_and_panels_agree_after_leaving_going_back_and_reloading(visit, folder):
    page = visit("suite=custom&view=tasks")
    menu = page.get_by_role("combobox")

    def expect_task(task):
        expect(menu).to_have_value(task)
        expect(row_of(page, "knn-cir")).to_contain_text(score(folder, task, "knn-cir"))

    def expect_heat_map(model):
        expect(menu).to_have_value(model)
        expect(page.locator(".map:visible")).to_contain_text(score(folder, FAILED_TASK, model))

    menu.select_option(FAILED_TASK)
    page.get_by_role("link", name="Transfer heat map").click()
    menu.select_option("knn-cir")
    page.goto("about:blank")
    page.go_back()
    expect_heat_map("knn-cir")
    page.reload()
    expect_heat_map("knn-cir")
    page.go_back()
    expect(menu).to_have_value(MINE)
    page.go_back()
    expect_task(FAILED_TASK)
    page.go_back()
    expect_task("future/lake")


def test_the_keyboard_filters_and_sorts_and_the_link_keeps_both(visit):
    page = visit()
    page.locator("summary:visible").press("Enter")
    for model in ("dummy", MINE, "Fragile"):
        page.get_by_role("checkbox", name=model, exact=True).press("Space")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="MAE").press("Enter")
    page.keyboard.press("Enter")  # the focus has stayed on the heading
    page.get_by_role("link", name="Add your model").press("Enter")
    assert shown_models(page) == ["dummy", MINE, "Fragile"]
    assert shown_models(visit(page.url.partition("#")[2])) == ["dummy", MINE, "Fragile"]
    page.get_by_role("button", name="Clear filter").press("Enter")
    assert len(shown_models(page)) == 7


def test_a_link_to_what_is_not_there_shows_the_first_ranking(visit):
    assert sorted(shown_models(visit("suite=x&view=y&show=z&sort=%"))) == ["dummy", "knn-cir"]


def test_a_row_copies_as_one_line_and_a_table_downloads(visit, folder):
    page = visit()
    copied = row_of(page, "checked verified").evaluate(
        "row => { getSelection().selectAllChildren(row); return getSelection().toString() }"
    )
    assert "\n" not in copied.strip()
    assert "checked verified\t0.0" in copied
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    table = pd.read_csv(download.value.path()).set_index("Model")
    overall = pd.read_csv(folder / "overall.csv").query("suite == 'custom'").set_index("model")
    assert table.index.tolist() == overall.index.tolist()
    assert table["MAE"].tolist() == pytest.approx(overall["mae"].tolist(), rel=0.01, nan_ok=True)
    assert set(table["Data"]) == {"measured and simulated"}


def test_a_model_keeps_its_colour_and_a_plot_downloads_as_it_is_shown(visit, folder):
    page = visit("suite=custom&view=conditions")
    line = page.locator('.view:visible g[data-model="knn-cir"] path').first
    colour = line.get_attribute("color")
    page.get_by_role("link", name="stress").click()
    page.get_by_role("link", name="Stress curves").click()
    assert line.get_attribute("color") == colour
    assert colour in (folder / "figures/stress-stress_lake.svg").read_text("utf-8")
    page.get_by_role("button", name="knn-cir").click()
    expect(line).to_be_hidden()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download SVG").click()
    drawing = Path(download.value.path()).read_text("utf-8")
    assert colour not in drawing
    assert {"dummy", "Gain of the CIR (dB)"} <= set(ElementTree.fromstring(drawing).itertext())


def test_on_a_dark_phone_names_stay_beside_their_numbers(visit):
    page = visit(width=390, theme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(16, 23, 30)"
    page.locator(".wide:visible").evaluate("table => table.scrollLeft = 300")
    assert 0 <= row_of(page, "dummy").locator("th").bounding_box()["x"] < 100
    for link in page.locator(".views a:visible").all():
        link.click()
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_every_column_fits_a_printed_page(visit):
    page = visit(width=700, media="print")  # A4 between its margins
    headings = page.locator(".suite:visible thead th")
    assert headings.count() > 10
    assert headings.filter(visible=True).count() == headings.count()
    assert page.evaluate("document.documentElement.scrollWidth") == 700


def test_the_rankings_need_no_script(tab, folder):
    page = tab.context.browser.new_page(java_script_enabled=False)
    page.goto((folder / "index.html").as_uri())
    assert page.locator("table:visible").count() == 2
    expect(row_of(page, "linear-cir")).to_contain_text("Linear regression")
