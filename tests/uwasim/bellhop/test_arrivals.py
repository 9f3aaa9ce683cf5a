from pathlib import Path

import numpy as np
import pytest

from uwadata.errors import UserError
from uwasim.propagation.bellhop.arrivals import read_arrivals
from uwasim.propagation.bellhop.env import read_env
from uwasim.propagation.search import find_eigenrays

FILES = Path(__file__).with_name("files")
HEADERS = {
    "today's": "'2D'\n1000\n1 5\n2 10 20\n2 100 200\n",
    "older": "1000 1 2 2\n5\n10 20\n100 200\n",
}
GRID = """2
1
0.01 0 0.07 0 3 3 0 0
0
1
0.02 180 0.08 -1e-6 -14 14 1 0
2
0.003 90 0.15 0 20 -20 0 1
0.004 0 0.14 0 4 4 0 0
"""


@pytest.mark.parametrize(("name", "max_deg"), [("01_isovelocity", 80), ("27_thermocline", 30)])
def test_beams_merge_into_the_eigenrays_of_their_environment(name, max_deg):
    """Fortran Bellhop wrote these with Thorp's absorption, which the amplitudes must not hold."""
    theirs = read_arrivals(FILES / f"{name}.arr")
    ours = find_eigenrays(read_env(FILES / f"{name}.env"), max_launch_deg=max_deg)
    assert len(theirs) - len(ours) in (0, 1)  # the last may lie on the threshold of reflection
    theirs = theirs[: len(ours)]
    assert theirs.delay_s == pytest.approx(ours.delay_s, abs=3e-5)
    assert theirs.bottom_bounces.tolist() == ours.bottom_bounces.tolist()
    assert theirs.arrival_angle_deg == pytest.approx(ours.arrival_angle_deg, abs=0.3)
    error = np.linalg.norm(theirs.amplitude - ours.amplitude) / np.linalg.norm(ours.amplitude)
    assert error < 0.03


@pytest.mark.parametrize("header", HEADERS.values(), ids=HEADERS)
def test_choosing_among_receivers(tmp_path, header):
    path = tmp_path / "grid.arr"
    path.write_text(header + GRID)
    assert read_arrivals(path, receiver_depth_m=20, range_m=100).amplitude == pytest.approx([-0.02])
    far = read_arrivals(path, receiver_depth_m=20, range_m=200)
    assert far.amplitude == pytest.approx([0.004, 0.003j])
    assert len(read_arrivals(path, receiver_depth_m=10, range_m=200)) == 0
    with pytest.raises(UserError, match=r"receiver depths are 10, 20 m\. Set receiver_depth_m"):
        read_arrivals(path)
    with pytest.raises(UserError, match=r"ranges are 100, 200 m\. Set range_m"):
        read_arrivals(path, receiver_depth_m=10, range_m=150)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: text.rindex("\n", 0, -1)], "cut short"),
        (lambda text: text + text.splitlines()[-1], "more rows"),
        (lambda text: text.replace("2D", "3D"), "3-D"),
        (lambda text: text.replace("0.239535242", "NaN"), "impossible"),
        (lambda text: text.replace("0.239535242", "*****"), "not a number"),
        (lambda text: "\4\0\0\0'2D'\4\0\0\0", "binary"),
    ],
)
def test_damaged_files(tmp_path, spoil, message):
    (tmp_path / "bad.arr").write_text(spoil((FILES / "01_isovelocity.arr").read_text()))
    with pytest.raises(UserError, match=f"bad.arr.*{message}"):
        read_arrivals(tmp_path / "bad.arr")


@pytest.mark.parametrize("beams", ["G", "B"], ids=["hat", "Gaussian"])
def test_grid_over_a_slope_from_pelagic(tmp_path, beams):
    """The slope leaves the direct ray alone, and steepens a bounce by twice its angle."""
    pelagic = pytest.importorskip("pelagic")
    (tmp_path / "slope.bty").write_text("'L'\n2\n0 50\n1 30\n")
    (tmp_path / "slope.env").write_text(
        "'slope'\n10000\n1\n'CVW'\n0 0 50\n0 1500 /\n50 1500 /\n'A*' 0\n50 1650 0 1.9 0.8 /\n"
        f"2\n5 15 /\n2\n10 20 /\n3\n0.2 0.6 /\n'A{beams}'\n2001\n-30 30 /\n5 51 0.7\n"
    )
    pelagic.bellhop.load(tmp_path / "slope.env").run().write_native(tmp_path / "out")
    path = next(tmp_path.rglob("*.arr"))
    rays = read_arrivals(path, source_depth_m=15, receiver_depth_m=10, range_m=400)

    distance_m = np.hypot(400, 5)
    assert rays.delay_s[0] == pytest.approx(distance_m / 1500, abs=2e-6)
    assert rays.amplitude[0] == pytest.approx(1 / distance_m, rel=0.02)
    bounced = rays[(rays.bottom_bounces == 1) & (rays.surface_bounces == 0)]
    steepening_deg = -bounced.arrival_angle_deg - bounced.launch_angle_deg
    assert steepening_deg == pytest.approx([2 * np.degrees(np.arctan(0.02))], abs=0.01)
