from dataclasses import replace
from pathlib import Path

import pytest

from uwadata.errors import UserError
from uwasim.propagation.bellhop.arrivals import read_arrivals
from uwasim.propagation.bellhop.env import read_env, write_env
from uwasim.propagation.environment import Bottom, Profile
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
        ("CVWT", "SVWT", "'S', cubic spline"),
        ("CVWT", "NVWT", "'N', N2-linear"),
        ("CVWT", "QVWT", "'Q', a range-dependent profile"),
        ("CVWT", "CRWT", "'R', a rigid boundary as the surface"),
        ("CVWT", "CVZT", "letter 3 of the top option is 'Z'"),
        ("CVWT", "CVWB", "fish"),
        ("CVWT", "CVWT~", "altimetry"),
        ("'A' 0.0", "'A*' 0.0", r"no file .*edited\.bty"),
        ("'A' 0.0", "'V' 0.0", "a vacuum as the seabed"),
        ("1650.0 0.0", "1650.0 400.0", "Line 11: a shear speed"),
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
