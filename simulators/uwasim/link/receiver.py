"""The block-by-block receiver of Li, Zhou, Stojanovic, Freitag and Willett (2008).

Arrays have the axes (hydrophone, block, ...). Only a combiner looks across hydrophones.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from uwadata.arrays import Complexes
from uwasim.link.banded import Banded
from uwasim.link.demodulation import demodulate
from uwasim.link.modem import Modem
from uwasim.link.sparse import WholeCir, matching_pursuit
from uwasim.link.spectra import Spectra, least_squares, response
from uwasim.link.symbols import Symbols, each_alone, maximum_ratio, zero_forcing


class Decoded(NamedTuple):
    """`cir` is the least-squares estimate, whichever one the equaliser had. It and the `symbols`
    have a row for each estimate, which with training blocks serves several of the `spectra`."""

    spectra: Spectra
    cir: Complexes
    symbols: Symbols


@dataclass(frozen=True)
class Receiver:
    """Three parts, each of which can be swapped: `Receiver(estimator=mine)`.

    The estimator gives a CIR of `n_pilots` taps about the middle pilot, and the equaliser gets its
    first `equaliser_taps`. If it gives a `WholeCir`, the equaliser gets all of that. A combiner may
    leave a single row in place of the hydrophones'.
    """

    estimator: Callable[[Spectra], Complexes | WholeCir] = least_squares
    equaliser: Callable[[Spectra, Complexes], Symbols] = zero_forcing
    combiner: Callable[[Symbols], Symbols] = each_alone

    @classmethod
    def of(cls, modem: Modem) -> "Receiver":
        """The one that the modem's `estimator`, `equaliser` and `combiner` name."""
        receiver = cls(
            estimator=matching_pursuit if modem.estimator == "omp" else least_squares,
            combiner=maximum_ratio if modem.combiner == "mrc" else each_alone,
        )
        if modem.equaliser == "banded":
            return replace(receiver, equaliser=Banded(modem, receiver.taps))
        return receiver

    def taps(self, spectra: Spectra) -> Complexes:
        """What the equaliser is given of the estimator's answer."""
        estimate = self.estimator(spectra)
        if isinstance(estimate, WholeCir):
            return estimate.taps
        return estimate[..., : spectra.carriers.equaliser_taps]

    def decode(self, windows: Complexes, modem: Modem, sent: Complexes | None = None) -> Decoded:
        """From the `window_samples` of each block, read on a synchronised clock.

        `sent`, with axes (block, subcarrier), gives the pilots if they are not the modem's own.
        """
        spectra = piloted = demodulate(windows, modem, sent)
        if modem.training_interval:
            piloted, spectra = _training_and_data(spectra, modem.training_interval)
        cir = least_squares(piloted)
        is_usual = self.estimator is least_squares
        taps = cir[..., : modem.equaliser_taps] if is_usual else self.taps(piloted)
        if not modem.training_interval:
            return Decoded(spectra, cir, self.combiner(self.equaliser(spectra, taps)))
        taps = np.repeat(taps, modem.training_interval, axis=1)
        values, snr = self.combiner(self.equaliser(_in_phase(spectra, taps), taps))
        by_row = (len(values), cir.shape[1], -1)
        return Decoded(spectra, cir, Symbols(values.reshape(by_row), lambda: snr().reshape(by_row)))


def _training_and_data(spectra: Spectra, interval: int) -> tuple[Spectra, Spectra]:
    """The training blocks, and the data blocks with the gains that those measured."""
    values, carriers, symbols, gains, bits_per_symbol = spectra
    symbols = np.broadcast_to(symbols, gains.shape[1:])
    is_data = np.arange(len(symbols)) % (interval + 1) > 0
    training = Spectra(
        values[:, ~is_data], carriers, symbols[~is_data], gains[:, ~is_data], bits_per_symbol
    )
    # A data block holds data where its training block has pilots, and no part may see those.
    is_known = np.isin(carriers.pilots, carriers.tracking)
    known = np.where(is_known, symbols[is_data], np.repeat(training.pilot_symbols, interval, 0))
    measured = np.repeat(training.pilot_gains, interval, axis=1)
    return training, Spectra(values[:, is_data], carriers, known, measured, bits_per_symbol)


def _in_phase(spectra: Spectra, taps: Complexes) -> Spectra:
    """Data blocks, turned so that any pilots of their own agree with the channel's estimate."""
    carriers = spectra.carriers
    if not len(carriers.tracking):
        return spectra
    sent = spectra.pilot_symbols[:, np.searchsorted(carriers.pilots, carriers.tracking)]
    expected = response(taps, carriers, carriers.tracking) * sent
    turn = np.vecdot(spectra.values.take(carriers.tracking, axis=-1), expected)
    return spectra._replace(values=spectra.values * np.sign(turn)[..., None])
