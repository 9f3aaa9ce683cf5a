"""Bellhop's environment file."""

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
    chosen_positions,
    record,
    text_of,
)
from uwasim.propagation.bellhop.media import (
    SAME_DEPTH_M,
    Media,
    boundary_lines,
    letter_of,
    profile_lines,
)
from uwasim.propagation.boundaries import Bottom, HalfSpace
from uwasim.propagation.environment import Environment

ENV_FILE = Signed("a Bellhop environment", "'uwabench {}'")

# For each letter of an option string: the choices that we honour, and the names of the others.
Choices = list[tuple[str, dict[str, str]]]
_TABULATED = {"F": "reflection coefficients from a file", "P": "precalculated coefficients"}
_TOP: Choices = [
    ("CNPS", {"Q": "a range-dependent profile", "H": "a 3-D profile", "A": "an analytic profile"}),
    ("VARG", _TABULATED),
    ("NFMmWQL", {}),
    (" TF", {"B": "attenuation by fish"}),
    (" _-", dict.fromkeys("~*", "altimetry from an .ati file")),
    (" I", {"B": "a broadband run"}),
]
_BOTTOM: Choices = [
    ("AVRG", _TABULATED),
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
    """Read a Bellhop .env file, and the .bty file beside it if it asks for one.

    An option that an `Environment` cannot express is refused by name. The fan of beams, the step
    and the formula for absorption are not read, as eigenrays need none of them.

    Parameters
    ----------
    path
        The .env file.
    source_depth_m, receiver_depth_m, range_m
        Positions in metres, which replace the file's. Each is needed if the file lists several.

    Returns
    -------
    Environment
        The channel between one source and one receiver.

    Examples
    --------
    >>> uwasim.write_env(uwabench.load_rays("shelf-sim").environment, "shelf.env")
    >>> uwasim.read_env("shelf.env", range_m=2500).range_m
    2500.0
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
        media = Media(records, top[2], frequency_hz)
        surface = media.boundary(top[1], "the half-space above", HalfSpace)
        profile, water_m, density_kg_m3 = media.water(top[0], surface)
        below = _options(records, "the bottom option", _BOTTOM)
        bottom = media.boundary(below[0], "the seabed", Bottom)
        listed = {key: records.vector(what) for key, what in BELLHOP_POSITIONS.items()}
        listed["range_m"] *= 1000
        link_m = max(listed["range_m"].max(), range_m or 0)
        bathymetry = _read_bathymetry(path, water_m, link_m) if below[1] in "~*" else None
        _check_run(records, water_m if bathymetry is None else bathymetry.depth_m.max())
        return Environment(
            water_depth_m=water_m,
            frequency_hz=frequency_hz,
            profile=profile,
            bottom=bottom,
            water_density_kg_m3=density_kg_m3,
            bathymetry=bathymetry,
            surface=surface,
            **chosen_positions(listed, wanted),
        )


def files_of(path: PathLike, environment: Environment) -> list[Path]:
    """The .env file of this environment, and its .bty file if it has one."""
    return [Path(path)] + [bty_beside(path)] * (environment.bathymetry is not None)


def _read_bathymetry(env: PathLike, profile_m: float, link_m: float) -> Bathymetry:
    bathymetry = read_bty(bty_beside(env), link_m)
    if (deepest_m := bathymetry.depth_m.max()) > profile_m + SAME_DEPTH_M:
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
    """Write an .env file for which Bellhop lists an environment's arrivals, without absorption.

    A bathymetry goes into a .bty file beside it. An existing file is replaced only if uwabench
    wrote it and it has not been edited since.

    Parameters
    ----------
    environment
        The channel to write.
    path
        The name of the .env file.
    inputs
        Files that must not be replaced, such as those that the environment was read from.

    Examples
    --------
    >>> uwasim.write_env(uwabench.load_rays("space08-sim").environment, "space08.env")
    >>> uwasim.read_env("space08.env").water_depth_m
    15.0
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
    seabed_m, surface, bottom = environment.water_depth_m, environment.surface, environment.bottom
    interpolation, rows, profile_m = profile_lines(environment)
    # Fine enough for a tenth of a decibel on most paths, yet seconds of work for Bellhop.
    step_m = max(seabed_m / 50, environment.range_m / 500)
    n_beams = np.clip(500_000 // len(rows), 501, 8901)
    lines = [
        record(environment.frequency_hz, note="frequency (Hz)"),
        "1",
        f"'{interpolation}{letter_of(surface)}W'  ! profile, surface, dB per wavelength",
        *boundary_lines(surface, 0),
        "0 " + record(0, profile_m, note="water depth (m)"),
        *rows,
        f"'{letter_of(bottom)}{'~' if environment.bathymetry else ''}' 0.0",
        *boundary_lines(bottom, profile_m),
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
            *(step_m, 1.01 * seabed_m, (1.01 * _reach_m(environment) + 1) / 1000),
            note="step (m), box depth (m), box range (km)",
        ),
    ]
    return ENV_FILE.text(lines)


def _reach_m(environment: Environment) -> float:
    """How far rays must be followed. A slope well beyond the receiver may send them back."""
    last_m = environment.bathymetry.range_m[-1] if environment.bathymetry else 0
    return float(np.clip(last_m, environment.range_m, 5 * environment.range_m))
