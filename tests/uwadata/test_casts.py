import re

import numpy as np
import pytest

from uwadata.errors import UserError
from uwadata.formats.casts import read_cast


@pytest.fixture
def cast_of(tmp_path):
    def read(text, *args, **kwargs):
        (tmp_path / "cast.txt").write_text(text, encoding="utf-8")
        return read_cast(tmp_path / "cast.txt", *args, **kwargs)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "0 1510.5\n10 1500\n30 1490\n",
        "A,0,1510.5\nA,10,1500\nA,30,1490\n",
        "1510.5 0\n1500 10\n1490 30\n",
        "station,depth,speed\nA,0,1510.5\n#2,10,1500\n# A,20,1400\nA,30,1490\n",
        'depth,temp,sal,sound_speed\n0,9,35,"1,510.5"\n10,9,35,"1,500.0"\n30,9,35,"1,490.0"\n',
        "Bot. Depth [m],DEPH [m],speed\n80,0,1510.5\n80,10,1500\n80,30,1490\n",
        "depth (cm),speed\n0,1510.5\n1000,1500\n3000,1490\n",
        "DepthCm,SoundSpeed,ship speed\n0,1510.5,2\n1000,1500,2\n3000,1490,2\n",
        "depth_m,sound_speed_m_s\n0,1510.5\n10,1500\n30,1490\n",
        "Station 4\n\nSV (m/s);Temp;DEPTH (m)\n1510,5;18;0\n1500;14;10\n1490;10;30\n",
        "scan,prDM,depSM,svCM,flag\n1,0,0,1510.5,0\n2,10.1,10,1500,0\n3,30.2,30,1490,0\n",
        "z,c\n0,1510.5\n-10,1500\n-30,1490\n",
        "z,c\n30,1490\n10,1500\n0,1510.5\n",
        "z,c\n0,1510.5\n30,1490\n10,1500\n",
        "z,c\n-0.4,340\n0,1510.5\n10,1500\n20,\n30,1490\n",
        "z,c\n0,1510.5\n10,1500\n30,1490\n21,1497\n9,1503\n1,1512\n",
    ],
)
def test_one_profile_in_many_forms(cast_of, text):
    cast = cast_of(text)
    assert cast.depth_m.tolist() == [0, 10, 30]
    assert cast.speed_m_s.tolist() == [1510.5, 1500, 1490]


@pytest.mark.parametrize(
    "text",
    [
        "Salinity (PSU),Temperature (°C),Depth (m),sigma-t\n34,18,0,25\n35,14,10,26\n",
        "DEPTH,TEMP,TEMP_QC,PSAL,PSAL_QC\n0,18,1,34,1\n10,14,1,35,1\n",
        "time,depth,temperature,salinity\nUTC,m,degree_C,1e-3\nnoon,0,18,34\nnoon,10,14,35\n",
        "depSM t090C sal00\n0 18 34\n10 14 35\n",
    ],
)
def test_temperature_and_salinity(cast_of, text):
    cast = cast_of(text)
    assert cast.speed_m_s is None
    found = [cast.depth_m, cast.temperature_c, cast.salinity_ppt]
    assert np.array_equal(found, [[0, 10], [18, 14], [34, 35]])


def test_pressure_becomes_depth(cast_of):
    """UNESCO's check (second hand): 9712.65 m at 10,000 dbar, 30 degrees, 0 C and salinity 35."""
    rows = "".join(f"{p},0,35\n" for p in range(0, 10_001, 500))
    cast = cast_of(f"# Latitude: 30\npressure (dbar),temp,sal\n{rows}")
    assert cast.depth_m[-1] == pytest.approx(9712.65, abs=1)


@pytest.mark.parametrize(
    ("names", "row", "salinity_ppt", "density"),
    [
        ("temp,sal", "4,0", None, 1000.2),
        ("temp,sal", "4,35", 0, 1028.0),
        ("temp,cond (uS/cm)", "4,50", None, 1000.2),
        ("temp,speed", "4,1422.4", None, 1000.2),
        ("speed", "1447", 0, 1000.0),
        ("speed", "1490", None, 1027.2),
    ],
)
def test_pressure_converts_by_the_waters_own_density(cast_of, names, row, salinity_ppt, density):
    cast = cast_of(f"pressure,{names}\n0,{row}\n100,{row}\n", salinity_ppt=salinity_ppt)
    assert cast.depth_m[-1] == pytest.approx(1e6 / (density * 9.806), rel=1e-3)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Conductivity (mS/cm)", 42.914),
        ("c0S/m", 4.2914),
        ("c0mS/cm", 42.914),
        ("C [S/m]", 4.2914),
        ("cond_mS_m", 4291.4),
        ("Cond (\N{MICRO SIGN}S/cm)", 42914),
        ("Cond (\N{REPLACEMENT CHARACTER}S/cm)", 42914),
        ("Conductivity (MicroSiemens per Centimeter)", 42914),
    ],
)
def test_conductivity_becomes_salinity(cast_of, name, value):
    """The practical scale is defined by 35 at 42.914 mS/cm and 15 C."""
    cast = cast_of(f"depth,temp,{name}\n0,15,{value}\n1,15,{value}\n")
    assert cast.salinity_ppt == pytest.approx(35, abs=0.01)


def test_other_units_are_converted(cast_of):
    cast = cast_of("depth (ft),Temp (°F),speed (ft/s)\n0,50,5000\n100,50,4900\n")
    assert cast.depth_m == pytest.approx([0, 30.48])
    assert cast.speed_m_s == pytest.approx([1524, 1493.52])
    assert cast.typical == {"temperature_c": pytest.approx(10)}
    absolute = cast_of("Absolute pressure (kPa),speed\n111.325,1500\n301.325,1490\n")
    assert absolute.depth_m == pytest.approx([0.993, 19.86], rel=1e-3)


@pytest.mark.parametrize("header", ["Depth ('),speed", "# In feet\ndepth,speed", "Depths in ft"])
def test_a_depth_that_may_be_in_another_unit_is_asked_about(cast_of, header):
    text = f"{header}\n0,1510\n100,1490\n"
    with pytest.raises(UserError, match=r"profile_columns\.depth_m=1.*_ft") as asked:
        cast_of(text)
    answer = re.findall(r"profile_columns\.(\w+)=(\d)", str(asked.value))
    columns = {key.replace("_m", "_ft"): int(number) for key, number in answer}
    assert cast_of(text, columns).depth_m == pytest.approx([0, 30.48])


def test_temperature_alone_takes_the_stated_salinity(cast_of):
    cast = cast_of("depth,temp\n0,18\n10,14\n", salinity_ppt=7)
    assert cast.salinity_ppt.tolist() == [7, 7]
    with pytest.raises(UserError, match="from 0 to 45"):
        cast_of("depth,temp\n0,18\n10,14\n", salinity_ppt=350)


def test_a_long_table_may_have_a_few_bad_readings(cast_of):
    def table(n_bad):
        return "z,c\n" + "".join(f"{z},{-999 if z < n_bad else 1500}\n" for z in range(100))

    assert cast_of(table(5)).depth_m.tolist() == [*range(5, 100)]
    with pytest.raises(UserError, match="sound speed of -999"):
        cast_of(table(6))


def test_a_short_table_that_wavers_is_not_cleaned_as_a_raw_record(cast_of):
    depth_m = [0, 1, 2, 3, 4, 5, 4.5, 4.2, 4.1, 6, 7, 8, 9, 10]
    cast = cast_of("".join(f"{z} {1500 - z}\n" for z in depth_m))
    assert cast.depth_m.tolist() == sorted(depth_m)


def test_a_velocimeters_zeros_are_not_fresh_water(cast_of):
    assert cast_of("depth,speed,temp,sal\n0,1500,0,0\n9,1490,0,0\n").typical == {}


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("0 18 1510\n30 9 1490\n", {"depth": 1, "sound_speed": 3}),
        ("noon,1510,0\nnoon,1490,3000\n", {"depth_cm": 3, "sound_speed_m_s": 2}),
        ("Tiefe (cm),Schall\n0,1510\n3000,1490\n", {"depth": 1, "sound_speed": "schall"}),
        ("z,speed up,speed down\n0,1511,1510\n30,1491,1490\n", {"sound_speed": "speed down"}),
        ("depth,cable,speed\n5,0,1510\n9,30,1490\n", {"depth": 2}),
    ],
)
def test_the_user_names_the_columns(cast_of, text, columns):
    cast = cast_of(text, columns)
    assert (cast.depth_m.tolist(), cast.speed_m_s.tolist()) == ([0, 30], [1510, 1490])


@pytest.mark.parametrize(
    "layout", ["{}", "$PROBE,7,2020\n; 1 2 3 4 5 6\n{}END 12\n", "scan zz tt cc\n{}"]
)
def test_the_question_holds_an_answer_that_works(cast_of, layout):
    text = layout.format("".join(f"{k + 1} {2 * k} {18 - k} {1510 - k}\n" for k in range(12)))
    with pytest.raises(UserError, match=r"\[4: (cc )?1499 to 1510\]") as asked:
        cast_of(text)
    answer = re.findall(r"--set water\.profile_columns\.(\w+)=(\d)", str(asked.value))
    cast = cast_of(text, {key: int(number) for key, number in answer})
    assert np.array_equal(cast.speed_m_s, 1510 - cast.depth_m / 2)
    assert len(cast.depth_m) == 12


def test_naming_the_columns_does_not_join_two_runs_of_rows(cast_of):
    run = "".join(f"{k} 9 {1510 - k}\n" for k in range(12))
    with pytest.raises(UserError, match="line 13"):
        cast_of(f"{run}NEXT CAST\n{run}", {"depth": 1, "sound_speed": 3})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"depth": 1, "sound_speed": 4}, "sound_speed is 4, which is not one column"),
        ({"depth": 0, "sound_speed": 3}, "depth is 0"),
        ({"depth": 1, "soundspeed": 3}, "Did you mean 'sound_speed'"),
        ({"depth_league": 1, "sound_speed": 3}, "unit of"),
        ({"depth": 1, "sound_speed": 1}, "a column of its own"),
        (["depth", "sound_speed"], "by number or by name"),
        ({"depth": 1}, "sound_speed=3"),
    ],
)
def test_a_wrong_answer_gets_a_message(cast_of, columns, message):
    with pytest.raises(UserError, match=message):
        cast_of("0 18 1510\n30 9 1490\n", columns)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("depth,temp\n0,18\n10,14\n", "--set water.salinity_ppt="),
        ("a,b\n0,1500\n10,1490\n", "No column is named as the depth"),
        ("depth,speed up,speed down\n0,1500,1500\n9,1490,1490\n", "More than one column"),
        ("depth,temp,sal,speed\n0,9,35,1500m/s\n9,9,35,1490m/s\n", "'speed' holds '1500m/s'"),
        ("depth,temp,cond\n0,9,4\n9,9,4\n", "conductivity has no unit"),
        ("pressure (kPa),speed\n102,1500\n300,1490\n", "include the air's"),
        ("pressure (mmHg),speed\n760,1500\n1500,1490\n", "pressure has no unit that we know"),
        ("z (m above seabed),speed\n30,1500\n0,1490\n", "No column is named as the depth"),
        ("0 4921\n10 4900\n", "sound speed of 4921"),
        ("z,t,s\n0,18,35\n10,-999,35\n", "temperature of -999"),
        ("0 18 35\n10 14 35\n", "temperature=2 --set water.profile_columns.salinity=3"),
        ("0.1 5410 0 1500\n0.2 5400 0.7 1490\n", "does not name its columns"),
        ("1500\n1490\n", "does not name its columns"),
        ("z,t,s,c\n0,9,35,\n9,8,35,\n", "No row has all of"),
        ("z,c\n0,1510\n10,15x0\n30,1490\n", "As a table, line 3 has '15x0'"),
        ("z,c\n5,1500\n5,1501\n", "at one depth"),
        ("z,c\n0,1500\n9,1490\n0,1501\n9,1491\n", "up and down several times"),
        ("z,c\n-5,1500\n-9,1490\n1,1490\n-30,1480\n", "depth of -30"),
    ],
)
def test_doubt_gets_a_message(cast_of, text, message):
    with pytest.raises(UserError, match=message):
        cast_of(text)
