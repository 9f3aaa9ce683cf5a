import io
import re
import shlex

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from uwabench.report.change_plot import draw_change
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


def test_info_says_why_and_its_options_can_be_pasted(cli, tmp_path):
    scenario = tmp_path / "faint.toml"
    scenario.write_text(
        "geometry = {water_depth_m = 9, range_m = 900, source_depth_m = 4, receiver_depth_m = 5}\n"
        "packets = 3\nsea.wind_m_s = 0\nbottom.speed_m_s = 1500\nnoise.snr_db = [7, 8]\n"
        "modem.blocks = 2"
    )
    cli("simulate", scenario, "-o", tmp_path / "faint.h5")
    lines = cli("info", tmp_path / "faint.h5").out.splitlines()
    title = next(n for n, line in enumerate(lines) if line.startswith("Why the mean BER is"))
    assert lines[title + 1].endswith("%  noise")
    options = next(shlex.split(line) for line in lines if "noise.snr_db" in line)

    def mean_ber(text):
        return float(re.search(r"^  ber .* (\S+)$", text, re.MULTILINE)[1])

    assert mean_ber(cli("info", scenario, *options).out) < mean_ber("\n".join(lines)) / 2
    assert "is not one" in cli("info", tmp_path / "faint.h5", *options).err


@pytest.fixture
def drifting():
    """A still arrival, and a weak one at 6 ms with a shift of 1.5 Hz. Each block has its phase."""
    time_s, cir = 0.1 * np.arange(32), np.zeros((32, 100), complex)
    cir[:, 10], cir[:, 60] = 1, 0.2 * np.exp(2j * np.pi * 1.5 * time_s)
    cir *= np.exp(2j * np.pi * np.random.default_rng(0).random((32, 1)))
    columns = {"ber": 0.1, "block": np.arange(32), "time_s": time_s, "sample_rate_hz": 10_000}
    data = Dataset(
        cir, n_pilots=100, equaliser_taps=30, provenance=Provenance("measured"), **columns
    )
    return data[::-1]


def test_measured_data_get_no_shares(drifting):
    text = summarise(drifting)
    assert "are unknown" in text
    assert "4% of a typical CIR's energy" in text
    assert "correlation of 0.98" in text
    assert "unknown" not in summarise(drifting.replace(ber=0.001)).split("\n", 1)[1]


def scattering_axes(data):
    over_time, scattering = Figure().subplots(2)
    draw_change(over_time, scattering, data, row=0)
    return scattering


def test_the_scattering_function_puts_an_arrival_at_its_delay_and_shift(drifting):
    axes = scattering_axes(drifting)
    power_db, (_, _, lowest_hz, highest_hz) = (
        axes.images[0].get_array(),
        axes.images[0].get_extent(),
    )
    assert (lowest_hz, highest_hz) == pytest.approx((-5, 5))
    shifts_hz = np.linspace(lowest_hz, highest_hz, len(power_db))[power_db[:, [10, 60]].argmax(0)]
    assert shifts_hz == pytest.approx([0, 1.5], abs=0.15)
    assert power_db[:, 60].max() == pytest.approx(-14, abs=0.3)
    assert axes.get_ylabel() == "Doppler shift (Hz)"
    assert "cycles a block" in scattering_axes(drifting.replace(time_s=None)).get_ylabel()
    assert not scattering_axes(drifting[np.r_[:9, 12:20]]).images


def test_a_drift_in_delay_does_not_pass_for_fast_change(drifting):
    slide = np.exp(-2j * np.pi * np.outer(0.7 * (drifting.block - 15.5), np.fft.fftfreq(100)))
    sliding = drifting.replace(cir=np.fft.ifft(np.fft.fft(drifting.cir) * slide))
    still_db, sliding_db = (scattering_axes(d).images[0].get_array() for d in (drifting, sliding))
    is_clear = still_db > -20
    assert abs(sliding_db - still_db)[is_clear].max() < 1
    assert np.mean(sliding_db > -20) < 1.5 * is_clear.mean()


def test_a_code_s_labels_are_summarised(drifting):
    text = summarise(drifting.replace(decoded_ber=0.002, block_failed=1))
    assert "decoded_ber" in text
    assert "block_failed" in text
