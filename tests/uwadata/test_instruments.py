"""One made-up cast, written as each make of instrument would write it."""

import numpy as np
import pytest

from uwadata.errors import UserError
from uwadata.formats.casts import read_cast

# Depth, pressure, temperature, conductivity, salinity and speed, at 45 degrees of latitude.
ROWS = [
    dict(zip("zptksc", row, strict=True))
    for row in [
        (2, 2.012, 15, 42.91, 35, 1506.7),
        (10, 10.06, 12, 40.0, 35, 1497.0),
        (30, 30.20, 10, 38.1, 35, 1490.3),
    ]
]
SEA_BIRD = """* Sea-Bird SBE 9 Data File:
# name 0 = timeS: Time, Elapsed [seconds]
# name 1 = ptempC: Pressure Temperature [deg C]
# name 2 = prDM: Pressure, Digiquartz [db]
# name 3 = t090C: Temperature [ITS-90, deg C]
# name 4 = c0S/m: Conductivity [mS/cm]
# name 5 = sigma-é00: Density [sigma-theta, kg/m^3]
# name 6 = flag: flag
# bad_flag = -9.990e-29
*END*
"""
WOCE = """CTD,20200101ABC
#CTDPRS, CTDTMP and CTDSAL were calibrated ashore
NUMBER_HEADERS = 3
LATITUDE = -45.1
DEPTH = 4000
CTDPRS,CTDPRS_FLAG_W,CTDTMP,CTDTMP_FLAG_W,CTDSAL,CTDSAL_FLAG_W
DBAR,,ITS-90,,PSS-78,
"""
MINI = "Now: 01/01/2020 10:00:00\n{}: S/N 1\nTare: 10.1\nPressure units: {}\n"
# A header, a row, and what follows the rows.
FILES = {
    "cnv": (
        SEA_BIRD,
        "1 25 {p} {t} {k} 26 0",
        "1 25 35 9 -9.990e-29 26 0\n1 25 36 9 38 26 -9.990e-29",
    ),
    "cnv with full cells": (
        SEA_BIRD,
        "      1.000     25.000{p:11.3f}{t:11.8f}{k:11.8f}     26.000  0.000e+00",
        "",
    ),
    "old edf": (
        "// This is a MK21 EXPORT DATA FILE  (EDF)\nDepth Coeff. 1 : 0.0\n//\n"
        "Depth (m) - Temperature (°C) - Sound Velocity (m/s)\n",
        "{z}\t{t}\t{c}",
        "",
    ),
    "new edf": (
        "// MK21 EXPORT DATA FILE  (EDF)\n// Data Fields\nField1 : Time (sec)\nField2 : Frame\n"
        "Field3 : Depth (m)\nField4 : Temperature (°C)\nField5 : Sound Velocity (m/s)\n// Data\n",
        "0.{t}\t9F6E\t{z}\t{t}\t{c}",
        "",
    ),
    "000": (
        "Tare Setting :\t10.0\nDate / Time\tCalc. SOS; M/SEC\tSOUND VELOCITY;M/SEC\tPRESSURE;M\t\n",
        "01/01/2020 10:00:00\t1400\t{c}\t{z}\t",
        "01/01/2020 10:09:00\t1400\t0.000\t0.1\t",
    ),
    "000 with no tare": (
        "Tare Setting :\t0.000\nDate / Time\tSOUND VELOCITY;DBAR\tPRESSURE;C\tTEMPERATURE;\t\n",
        "01/01/2020 10:00:00\t{c}\t{absolute}\t{t}\t",
        "01/01/2020 10:09:00\t0.000\t9.7\t20\t",
    ),
    "vp2 and vpd": (
        "[HEADER]\nLatitude=999\n[DATA]\nDate/Time\tDepth\tSound Velocity\tDensity\t\n"
        "\tm\tMs-1\tkg/m³\n",
        "2020/01/01 10:00:00\t{z}\t{c}\t",
        "",
    ),
    "miniSVP": (MINI.format("MiniSVP", "m"), "{z}\t{t}\t{c}", "00.1\t20\t0000.000"),
    "miniCTD": (MINI.format("MiniCTD", "dBar"), "{p}\t{t}\t{k}", "00.1\t20\t00.002"),
    "rapidSV": (MINI.format("RapidSV", "dBar"), "{p}\t{c}", ""),
    "aml": (
        "[SensorMetaData]\nColumns=Port,Model\n[MeasurementMetadata]\n"
        "Columns=Date,Time,TempCT,CalcSV,SV,Pressure\nUnits=y,h,C,m/s,m/s,dbar\n\n"
        "[MeasurementData]\n",
        "2020-01-01,10:00:00,{t},{c},0.000,{p}",
        "2020-01-01,10:0",
    ),
    "aml csv": (
        "[cast header]\ndate=01/01/20\n[data]\nDate,Time,SV (m/s),Depth (m),Battery (V),\n",
        "2020-01-01,10:00:00,{c},{z},007.30,",
        "",
    ),
    "castaway": (
        "% Device,CC1\n% Start latitude,45\n% \nDepth (Meter),Sound velocity (Meters per Second)\n",
        "{z},{c}",
        "0.1,0",
    ),
    "asvp": ("( SoundVelocity  1.0 0 202001011000 45.0 -6.5 -1 0 0 SV P 0003 )\n", "{z} {c}", ""),
    "woce": (
        WOCE,
        "{p},2,{t},2,{s},2",
        "40,2,9,2,20,4\n41,2,-999.0,5,35,2\n42,2,9,3,35,2\nEND_DATA",
    ),
}


@pytest.fixture
def cast_of(tmp_path):
    def read(text, **kwargs):
        (tmp_path / "cast").write_text(text, encoding="cp1252", newline="\r\n")
        return read_cast(tmp_path / "cast", **kwargs)

    return read


def written(make):
    header, row, footer = FILES[make]
    rows = [row.format(**values, absolute=values["p"] + 9.7) for values in ROWS]
    return header + "\n".join([*rows, footer])


@pytest.mark.parametrize("make", FILES)
def test_each_make(cast_of, make):
    cast = cast_of(written(make))
    assert cast.depth_m == pytest.approx([2, 10, 30], rel=2e-3)
    if cast.speed_m_s is None:
        assert cast.temperature_c.tolist() == [15, 12, 10]
        assert cast.salinity_ppt == pytest.approx(35, abs=0.1)
    else:
        assert cast.speed_m_s.tolist() == [1506.7, 1497.0, 1490.3]


@pytest.mark.parametrize("make", ["woce", "aml csv", "castaway"])
def test_a_csv_that_a_spreadsheet_saved_again(cast_of, make):
    cast = cast_of(written(make).replace(",", ";").replace(".", ","))
    assert cast.depth_m == pytest.approx([2, 10, 30], rel=2e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WOCE + "2,2,15,2,35,2\n10,2,12,2,3", "lacks the line 'END_DATA'"),
        (SEA_BIRD, "0 of its 0 rows"),
        (SEA_BIRD + "1 25 2 15 42 26 -9.990e-29", "every scan as bad"),
        (written("miniSVP") + "\n" + written("miniSVP"), "several casts"),
        (MINI.format("RapidSV", "dBar") + "0.1\t0\n0.2\t0", "sound speed of 0"),
        (
            "[cast header]\n[data]\n2020-01-01,10:00,1500,0.1,7.3\n2020-01-01,10:01,1490,9,7.2",
            "profile_columns.pressure=4 --set water.profile_columns.sound_speed=3",
        ),
    ],
)
def test_what_cannot_be_read_gets_its_cause(cast_of, text, message):
    with pytest.raises(UserError, match=message):
        cast_of(text)


def cnv(**columns):
    names = {
        "z": "depSM: Depth [salt water, m]",
        "p": "prDM: Pressure [db]",
        "t": "t090C: Temperature [deg C]",
        "t2": "t190C: Temperature, 2 [deg C]",
        "s": "sal00: Salinity, Practical [PSU]",
        "c": "svCM: Sound Velocity [Chen-Millero, m/s]",
        "pumps": "pumps: Pump Status",
    }
    header = [f"# name {k} = {names[key]}" for k, key in enumerate(columns)]
    rows = np.column_stack(np.broadcast_arrays(*columns.values()))
    return "\n".join([*header, "*END*", *(" ".join(map(str, row)) for row in rows)])


def test_a_lake_is_deeper_than_sea_birds_salt_water_depth(cast_of):
    cast = cast_of(cnv(z=[0, 99.2], p=[0, 100], t=4, s=0.1))
    assert cast.depth_m[-1] == pytest.approx(101.95, abs=0.1)
    assert cast.typical == {"temperature_c": 4, "salinity_ppt": 0.1}


def test_a_failed_sensor_gives_way_to_the_second(cast_of):
    cast = cast_of(cnv(z=[2, 9, 20], t=[15, -98, 99], t2=[15, 14, 13], s=35))
    assert cast.temperature_c.tolist() == [15, 14, 13]


def test_rows_before_the_pump_starts_are_dropped(cast_of):
    assert cast_of(cnv(z=[2, 9, 20], c=1500, pumps=[0, 1, 1])).depth_m.tolist() == [9, 20]


@pytest.mark.parametrize("as_table", [False, True])
def test_only_the_way_down_is_kept_of_a_raw_cast(cast_of, as_table):
    """On deck, a soak at 10 m, back to 2 m, down to 50 m in a swell, and up again."""
    time_s = np.arange(0, 200, 0.25)
    depth_m = np.interp(time_s, [10, 20, 40, 50, 150, 190], [0.1, 10, 10, 2, 50, 0.1])
    is_down = (time_s >= 50) & (time_s <= 150)
    depth_m += is_down * np.sin((time_s - 50) * np.pi / 2.5) * 0.8
    speed_m_s = 1510 - depth_m / 2 + 3 * ~is_down
    salinity = np.where(depth_m > 0.1, 35, 0.007)
    speed_m_s[400], depth_m[450], salinity[500:520], speed_m_s[500:520] = 1600, 55, 0.01, 1450
    text = cnv(z=depth_m, s=salinity, c=speed_m_s)
    cast = cast_of("depth sal speed" + text.partition("*END*")[2] if as_table else text)
    assert cast.depth_m[[0, -1]] == pytest.approx([2, 50], abs=0.1)
    assert (np.diff(cast.depth_m) > 0).all()
    assert cast.speed_m_s == pytest.approx(1510 - cast.depth_m / 2)
    assert cast.typical == {"salinity_ppt": 35}


def test_a_log_that_starts_near_the_bottom_gives_its_way_up(cast_of):
    assert cast_of(cnv(z=[28, 30, 20, 10, 2], c=1500)).depth_m.tolist() == [2, 10, 20, 30]


def test_a_half_wet_cell_is_dropped_and_a_fresh_layer_is_not(cast_of):
    assert cast_of(cnv(z=[0.4, 1, 2, 3], t=9, s=[12, 33, 34, 34])).depth_m.tolist() == [1, 2, 3]
    fjord = cast_of(cnv(z=np.arange(1, 20), t=9, s=[0.2] * 6 + [33] * 13))
    assert len(fjord.depth_m) == 19


def test_a_duct_between_sparse_readings_is_no_spike(cast_of):
    depth_m = [*range(10), 500, 1000, 3000]
    cast = cast_of(cnv(z=depth_m, c=[1520] * 10 + [1500, 1480, 1510]))
    assert cast.depth_m.tolist() == depth_m


def test_a_sparse_cast_keeps_its_surface(cast_of):
    assert cast_of(cnv(z=[0, 100, 200], c=[1540, 1500, 1490])).depth_m.tolist() == [0, 100, 200]


def test_a_failed_thermometer_costs_no_measured_speed(cast_of):
    cast = cast_of(cnv(z=[2, 10, 30], t=[15, -242.2, 10], c=[1506.7, 1497.0, 1490.3]))
    assert cast.depth_m.tolist() == [2, 10, 30]
    assert cast.typical["salinity_ppt"] == pytest.approx(35, abs=0.3)
