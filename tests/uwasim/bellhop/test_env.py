import contextlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from uwadata.errors import UserError
from uwasim import Bathymetry, load_recipe
from uwasim.propagation.bellhop.arrivals import read_arrivals
from uwasim.propagation.bellhop.env import read_env, write_env
from uwasim.propagation.boundaries import Bottom, HalfSpace
from uwasim.propagation.environment import Profile
from uwasim.propagation.search import find_eigenrays

FILES = Path(__file__).with_name("files")
THERMOCLINE = FILES / "27_thermocline.env"

AS_TYPED = """\
'Summer / shelf, it''s 100 m'   ! TITLE
1.3D4                 ! FREQ (Hz)
1                     ! NMEDIA
"CVWF"
12.0 35.0 8.0 50.0    ! T, S, pH, depth

51, 0.0, 100.0
  0.0  1520 /
 20.0, 1520.3, 2*0.0 /  the density is put right below
 45.0  1495,, 1.0 /
100.0  1490 /
'A_' 0.0
100.0 1650 0 1.9 0.8 /
1
30.0 /
3
20.0
60.0 80.0
11
0.0 5.0 /     ! km
'RB  R'
0
-30 30 /
0 101 5.1
"""


def facts(environment):
    profile = environment.profile
    return {**vars(environment), "profile": (profile.depth_m.tolist(), profile.speed_m_s.tolist())}


@pytest.fixture
def edited(tmp_path):
    def edit(*swaps, original=THERMOCLINE):
        text = original.read_text()
        for old, new in zip(swaps[::2], swaps[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "edited.env").write_text(text)
        return tmp_path / "edited.env"

    return edit


def test_units_become_si():
    assert facts(read_env(THERMOCLINE)) == {
        "water_depth_m": 100,
        "range_m": 3000,
        "frequency_hz": 13000,
        "source_depth_m": 30,
        "receiver_depth_m": 60,
        "profile": ([0, 20, 45, 100], [1520, 1520.3, 1495, 1490]),
        "bottom": Bottom(1650, 1900, 0.8),
        "water_density_kg_m3": 1000,
        "bathymetry": None,
        "surface": "vacuum",
    }


def test_file_as_people_type_it(tmp_path):
    path = tmp_path / "typed.env"
    path.write_text(AS_TYPED, newline="\r\n")
    assert facts(read_env(path, receiver_depth_m=60, range_m=3000)) == facts(read_env(THERMOCLINE))
    with pytest.raises(UserError, match=r"receiver depths are 20, 60, 80 m\. Set receiver_depth_m"):
        read_env(path)


def test_round_trip(tmp_path):
    original = replace(read_env(THERMOCLINE), water_density_kg_m3=1024, range_m=312.5)
    write_env(original, tmp_path / "out.env")
    assert facts(read_env(tmp_path / "out.env")) == facts(original)


def test_written_profile_spans_the_water(tmp_path):
    original = replace(read_env(THERMOCLINE), profile=Profile([10, 190], [1510, 1490]))
    write_env(original, tmp_path / "out.env")
    assert facts(read_env(tmp_path / "out.env"))["profile"] == ([0, 10, 100], [1510, 1510, 1500])


@pytest.mark.parametrize(
    ("unit", "loss"), [*zip("NFMWQL", (1, 0.4, 9, 0.7, 30, 0.01), strict=True)]
)
def test_attenuation_units_mean_what_they_do_to_pelagic(edited, tmp_path, unit, loss):
    pelagic = pytest.importorskip("pelagic")
    path = edited(
        "CVWT", f"CV{unit}", "1.9 0.8", f"1.9 {loss}", original=FILES / "01_isovelocity.env"
    )
    pelagic.bellhop.load(path).run().write_native(tmp_path / "out")
    theirs = read_arrivals(next(tmp_path.rglob("*.arr")))[:20]
    ours = find_eigenrays(read_env(path))[:20]
    assert ours.level_db == pytest.approx(theirs.level_db, abs=0.01)


def test_a_spline_through_still_water_is_straight(edited):
    assert read_env(
        edited("CVWT", "SVWT", original=FILES / "01_isovelocity.env")
    ).profile.is_constant


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("CVWT", "QVWT", "'Q', a range-dependent profile"),
        ("CVWT", "CFWT", "top option is 'F', reflection coefficients from a file"),
        ("CVWT", "CVZT", "letter 3 of the top option is 'Z'"),
        ("CVWT", "CVWB", "fish"),
        ("CVWT", "CVWT~", "altimetry"),
        ("'A' 0.0", "'A*' 0.0", r"no file .*edited\.bty"),
        ("'A' 0.0", "'P' 0.0", r"precalculated.*\.arr file"),
        ("1650.0 0.0", "1650.0 1600.0", "bottom's shear speed is 1600"),
        ("1495.0 0.0 1.0 0.0", "1495.0 0.0 1.0 0.2", "attenuation in the water"),
        ("'AG'", "'AG*'", "source beam pattern"),
        ("'AG'", "'AG X'", "line source"),
        ("2.0 101.0", "2.0 90.0", "ZBOX"),
        ("13000.0\n1", "13000.0\n2", "number of media"),
        ("60.0 /", "160.0 /", "receiver is at a depth of 160 m"),
        ("0.0 1520.0", "5.0 1520.0", "runs from 5 to 100 m"),
        ("1495.0", "l495.0", "Line 8: .*'l495.0'"),
        ("2.0 101.0 3.03", "", "ends before the step"),
    ],
)
def test_refusals_name_their_cause(edited, old, new, message):
    with pytest.raises(UserError, match=f"edited.env.*{message}"):
        read_env(edited(old, new))


ICE, CHALK = HalfSpace(3500, 900, 0.4, 1800, 1), Bottom(2400, 2200, 0.2, 1000, 1)
POINTS = [0, 20, 45, 100], [1520, 1520.3, 1495, 1490]


@pytest.mark.parametrize(
    "changes",
    [
        {"surface": ICE, "bottom": CHALK, "profile": Profile(*POINTS, "spline")},
        {"surface": "rigid", "bottom": "vacuum", "profile": Profile(*POINTS, "pchip")},
        {"bottom": "rigid", "profile": Profile(*POINTS, "n2-linear")},
        {"bathymetry": Bathymetry([0, 500], [70, 90]), "profile": Profile(*POINTS, "spline")},
    ],
)
def test_boundaries_and_curves_survive_a_file_and_a_scenario(changes, tmp_path):
    original = replace(read_env(THERMOCLINE), **changes)
    write_env(original, tmp_path / "out.env")
    scenario = load_recipe(tmp_path / "out.env").nominal()
    for read in (read_env(tmp_path / "out.env"), scenario.environment()):
        assert facts(replace(read, bathymetry=original.bathymetry)) == facts(original)
        assert read.profile.curve.interpolation == original.profile.curve.interpolation
    assert (scenario.sea.wind_m_s == 0) == isinstance(original.bottom, str)


def test_a_spline_that_the_seabed_cuts_keeps_its_shape(tmp_path):
    original = replace(read_env(THERMOCLINE), water_depth_m=80, profile=Profile(*POINTS, "spline"))
    write_env(original, tmp_path / "out.env")
    depth_m = np.linspace(0, 80)
    speeds = read_env(tmp_path / "out.env").profile.speed_at(depth_m)
    assert speeds == pytest.approx(original.profile.speed_at(depth_m), abs=0.01)


@pytest.mark.parametrize("phi", [-0.5, 1.5, 3, 5, 8, 10])
def test_grain_sizes_mean_what_they_do_to_pelagic(edited, tmp_path, phi):
    pelagic = pytest.importorskip("pelagic")
    seabed = "1650.0 0.0 1.9 0.8"
    swaps = ("CVWT", "CVW", "'A' 0.0", "'G' 0.0", seabed, f"{phi} !")
    path = edited(*swaps, original=FILES / "01_isovelocity.env")
    pelagic.bellhop.load(path).run().write_native(tmp_path / "out")
    theirs = read_arrivals(next(tmp_path.rglob("*.arr")))[:8]
    assert find_eigenrays(read_env(path))[:8].level_db == pytest.approx(theirs.level_db, abs=0.05)


def test_free_space_has_one_ray_wherever_its_top_is(tmp_path):
    text = "'Free'\n50\n1\n'NAW'\n-900 1480 /\n0 0 900\n-900 /\n900 /\n'A' 0\n/\n"
    run = "1\n100 /\n1\n400 /\n1\n0.4 /\n'C'\n0\n-80 80 /\n0 901 1\n"
    (path := tmp_path / "free.env").write_text(text + run)
    rays = find_eigenrays(read_env(path))
    assert (rays.delay_s, rays.amplitude) == (pytest.approx([500 / 1480]), pytest.approx([0.002]))
    path.write_text(text.replace("-900 /", "-900 1500 /") + run)
    with pytest.raises(UserError, match="runs from -900"):
        read_env(path)


def test_public_files(shared):
    n_read = 0
    for path in (shared / "bellhop" / "public").rglob("*.env"):
        with contextlib.suppress(UserError):
            read_env(path, source_depth_m=5, receiver_depth_m=7, range_m=1000)
            n_read += 1
    assert n_read >= 75
