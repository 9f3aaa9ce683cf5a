from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import uwabench

POND = """
geometry = {water_depth_m = 20, range_m = 400, source_depth_m = 4, receiver_depth_m = 15}
modem = {subcarriers = 128, nulls = 12, blocks = 4}
"""
MAP = ("map", "pond.toml", "--grid", "3x2", "--packets", 2, "--jobs", 1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pond.toml").write_text(POND)


def test_map_writes_its_table_and_deserts_and_may_replace_both(cli):
    for _ in range(2):
        outcome = cli(*MAP, "-o", "map.csv", "--desert", "pdr.csv", "--range", 10, 50)
        assert "Wrote 6 simulated cells" in outcome.out
    table = pd.read_csv("map.csv")
    assert set(table["kind"]) == {"simulated"}
    for name in ("ber{}", "delivery_ratio{}", "goodput{}_bps"):
        assert (
            table[name.format("")]
            .between(*(table[name.format(b)] for b in ("_low", "_high")))
            .all()
        )
    distance_m, ratio = np.loadtxt("pdr.csv", delimiter=",").T
    assert distance_m[:-1] == pytest.approx(np.hypot([10, 30, 50], 11), abs=1e-3)
    assert ratio.tolist() == [*table.query("depth_m == 15")["delivery_ratio"], 0]


def test_map_loses_no_other_file(cli):
    Path("theirs.csv").write_text("12,0.95\n200,0\n")
    assert "would be lost" in cli(*MAP, "-o", "theirs.csv").err
    assert "would be lost" in cli(*MAP, "-o", "map.csv", "--desert", "theirs.csv").err
    assert "two outputs" in cli(*MAP, "-o", "map.csv", "--desert", "map.csv").err
    assert "such as 30x20" in cli(*MAP, "-o", "map.csv", "--grid", "30").err
    assert not Path("map.csv").exists()


def test_the_picture_says_simulated_and_has_the_table_s_values():
    found = uwabench.map_coverage("pond.toml", grid=(3, 2), packets=2, jobs=1)
    figure = uwabench.plot_coverage(found, "pond")
    assert "pond: simulated" in figure.get_suptitle()
    (axes,) = (axes for axes in figure.axes if axes.get_title() == "Median SNR")
    by_depth = found.table.pivot(index="depth_m", columns="range_m", values="snr_db")
    assert np.array_equal(axes.collections[0].get_array(), by_depth)
    assert axes.yaxis_inverted()


def test_one_depth_is_drawn_as_curves_and_a_faster_mode_is_lighter():
    settings = {"modem.code_rate": "2/3"}
    line, area = (
        uwabench.map_coverage("pond.toml", grid=grid, packets=2, settings=settings, jobs=1)
        for grid in ((2, 1), (1, 2))
    )
    curve = uwabench.plot_coverage(line).axes[1].lines[0]
    assert np.array_equal(curve.get_xydata(), line.table[["range_m", "delivery_ratio"]])
    (key,) = filter(None, (axes.get_legend() for axes in uwabench.plot_coverage(area).axes))
    assert [text.get_text() for text in key.texts][2:5] == ["qpsk-3/4", "qpsk-2/3", "qpsk-1/2"]
