"""A damaged file gives a usable result or a UserError, and nothing else."""

import os
import random
import re
from pathlib import Path

import numpy as np
import pytest

from uwadata.errors import UserError
from uwasim.propagation.bellhop.arrivals import read_arrivals
from uwasim.propagation.bellhop.env import read_env
from uwasim.propagation.boundaries import Bottom
from uwasim.propagation.environment import Environment
from uwasim.propagation.search import find_eigenrays
from uwasim.propagation.water import read_profile

ROUNDS = int(os.environ.get("UWABENCH_FUZZ_ROUNDS", 300))
FILES = Path(__file__).parents[1] / "bellhop" / "files"
JUNK = [
    *("0", "-1", "2", "0.5", "100", "1500", "-0.0", "1e-300", "1e9", "1e308", "1e999", "9" * 400),
    *("nan", "inf", "1j", "9999*1", "0*1", ""),
    *"'\"/,;!#é²\0\n\t",
]


def rays_through_profile(path):
    link = Environment(80, 900, 10e3, 10, 40, read_profile(path), Bottom(1650, 1900, 0.8))
    return find_eigenrays(link)


READERS = {
    "env": (
        lambda path: find_eigenrays(read_env(path)),
        (FILES / "27_thermocline.env").read_text(),
    ),
    "arr": (read_arrivals, "'2D'\n9e3\n1 5\n1 9\n1 99\n2\n2\n" + ".01 0 .07 0 3 3 0 0\n" * 2),
    "named": (rays_through_profile, "depth (m),temp,sal\n0,18,35\n20,17.5,35\n50,11,34\n90,9,34\n"),
    "bare": (rays_through_profile, "0 1510\n20 1509\n50 1492\n90 1490\n"),
    "cnv": (
        rays_through_profile,
        "# name 0 = prDM: Pressure [db]\n# name 1 = t090C: Temperature [deg C]\n"
        "# name 2 = c0S/m: Conductivity [S/m]\n*END*\n1 18 4.5\n20 17 4.4\n50 11 3.9\n2 18 4.5\n",
    ),
}


def damage(text, rng):
    pieces = re.split(r"(\s+|,)", text)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(pieces) + 1)
        stop = start + rng.choice([0, 1, 1, 1, 1, 2, 12, 1000])
        pieces[start:stop] = rng.choice([[], [rng.choice(JUNK)], rng.choices(pieces or JUNK)])
    return "".join(pieces)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("read", "text"), READERS.values(), ids=READERS)
def test_damaged_files(read, text, tmp_path):
    rng, path, n_read = random.Random(0), tmp_path / "damaged", 0
    for _ in range(ROUNDS):
        path.write_text(damage(text, rng), encoding="utf-8")
        try:
            rays = read(path)
        except UserError:
            continue
        n_read += 1
        assert all(np.isfinite([*path.values()]).all() for path in rays.records())
    assert 0 < n_read < ROUNDS
