"""Timing several ways to do one job in turns, so that a machine's moods fall on all alike."""

import ctypes
import statistics
import sys
import time

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def median_rates(sides, rounds, clock=time.perf_counter):
    """Each side's median rate. A side does its work and returns how many blocks or rows that was.

    The first round only warms up.
    """
    rates = {name: [] for name in sides}
    for _ in range(1 + rounds):
        for name, work in sides.items():
            start = clock()
            rates[name].append(work() / (clock() - start))
    return {name: statistics.median(each[1:]) for name, each in rates.items()}


def print_ratios(rates, ours, peers, unit="blocks"):
    print(f"\n{ours}: {rates[ours]:,.0f} {unit}/s")
    for peer in filter(rates.__contains__, peers):
        print(f"    {peer}: {rates[peer]:,.0f} blocks/s. Ratio {rates[ours] / rates[peer]:.1f}")


def keep_freed_memory():
    """It makes the peers up to twice as fast. uwasim has glibc do much the same on import."""
    if sys.platform == "linux":
        for limit in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(limit, 10**9)
