"""A cell's means and their 95% intervals. The unit is the packet, as its rows fare alike."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri, stdtrit

from uwadata.arrays import Floats, Ints

_TAIL = 0.025  # the chance of missing the truth on each side


class Estimate(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


def mean_ber(ber: Floats, n_bits: int) -> Estimate:
    """From each packet's BER over `n_bits`, along the last axis.

    The BER is skewed, and a few packets often miss its tail. So Student's interval is taken on a
    logarithmic scale, and is never narrower than the Poisson interval of the errors' count.
    """
    n_packets, mean = ber.shape[-1], ber.mean(axis=-1)
    spread = ber.std(axis=-1, ddof=1) / np.maximum(mean, 1e-30)
    factor = np.exp(stdtrit(n_packets - 1, 1 - _TAIL) * spread / n_packets**0.5)
    n_errors = mean * (n_counted := n_packets * n_bits)
    fewest = np.nan_to_num(gammaincinv(n_errors, _TAIL))
    low = np.minimum(mean / factor, fewest / n_counted)
    high = np.maximum(mean * factor, gammaincinv(n_errors + 1, 1 - _TAIL) / n_counted)
    return Estimate(mean, low, np.minimum(high, np.maximum(mean, 0.5)))


def mean_share(shares: Floats, tail: float = _TAIL) -> Estimate:
    """From each packet's share, along the last axis. Wilson's interval counts a packet once."""
    mean, width = shares.mean(axis=-1), ndtri(tail) ** 2 / shares.shape[-1]
    half = np.sqrt(width * mean * (1 - mean) + width**2 / 4)
    low, high = ((mean + width / 2 + sign * half) / (1 + width) for sign in (-1, 1))
    return Estimate(mean, np.clip(low, 0, mean), np.clip(high, mean, 1))


def best_goodput(delivered: Floats, bit_rates: Floats) -> tuple[Ints, Estimate]:
    """The mode that delivered most, and the best mode's goodput, from (cell, packet, mode).

    The winner of a few packets owes part of its lead to luck. So each packet is scored in the mode
    that the other packets choose, which cannot overstate the best mode on average.
    """
    slowest_first = bit_rates.argsort(kind="stable")  # a tie goes to the safer mode
    delivered, bit_rates = delivered[..., slowest_first], bit_rates[slowest_first]
    goodput = delivered * bit_rates
    total = goodput.sum(axis=1, keepdims=True)
    chosen = (total - goodput).argmax(axis=-1, keepdims=True)
    value = np.take_along_axis(goodput, chosen, axis=-1).mean(axis=(1, 2))
    by_mode = delivered.swapaxes(1, 2)
    # Any one mode may be lucky, so they share the lower bound's chance of being wrong.
    low = (bit_rates * mean_share(by_mode, _TAIL / len(bit_rates)).low).max(axis=-1)
    high = (bit_rates * mean_share(by_mode).high).max(axis=-1)
    return slowest_first[total[:, 0].argmax(axis=-1)], Estimate(value, np.minimum(low, value), high)
