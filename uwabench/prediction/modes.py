"""How a link would fare in other modes: their BER, failures and goodput, and the best of them."""

import logging
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from uwabench.prediction.questions import fits_qpsk, states_link
from uwadata.arrays import Array, Floats, Ints
from uwadata.columns import one_per_row
from uwadata.dataset import Dataset
from uwadata.errors import UserError, unknown_name
from uwasim.link.coding import PUNCTURING, code_of
from uwasim.link.constellations import BITS_PER_SYMBOL
from uwasim.link.modem import Modem
from uwasim.link.modes import MODES, Mode, failure_chance

_KNOWN = {
    mode.name: mode for mode in (Mode(*pair) for pair in product(BITS_PER_SYMBOL, PUNCTURING))
}

_log = logging.getLogger(__name__)


def named_modes(names: str | Sequence[str] | None) -> list[Mode]:
    """From names such as "16qam-3/4". "all" stands for the usual five."""
    modes: list[Mode] = []
    for given in [names] if isinstance(names, str) else names or ():
        name = str(given).lower()
        if name not in ("all", *_KNOWN):
            raise unknown_name("mode", name, ["all", *_KNOWN])
        modes += MODES if name == "all" else [_KNOWN[name]]
    return list(dict.fromkeys(modes))


def mode_answers(
    data: Dataset, modes: Sequence[Mode], period_s: Floats, ber_of: Callable[[Dataset], Floats]
) -> dict[str, Array]:
    """Three columns for each mode, then the best one. `ber_of` predicts for any constellation."""
    if data.bits_per_symbol is None and states_link(data) and fits_qpsk(data):
        data = data.replace(bits_per_symbol=BITS_PER_SYMBOL["qpsk"])
    if data.n_bits is None or data.bits_per_symbol is None:
        raise UserError(
            "A mode's goodput depends on how many symbols a block holds, and the data do not say. "
            "Give --modem, or --constellation if they state n_bits."
        )
    n_symbols, ber, bits = data.n_bits // data.bits_per_symbol, {}, []
    columns: dict[str, Array] = {}
    for mode in modes:
        depth, name = mode.bits_per_symbol, mode.name.replace("-", "_").replace("/", "_")
        if depth not in ber:
            ber[depth] = ber_of(data.replace(bits_per_symbol=depth, n_bits=n_symbols * depth))
        failure = failure_chance(ber[depth], mode, n_symbols * depth)
        bits.append((1 - failure) * _information_bits(mode, n_symbols * depth))
        columns |= {f"ber_{name}": ber[depth], f"failure_{name}": failure}
        columns[f"goodput_{name}"] = bits[-1] / period_s
    # Where nothing gets through, the most robust mode is the one to try.
    order = np.argsort([mode.bits_per_symbol * mode.rate for mode in modes])
    best = order[np.argmax(np.take(bits, order, axis=0), axis=0)]
    names = np.array([mode.name for mode in modes])
    return columns | {"best_mode": names[best], "best_goodput": np.max(bits, axis=0) / period_s}


def row_period_s(data: Dataset, modem: Modem | None, block_s: ArrayLike | None) -> Floats:
    """The time that a row's blocks take: as stated, the modem's, what the data show, or NaN."""
    if block_s is not None:
        period_s = one_per_row("--block-s", block_s, len(data))
        if not (period_s > 0).all():
            raise UserError("--block-s must be above zero.")
        return period_s
    if modem is not None:
        return np.full(len(data), modem.blocks_s / modem.n_rows)
    steps = pd.DataFrame({"block": [], "time_s": []})
    if {"packet", "block", "time_s"} <= data.columns.keys():
        rows = pd.DataFrame(dict(data.columns)).sort_values("block")
        steps = rows.groupby(list(rows.filter(["packet", "hydrophone"])))[list(steps)].diff()
    periods_s = (steps["time_s"] / steps["block"])[steps["block"] > 0]
    if periods_s.empty or not 0 < periods_s.max() <= 1.02 * periods_s.min():
        _log.warning(
            "The goodputs are left empty, as the data do not show how long a block lasts. Give "
            "--block-s or --modem. The other columns, and the best mode, do not depend on it."
        )
        return np.full(len(data), np.nan)
    return np.full(len(data), periods_s.median())


def _information_bits(mode: Mode, n_bits: Ints) -> Ints:
    sizes, size = np.unique(n_bits, return_inverse=True)
    return np.array([code_of(mode.code_rate, int(n)).n_information_bits for n in sizes], int)[size]
