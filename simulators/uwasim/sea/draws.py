"""The random part of a channel: drawn afresh for a packet, or kept for as long as a link lasts."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from uwadata.arrays import Complexes, Floats, Ints
from uwasim.propagation.eigenrays import Eigenrays
from uwasim.support.numerics import complex_normal

N_WAVES = 24
_MOST_TIMING_CYCLES = 10  # of the carrier


@dataclass(frozen=True)
class FreshDraws:
    """Every call draws anew. `ray` gives, for each path, the one of `rays` that it belongs to."""

    rng: np.random.Generator

    def motion_cycles(self) -> Floats:
        """The phases of the sway and the heave."""
        return self.rng.random(2)

    def of_paths(self, rays: Eigenrays, ray: Ints) -> tuple[Complexes, float, Floats]:
        """The waves (tone, path), the receiver's timing error, and each path's fixed roughness."""
        waves = complex_normal(self.rng, (N_WAVES, len(ray)))
        return waves, self.rng.uniform(0, _MOST_TIMING_CYCLES), self.rng.standard_normal(len(ray))

    def of_tail(self, shape: tuple[int, int, int]) -> Complexes:
        """With axes (hydrophone, line, tap)."""
        return complex_normal(self.rng, shape)


@dataclass(frozen=True)
class LastingDraws:
    """Every call gives a path the same values, whichever other paths have come or gone.

    A path is known by its bounces, by whether it sets out downwards, and by how many paths of that
    kind come before it.
    """

    seed: int
    _paths: dict[tuple[int, ...], Complexes] = field(default_factory=dict, repr=False)

    def motion_cycles(self) -> Floats:
        return self._rng(0).random(2)

    def of_paths(self, rays: Eigenrays, ray: Ints) -> tuple[Complexes, float, Floats]:
        kinds = np.c_[rays.surface_bounces, rays.bottom_bounces, rays.launch_angle_deg > 0]
        earlier: Counter[tuple[int, ...]] = Counter()
        drawn = []
        for kind in map(tuple, kinds[ray].tolist()):
            if (name := (*kind, earlier[kind])) not in self._paths:
                self._paths[name] = complex_normal(self._rng(1, *name), (N_WAVES + 1,))
            earlier[kind] += 1
            drawn.append(self._paths[name])
        values = np.transpose(drawn)
        return values[1:], self._rng(2).uniform(0, _MOST_TIMING_CYCLES), values[0].real * 2**0.5

    def of_tail(self, shape: tuple[int, int, int]) -> Complexes:
        """Taps are drawn in order of delay, so a tail that grows keeps those that it had."""
        return complex_normal(self._rng(3), shape[::-1]).T

    def _rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))


Draws = FreshDraws | LastingDraws
