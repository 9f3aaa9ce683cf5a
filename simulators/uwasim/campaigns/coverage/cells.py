"""Packets sent to a map's cells, in every mode."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from uwadata.arrays import Array, Bools, Floats
from uwadata.errors import UserError, about
from uwasim.campaigns.coverage.excerpt import Excerpt
from uwasim.campaigns.coverage.grid import receiver_at
from uwasim.campaigns.crossing import Crossing, in_shadow
from uwasim.link.coding import Code, Codewords, in_batches
from uwasim.link.modes import MODES, Mode
from uwasim.scenario.recipe import Recipe, key_of
from uwasim.scenario.schema import TIDE_PERIOD_S
from uwasim.support.workers import one_thread

_MOST_SAMPLES = 2**15  # of one block at all the cells that are received side by side


class Outcomes(NamedTuple):
    """Each packet's means over its rows, with the axes (cell, packet)."""

    snr_db: Floats
    ber: Floats
    delivered: Floats  # with a last axis of modes


class _Heard(NamedTuple):
    """One packet at a few cells, with the axes (cell, row), and its codewords in each mode."""

    snr_db: Floats
    ber: Floats
    codewords: list[Codewords]


@dataclass(frozen=True)
class Survey:
    """All that decides a map. `places_m` holds each cell's range and depth."""

    recipe: Recipe
    places_m: Floats
    n_packets: int
    seed: int

    @cached_property
    def modes(self) -> tuple[Mode, ...]:
        """The scenario's own, at rate 1/2 if it has no code, and the others that fit its blocks."""
        modem = self.recipe.nominal().modem
        own = Mode(modem.constellation, modem.code_rate or "1/2")
        with about("A map counts the blocks that decode"):
            codes = {own: own.code(modem)}
        for mode in MODES:
            with suppress(UserError):
                codes[mode] = mode.code(modem)
        return tuple(codes)

    def shadows(self) -> Bools:
        """Which cells are in a shadow zone at the median weather."""
        nominal = self.recipe.nominal()
        return np.array([in_shadow(receiver_at(nominal, *cell)) for cell in self.places_m.tolist()])

    def outcomes(self, task: tuple[range, range]) -> Outcomes:
        """Those of some cells and some packets."""
        cells, packets = task
        farthest = f"At the map's range of {self.places_m[cells[-1], 0]:g} m"
        with about(farthest), one_thread():
            groups = [group for packet in packets for group in self._send(cells, packet)]
        failed = in_batches(Code.fails, [mode for group in groups for mode in group.codewords])
        n_modes, shape = len(self.modes), (len(packets), len(cells))

        def by_cell(by_row: Sequence[Array]) -> Floats:
            return np.concatenate([rows.mean(axis=1) for rows in by_row]).reshape(shape).T

        return Outcomes(
            by_cell([group.snr_db for group in groups]),
            by_cell([group.ber for group in groups]),
            1 - np.dstack([by_cell(failed[mode::n_modes]) for mode in range(n_modes)]),
        )

    def _send(self, cells: range, packet: int) -> Iterator[_Heard]:
        """One packet to each of `cells`, a few of them at a time."""
        ranges = self.recipe.ranges.items()
        weather = {keys: span.at(self._quantile(key_of(keys), packet)) for keys, span in ranges}
        scenario = self.recipe.scenario(weather)
        excerpt = Excerpt.at(self._quantile("row", packet), scenario.modem)
        time_s, modem = TIDE_PERIOD_S * self._quantile("tide", packet), excerpt.modem
        at_once = max(1, _MOST_SAMPLES // modem.period_samples) if modem.combiner == "none" else 1
        for first in range(0, len(cells), at_once):
            group = cells[first : first + at_once]
            rng = self._rng(1, packet, group[0])
            placed = (receiver_at(scenario, *cell) for cell in self.places_m[group].tolist())
            crossings = [Crossing.draw(each, time_s, rng) for each in placed]
            heard = excerpt.send(crossings, self.modes, rng)
            rows = np.s_[: len(group), excerpt.counted]
            yield _Heard(
                np.asarray(heard[0].conditions["snr_db"])[rows],
                np.asarray(heard[0].columns["ber"])[rows],
                [
                    Codewords(mode.codewords.code, mode.codewords.margins[rows])
                    for mode in heard
                    if mode.codewords
                ],
            )

    def _quantile(self, name: str, packet: int) -> float:
        """A Latin hypercube: each packet takes its own equal share of each range, at every cell."""
        rng = self._rng(0, zlib.crc32(name.encode()))
        shares = rng.permutation(self.n_packets) + rng.random(self.n_packets)
        return float(shares[packet] / self.n_packets)

    def _rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
