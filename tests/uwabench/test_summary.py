import io

import numpy as np
import pytest
from numpy.testing import assert_allclose

from uwabench.report.summary import summarise
from uwabench.report.summary_plot import plot_summary
from uwadata.dataset import Dataset
from uwadata.errors import UserError
from uwadata.files import save
from uwadata.provenance import Provenance


@pytest.fixture
def data():
    """Two arrivals 2 ms apart, at 4 and 6 ms, over a flat floor."""
    cir = np.full((5, 100), 0.01 + 0j)
    cir[:, [40, 60]] = np.arange(1, 6)[:, None]
    return Dataset(
        cir,
        ber=[0, 0.01, 0.02, 0.03, 0.04],
        packet=[0, 0, 1, 1, 2],
        sample_rate_hz=10_000,
        conditions={"wind_m_s": 7},
        provenance=Provenance("replayed", "A \x1b[2J[bold]tank"),
    )


def test_the_summary_gives_kind_size_and_spread(data):
    lines = summarise(data, "tank").splitlines()
    rows = {line.split()[0]: line.split()[1:] for line in lines if line}
    assert lines[:2] == ["tank: 5 replayed rows of 100 taps, in 3 packets", "A ?[2J[bold]tank"]
    assert rows["ber"] == ["0", "0.004", "0.02", "0.036", "0.04", "0.02"]
    assert set(rows["delay_spread_ms"]) == {"2"}
    assert set(rows["wind_m_s"]) == {"7"}


def test_the_figure_marks_the_arrivals_and_says_the_kind(data):
    figure = plot_summary(data, r"$\bad$")
    figure.savefig(io.BytesIO(), dpi=20)
    assert "replayed" in figure.get_suptitle()
    assert_allclose(figure.axes[0].lines[1].get_xydata(), [[4, 3], [6, 3]])  # the median row
    labels = {axes.get_xlabel() for axes in figure.axes}
    assert {"SNR (dB)", "Delay spread (ms)", "BER"} <= labels
    with pytest.raises(UserError, match="no row 5"):
        plot_summary(data, row=5)


@pytest.mark.filterwarnings("error")
def test_info_draws_even_one_unlabelled_row(cli, data, tmp_path):
    save(data[0].replace(ber=None, packet=None), tmp_path / "x.npz")
    outcome = cli("info", tmp_path / "x.npz", "--plot", tmp_path / "x.png")
    assert "x: 1 replayed row of 100 taps, packets unknown, unlabelled" in outcome.out
    assert (tmp_path / "x.png").read_bytes().startswith(b"\x89PNG")
    assert "also an input" in cli("info", tmp_path / "x.npz", "--plot", tmp_path / "x.npz").err


def test_no_two_rows_have_one_name(data):
    alike = dict.fromkeys(["snr_db", "ber", "n_taps", "delay_spread_ms"], 7)
    lines = summarise(data.replace(conditions=alike)).splitlines()
    names = [line.strip().split("  ")[0] for line in lines if line]
    assert len(set(names)) == len(names)
    assert {"snr_db", "cir_snr_db", "ber", "conditions/ber"} <= set(names)
