"""The link over given taps, and the whole simulator, beside Sionna and hand-tuned NumPy."""

import ctypes
import subprocess
import sys

import numpy as np
import pytest
from given_taps import MODEM, N_PACKETS, fading_taps, uwabench_link
from link_peers import numpy_link, sionna_link
from threadpoolctl import threadpool_limits

from uwasim.support.workers import parallel_map

TAPS = fading_taps()
BLOCKS_A_LAP = N_PACKETS * MODEM.blocks
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def mean_ber(link, n_laps):
    rng = np.random.default_rng(0)
    return np.mean([link(taps, rng) for _ in range(n_laps) for taps in TAPS])


def measure(benchmark, work, n_blocks, rounds=5):
    result = benchmark.pedantic(work, rounds=rounds, warmup_rounds=1)
    benchmark.extra_info["blocks_per_s"] = rate = n_blocks / benchmark.stats["median"]
    print(f"\n{benchmark.name}: {rate:,.0f} blocks/s")
    return result


def assert_same_work(ber):
    assert ber == pytest.approx(mean_ber(uwabench_link, 5), rel=0.1)


def measure_on_one_core(benchmark, link):
    with threadpool_limits(1):
        assert_same_work(measure(benchmark, lambda: mean_ber(link, 100), 100 * BLOCKS_A_LAP))


def keep_freed_memory():
    """It makes the peers up to twice as fast. It lasts, so they run after our own cases."""
    if sys.platform == "linux":
        for limit in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(limit, 10**9)


def test_link_on_one_core(benchmark):
    measure_on_one_core(benchmark, uwabench_link)


def test_link_on_two_cores(benchmark):
    def work():
        return np.mean([*parallel_map(lambda n: mean_ber(uwabench_link, n), [100, 100], jobs=2)])

    assert_same_work(measure(benchmark, work, 200 * BLOCKS_A_LAP))


@pytest.mark.parametrize("packets", [216, 5000])
def test_simulate_command_on_two_cores(benchmark, packets, tmp_path):
    """From starting the command to the finished file."""
    program = [sys.executable, "-c", "from uwabench.cli.app import main; main()"]
    arguments = f"simulate space08-sim --jobs 2 --packets {packets} -o x.h5".split()

    def work():
        return subprocess.run([*program, *arguments], cwd=tmp_path, check=True, capture_output=True)

    assert f"{40 * packets:,}".encode() in measure(benchmark, work, 40 * packets, rounds=2).stdout


def test_numpy(benchmark):
    keep_freed_memory()
    measure_on_one_core(benchmark, numpy_link)


@pytest.mark.parametrize("threads", [1, 2])
def test_sionna(benchmark, threads):
    pytest.importorskip("sionna")
    pytest.importorskip("torch").set_num_threads(threads)
    keep_freed_memory()
    link = sionna_link()
    assert_same_work(measure(benchmark, lambda: mean_ber(link, 20), 20 * BLOCKS_A_LAP))
