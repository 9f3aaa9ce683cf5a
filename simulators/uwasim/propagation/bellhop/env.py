"""Bellhop's environment file."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from uwadata.errors import UserError
from uwadata.output import PathLike, whole_file, whole_files
from uwasim.propagation.bathymetry import Bathymetry
from uwasim.propagation.bellhop.bty import BTY_FILE, bty_beside, bty_text, read_bty
from uwasim.propagation.bellhop.files import (
    BELLHOP_POSITIONS,
    MAX_BYTES,
    USE_ARRIVALS,
    Records,
    Signed,
    choose_one,
    record,
    text_of,
)
from uwasim.propagation.environment import DB_PER_NEPER, Bottom, Environment, Profile

ENV_FILE = Signed("a Bellhop environment", "'uwabench {}'")
_CURVES = {"N": "N2-linear", "P": "PCHIP", "S": "cubic spline"}

# For each letter of an option string: the choices that we honour, and the names of the others.
Choices = list[tuple[str, dict[str, str]]]
_BOUNDARIES = {
    "V": "a vacuum",
    "A": "a half-space",
    "R": "a rigid boundary",
    "G": "a grain size",
    "F": "reflection coefficients from a file",
    "P": "precalculated reflection coefficients",
}
_TOP: Choices = [
    ("CNPS", {"Q": "a range-dependent profile", "H": "a 3-D profile", "A": "an analytic profile"}),
    ("V", {letter: f"{name} as the surface" for letter, name in _BOUNDARIES.items()}),
    ("NFMmWQL", {}),
    (" TF", {"B": "attenuation by fish"}),
    (" _-", dict.fromkeys("~*", "altimetry from an .ati file")),
    (" ", {"I": "a single beam", "B": "a broadband run"}),
]
_BOTTOM: Choices = [
    ("A", {letter: f"{name} as the seabed" for letter, name in _BOUNDARIES.items()}),
    (" _-~*", {}),
]
_RUN: Choices = [
    ("REAaCIS", {}),
    (" GgBbCRS^", {}),
    (" O", {"*": "a source beam pattern"}),
    (" R", {"X": "a line source"}),
    (" RI", {}),
    (" 2", {"3": "a 3-D run"}),
    (" ", {"S": "beam displacement"}),
]


def read_env(
    path: PathLike,
    *,
    source_depth_m: float | None = None,
    receiver_depth_m: float | None = None,
    range_m: float | None = None,
) -> Environment:
    """Read an .env file, refusing by name any option that an `Environment` cannot express.

    The keywords replace the file's positions, and are needed where it lists several. The fan of
    beams, the step and the formula for absorption are left behind: eigenrays need none of them.
    """
    wanted = dict(zip(BELLHOP_POSITIONS, (source_depth_m, receiver_depth_m, range_m), strict=True))
    with text_of(path, MAX_BYTES) as text:
        records = Records(text)
        records.line("the title")
        (frequency_hz,) = records.numbers("the frequency", 1)
        if frequency_hz <= 0:
            raise records.error("the frequency must be above 0 Hz.")
        if records.numbers("the number of media", 1) != [1]:
            raise records.error("the number of media must be 1: one body of water, one seabed.")
        top = _options(records, "the top option", _TOP)
        if top[3] == "F":
            records.numbers("temperature, salinity, pH and depth", 4)
        profile, water = _read_water(records, top[0])
        is_sloping = _options(records, "the bottom option", _BOTTOM)[1] in "~*"
        bathymetry = _read_bathymetry(path, water[0]) if is_sloping else None
        bottom = _read_bottom(records, water, top[2], frequency_hz)
        listed = {key: records.vector(what) for key, what in BELLHOP_POSITIONS.items()}
        listed["range_m"] *= 1000
        _check_run(records, water[0] if bathymetry is None else bathymetry.depth_m.max())
        positions = {}
        for key, value in wanted.items():
            if value is None and np.ptp(listed[key]):
                raise choose_one(key, listed[key])
            positions[key] = float(listed[key][0] if value is None else value)
        return Environment(
            water_depth_m=water[0],
            frequency_hz=frequency_hz,
            profile=profile,
            bottom=bottom,
            water_density_kg_m3=1000 * water[3],
            bathymetry=bathymetry,
            **positions,
        )


def files_of(path: PathLike, environment: Environment) -> list[Path]:
    """The .env file of this environment, and its .bty file if it has one."""
    return [Path(path)] + [bty_beside(path)] * (environment.bathymetry is not None)


def _read_bathymetry(env: PathLike, profile_m: float) -> Bathymetry:
    bathymetry = read_bty(bty_beside(env))
    if (deepest_m := bathymetry.depth_m.max()) > profile_m + 1e-4:
        raise UserError(
            f"Its .bty file goes down to {deepest_m:g} m, but its profile ends at {profile_m:g} m. "
            "Extend the profile."
        )
    return bathymetry


def _options(records: Records, what: str, choices: Choices) -> str:
    letters = records.options(what)
    for place, (letter, (honoured, names)) in enumerate(zip(letters, choices, strict=False), 1):
        if letter in honoured:
            continue
        where = f"letter {place} of {what} is {letter!r}"
        if letter in names:
            raise records.error(f"{where}, {names[letter]}, which is not supported. {USE_ARRIVALS}")
        raise records.error(f"{where}. Use one of {', '.join(map(repr, honoured))}.")
    return letters


def _read_water(records: Records, interpolation: str) -> tuple[Profile, list[float]]:
    """The profile and its last row: depth, speed, shear speed, density and two attenuations."""
    *_, seabed_m = records.numbers("the mesh, roughness and water depth", 3)
    rows = [[-math.inf, 1500.0, 0.0, 1.0, 0.0, 0.0]]  # a short row repeats the row before it
    while rows[-1][0] < seabed_m - 1e-4:
        row = records.numbers(f"the profile down to {seabed_m:g} m", 1, rows[-1][1:])
        if row[4]:
            raise records.error(
                "attenuation in the water is not supported. Set it to 0: the simulator works it "
                "out from temperature and salinity."
            )
        rows.append(row)
    depth_m, speed_m_s = np.array(rows[1:])[:, :2].T
    if depth_m[0] != 0 or depth_m[-1] > seabed_m + 1e-4:
        raise UserError(
            f"Its profile runs from {depth_m[0]:g} to {depth_m[-1]:g} m. "
            f"It must run from 0 to the water depth, {seabed_m:g} m."
        )
    profile = Profile(depth_m, speed_m_s)
    is_straight = profile.is_constant or (len(depth_m) == 2 and interpolation != "N")
    if interpolation in _CURVES and not is_straight:
        raise UserError(
            f"Letter 1 of the top option is {interpolation!r}, {_CURVES[interpolation]} "
            "interpolation, which is not supported. Change it to 'C' for straight lines between "
            f"the points, which moves the rays. Or: {USE_ARRIVALS}"
        )
    return profile, rows[-1]


def _read_bottom(records: Records, water: list[float], unit: str, frequency_hz: float) -> Bottom:
    _, speed_m_s, shear_m_s, density, loss, _ = records.numbers("the seabed", 1, water[1:])
    if shear_m_s:
        raise records.error(
            f"a shear speed in the seabed ({shear_m_s:g} m/s) is not supported. "
            f"Set it to 0 for a fluid seabed. Or: {USE_ARRIVALS}"
        )
    wavelength_m = speed_m_s / frequency_hz
    db_per_wavelength = {
        "W": loss,
        "M": loss * wavelength_m,  # dB/m
        "N": loss * wavelength_m * DB_PER_NEPER,  # nepers/m
        "F": loss * speed_m_s / 1000,  # dB/m/kHz
        "L": loss * 2 * math.pi * DB_PER_NEPER,  # the loss parameter
        "Q": loss and math.pi * DB_PER_NEPER / loss,  # the quality factor, where 0 means no loss
    }
    return Bottom(speed_m_s, 1000 * density, db_per_wavelength[unit.upper()])


def _check_run(records: Records, seabed_m: float) -> None:
    _options(records, "the run type", _RUN)
    records.vector("beams", automatic=2)
    _, box_m, _ = records.numbers("the step and the box's depth and range", 3)
    if 0 < box_m < seabed_m:
        raise records.error(
            f"a box that is shallower than the water (ZBOX, {box_m:g} m) removes bottom bounces, "
            f"which is not supported. Make it over {seabed_m:g} m."
        )


def write_env(environment: Environment, path: PathLike, inputs: Sequence[PathLike] = ()) -> None:
    """Write an .env file for which Bellhop lists this environment's arrivals, unabsorbed.

    A bathymetry goes into a .bty file beside it. Neither replaces a file among `inputs`.
    """
    path, text = Path(path), _env_text(environment)
    ENV_FILE.kind.check(path, inputs)
    if environment.bathymetry is None:
        with whole_file(path) as scratch:
            scratch.write_text(text, "ascii")
        return
    if (bty := bty_beside(path)) == path:
        raise UserError(f"End the name {path} with .env.")
    BTY_FILE.kind.check(bty, inputs)
    with whole_files(path.parent, outdated=[path.name, bty.name]) as folder:
        (folder / path.name).write_text(text, "ascii")
        (folder / bty.name).write_text(bty_text(environment.bathymetry), "ascii")


def _env_text(environment: Environment) -> str:
    seabed_m, bottom = environment.water_depth_m, environment.bottom
    depth_m = environment.profile.corners_between(0, seabed_m)
    density = environment.water_density_kg_m3 / 1000
    # Fine enough for a tenth of a decibel on most paths, yet seconds of work for Bellhop.
    step_m = max(seabed_m / 50, environment.range_m / 500)
    n_beams = np.clip(500_000 // len(depth_m), 501, 8901)
    lines = [
        record(environment.frequency_hz, note="frequency (Hz)"),
        "1",
        "'CVW'  ! straight-line profile, vacuum above, attenuation in dB per wavelength",
        "0 " + record(0, seabed_m, note="water depth (m)"),
        *(record(z, environment.profile.speed_at(z), 0, density, 0, 0) for z in depth_m),
        "'A' 0.0" if environment.bathymetry is None else "'A~' 0.0",
        record(
            *(seabed_m, bottom.speed_m_s, 0, bottom.density_kg_m3 / 1000),
            *(bottom.attenuation_db_per_wavelength, 0),
            note="seabed: depth, speed, shear speed, density (g/cm3), attenuations",
        ),
        "1",
        record(environment.source_depth_m, note="source depth (m)"),
        "1",
        record(environment.receiver_depth_m, note="receiver depth (m)"),
        "1",
        record(environment.range_m / 1000, note="range (km)"),
        "'AG'  ! arrivals as text, from hat-shaped beams",
        str(n_beams),
        record(-89, 89, note="launch angles (degrees)"),
        record(
            *(step_m, 1.01 * seabed_m, (1.01 * environment.range_m + 1) / 1000),
            note="step (m), box depth (m), box range (km)",
        ),
    ]
    return ENV_FILE.text(lines)
