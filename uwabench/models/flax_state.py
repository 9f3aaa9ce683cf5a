"""What our networks share in JAX: weights by name, the step of training, and compiled code."""

import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jax.experimental.compilation_cache import compilation_cache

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


@contextmanager
def sharing_compiled(folder: str) -> Iterator[None]:
    """Within this, JAX loads whatever another process has already compiled into `folder`."""
    usual = jax.config.values["jax_compilation_cache_dir"]
    compilation_cache.set_cache_dir(folder)
    compilation_cache.reset_cache()
    try:
        with warnings.catch_warnings():
            # An entry that is half written, or a full disk, costs only the time to compile.
            warnings.filterwarnings("ignore", "Error .* persistent compilation cache")
            yield
    finally:
        compilation_cache.set_cache_dir(usual)
        compilation_cache.reset_cache()
