"""The link over given taps, and the whole simulator, beside Sionna and hand-tuned NumPy.

Sionna uses two cores in either of two ways: with two threads, or as two separate processes.
"""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec

import pytest
from given_taps import BLOCKS_A_LAP, mean_ber, uwabench_link
from link_peers import numpy_link, sionna_ber
from side_by_side import keep_freed_memory, median_rates, print_ratios

from uwasim.support.workers import one_thread, parallel_map

ROUNDS = 5
LAPS, SIONNA_LAPS = 150, 10  # about a second of each
HAS_SIONNA = find_spec("sionna") is not None
ROWS_A_PACKET = 40


def checked(work):
    """A side for `median_rates`, from `work` that gives the BER and the laps of each process."""
    expected = mean_ber(uwabench_link, 5)

    def count_blocks():
        bers, laps = work()
        assert bers == pytest.approx([expected] * len(bers), rel=0.1)  # it did the same work
        return len(bers) * laps * BLOCKS_A_LAP

    return count_blocks


@pytest.fixture(scope="module")
def sionna_on_two_cores():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        ways = {
            "Sionna, two threads": lambda: ([sionna_ber(SIONNA_LAPS, threads=2)], SIONNA_LAPS),
            "Sionna, two processes": lambda: (
                [*pool.map(sionna_ber, [SIONNA_LAPS] * 2)],
                SIONNA_LAPS,
            ),
        }
        yield {name: checked(way) for name, way in ways.items() if HAS_SIONNA}


def test_link_on_two_cores(sionna_on_two_cores):
    def laps(n_laps):
        return mean_ber(uwabench_link, n_laps)

    name = "Link over given taps, two cores"
    ours = checked(lambda: ([*parallel_map(laps, [LAPS] * 2, jobs=2)], LAPS))
    rates = median_rates({name: ours, **sionna_on_two_cores}, ROUNDS)
    print_ratios(rates, name, sionna_on_two_cores)


def test_link_on_one_core():
    keep_freed_memory()
    name = "Link over given taps, one core"
    ours = checked(lambda: ([mean_ber(uwabench_link, LAPS)], LAPS))
    peers = {"NumPy": checked(lambda: ([mean_ber(numpy_link, LAPS)], LAPS))}
    if HAS_SIONNA:
        peers["Sionna"] = checked(lambda: ([sionna_ber(SIONNA_LAPS)], SIONNA_LAPS))
    with one_thread():
        print_ratios(median_rates({name: ours, **peers}, ROUNDS), name, peers)


@pytest.mark.parametrize(("packets", "rounds"), [(216, ROUNDS), (5000, 3)], ids=["8640", "200000"])
def test_simulate_command_on_two_cores(sionna_on_two_cores, packets, rounds, tmp_path):
    """From starting the command to the finished file. Sionna's link alone is timed, once warm."""
    program = [sys.executable, "-c", "from uwabench.cli.app import main; main()"]
    command = [*program, *f"simulate space08-sim --jobs 2 --packets {packets} -o x.h5".split()]
    # An installed package has its bytecode. Here, the round that warms up writes it.
    compiled = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(tmp_path)}
    n_rows = ROWS_A_PACKET * packets

    def simulate():
        done = subprocess.run(command, cwd=tmp_path, env=compiled, check=True, capture_output=True)
        assert f"{n_rows:,}".encode() in done.stdout
        return n_rows

    name = f"simulate space08-sim, {n_rows:,} rows"
    rates = median_rates({name: simulate, **sionna_on_two_cores}, rounds)
    print_ratios(rates, name, sionna_on_two_cores, unit="rows")
