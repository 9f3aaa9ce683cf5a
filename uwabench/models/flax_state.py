"""A Flax network as plain arrays by name, and the step of training that all our networks take."""

from collections.abc import Callable, Hashable, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx

Weights = dict[str, Any]


class Architecture(NamedTuple):
    """A network's structure, and the shape of each weight by a name such as "hidden/bias"."""

    structure: Any
    shapes: dict[str, tuple[int, ...]]

    def network(self, weights: Mapping[str, Any]) -> Any:
        return jax.tree.unflatten(self.structure, [weights[name] for name in self.shapes])


@cache
def architecture_of(network_class: Callable[..., nnx.Module], *arguments: Hashable) -> Architecture:
    """That of `network_class(*arguments, rngs)`, found without making any weights."""
    network = jax.eval_shape(lambda: network_class(*arguments, nnx.Rngs(0)))
    leaves, structure = jax.tree.flatten_with_path(network)
    name = partial(jax.tree_util.keystr, simple=True, separator="/")
    return Architecture(structure, {name(path[:-1]): leaf.shape for path, leaf in leaves})


class TrainState(NamedTuple):
    """The weights, their running average, and the optimiser's state.

    The average is what is validated and kept. It does the work of a falling learning rate, which
    would need the number of epochs to be known beforehand.
    """

    weights: Weights
    average: Weights
    optimiser: Any
    step: Any

    @classmethod
    def start(cls, weights: Weights, optimiser: Any) -> "TrainState":
        return cls(
            weights, jax.tree.map(jnp.copy, weights), optimiser.init(weights), jnp.float32(0)
        )

    def descend(
        self, loss: Callable[[Weights], Any], optimiser: Any, least_rate: Any, warm_up: int
    ) -> "TrainState":
        """One step. The average follows at `least_rate`, and faster for the first few steps."""
        updates, state = optimiser.update(
            jax.grad(loss)(self.weights), self.optimiser, self.weights
        )
        weights = optax.apply_updates(self.weights, updates)
        rate = jnp.maximum(least_rate, warm_up / (self.step + warm_up))
        average = optax.incremental_update(weights, self.average, rate)
        return TrainState(weights, average, state, self.step + 1)
