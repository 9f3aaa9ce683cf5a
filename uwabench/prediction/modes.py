"""How a link would fare in other modes: their BER, failures and goodput, and the best of them."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import pandas as pd

from uwadata.arrays import Array, Floats, Ints
from uwadata.dataset import Dataset
from uwadata.errors import UserError, unknown_name
from uwasim.link.coding import code_of
from uwasim.link.modem import BITS_PER_SYMBOL, Modem
from uwasim.link.modes import MODES, Mode, failure_chance

_KNOWN = {
    mode.name: mode
    for mode in (Mode(*pair) for pair in product(BITS_PER_SYMBOL, ("1/2", "2/3", "3/4")))
}


def named_modes(names: str | Sequence[str]) -> list[Mode]:
    """From names such as "16qam-3/4". "all" stands for the usual five."""
    modes: list[Mode] = []
    for name in map(str.lower, [names] if isinstance(names, str) else names):
        if name not in ("all", *_KNOWN):
            raise unknown_name("mode", name, ["all", *_KNOWN])
        modes += MODES if name == "all" else [_KNOWN[name]]
    return list(dict.fromkeys(modes))


def mode_answers(
    data: Dataset, modes: Sequence[Mode], period_s: Floats, ber_of: Callable[[Dataset], Floats]
) -> dict[str, Array]:
    """Three columns for each mode, then the best one. `ber_of` predicts for any constellation."""
    if data.n_bits is None or data.bits_per_symbol is None:
        raise UserError(
            "A mode's goodput depends on how many symbols a block holds, and the data do not say. "
            "Give --modem, or --constellation if they state n_bits."
        )
    n_symbols, ber, goodputs = data.n_bits // data.bits_per_symbol, {}, []
    columns: dict[str, Array] = {}
    for mode in modes:
        depth, name = mode.bits_per_symbol, mode.name.replace("-", "_").replace("/", "_")
        if depth not in ber:
            ber[depth] = ber_of(data.replace(bits_per_symbol=depth, n_bits=n_symbols * depth))
        failure = failure_chance(ber[depth], mode, n_symbols * depth)
        goodputs.append((1 - failure) * _information_bits(mode, n_symbols * depth) / period_s)
        columns |= {f"ber_{name}": ber[depth], f"failure_{name}": failure}
        columns[f"goodput_{name}"] = goodputs[-1]
    # Where nothing gets through, the most robust mode is the one to try.
    order = np.argsort([mode.bits_per_symbol * mode.rate for mode in modes])
    best = order[np.argmax(np.take(goodputs, order, axis=0), axis=0)]
    names = np.array([mode.name for mode in modes])
    return columns | {"best_mode": names[best], "best_goodput": np.max(goodputs, axis=0)}


def row_period_s(data: Dataset, modem: Modem | None) -> Floats:
    """The time that a row's blocks take: the modem's, or else that which the data show."""
    if modem is not None:
        return np.full(len(data), modem.blocks_s / modem.n_rows)
    steps = pd.DataFrame({"block": [], "time_s": []})
    if {"packet", "block", "time_s"} <= data.columns.keys():
        rows = pd.DataFrame(dict(data.columns)).sort_values("block")
        steps = rows.groupby(list(rows.filter(["packet", "hydrophone"])))[list(steps)].diff()
    periods_s = (steps["time_s"] / steps["block"])[steps["block"] > 0]
    if periods_s.empty or not 0 < periods_s.max() <= 1.02 * periods_s.min():
        raise UserError(
            "A mode's goodput depends on how long a block lasts, and the data's packet, block and "
            "time_s do not show one length. Give --modem."
        )
    return np.full(len(data), periods_s.median())


def _information_bits(mode: Mode, n_bits: Ints) -> Ints:
    sizes, size = np.unique(n_bits, return_inverse=True)
    return np.array([code_of(mode.code_rate, int(n)).n_information_bits for n in sizes], int)[size]
