"""One stage of the network: convolution, then ReLU, dropout and pooling in one pass over memory.

The convolution is a few large matrix products, which XLA runs near peak speed:

    y[t] = bias + sum over k of x[t + k - kernel // 2] @ weights[k]

`x` is taps by rows by channels, and zero beyond either end. `weights` is (kernel x channels) by
filters. The result comes in phases, ready for pooling: of n phases, the j-th holds y[j::n].
"""

from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from uwabench.models.cnn.settings import CnnSettings
from uwadata.arrays import Floats

_LEVELS = 256  # a dropout decision uses one random byte
_TILE = 4
_WINOGRAD_KERNEL = 5
_HALO = _WINOGRAD_KERNEL // 2
_POINTS = (0, 1, -1, 2, -2, 1 / 2, -1 / 2)  # small and symmetric, so that float32 loses little

# A GPU would otherwise round to ten bits, and Winograd's transforms magnify rounding.
_matmul = partial(jnp.matmul, precision="highest")


def convolve_drop_pool(
    x: jax.Array, weights: jax.Array, bias: jax.Array, key: jax.Array | None, settings: CnnSettings
) -> jax.Array:
    """Convolution, ReLU, dropout and max pooling of `x` (taps x rows x channels).

    `key`, a uint32, switches dropout on.
    """
    pool, n_dropped = settings.pool, 0 if key is None else round(settings.dropout * _LEVELS)
    scale = _LEVELS / (_LEVELS - n_dropped)  # it commutes with ReLU and max, and is cheapest here
    phases = convolve(x, scale * weights, scale * bias, pool)
    pooled = []
    for first in range(0, len(phases), pool):
        group = phases[first : first + pool]
        if key is None or not n_dropped:
            kept = [jnp.array(True)] * pool
        else:
            draws = random_bytes(key + first * group[0].size, group[0].shape)
            kept = [draw >= n_dropped for draw in draws[:pool]]
        pooled.append(_max_pool(group, kept).reshape(-1, x.shape[1], len(bias)))
    return jnp.stack(pooled, axis=1).reshape(-1, x.shape[1], len(bias))


def random_bytes(key: jax.Array, shape: tuple[int, ...]) -> list[jax.Array]:
    """Four matrices of random bytes, from a multiply-xorshift hash of each element's number.

    JAX's own generator would cost more than the convolution that it follows.
    """
    bits = key + jnp.arange(shape[0] * shape[1], dtype=jnp.uint32).reshape(shape)
    for multiplier in (0x7FEB352D, 0x846CA68B):
        bits *= jnp.uint32(multiplier)
        bits ^= bits >> 15
    return [(bits >> shift) & 255 for shift in (0, 8, 16, 24)]


def _max_and_argmax(values: list[jax.Array], kept: list[jax.Array]) -> tuple[jax.Array, jax.Array]:
    """The largest of zero and the kept values, and which value that is (-1 for none)."""
    best = jnp.zeros_like(values[0])
    argmax = jnp.full(best.shape, -1, jnp.int8)
    for number, (value, is_kept) in enumerate(zip(values, kept, strict=True)):
        is_larger = is_kept & (value > best)
        best, argmax = jnp.where(is_larger, value, best), jnp.where(is_larger, number, argmax)
    return best, argmax


@jax.custom_vjp
def _max_pool(values: list[jax.Array], kept: list[jax.Array]) -> jax.Array:
    return _max_and_argmax(values, kept)[0]


def _max_pool_forward(
    values: list[jax.Array], kept: list[jax.Array]
) -> tuple[jax.Array, list[jax.Array]]:
    best, argmax = _max_and_argmax(values, kept)
    # The remainder changes nothing. But XLA counts it as dear, and so stores `argmax` where it
    # would find it again, with all the dropout's hashing, for each of the gradients.
    return best, [jax.lax.rem(argmax, jnp.int8(len(values) + 1))] * len(values)


def _max_pool_backward(
    argmaxes: list[jax.Array], gradient: jax.Array
) -> tuple[list[jax.Array], None]:
    return [
        jnp.where(argmax == number, gradient, 0) for number, argmax in enumerate(argmaxes)
    ], None


_max_pool.defvjp(_max_pool_forward, _max_pool_backward)


def convolve(x: jax.Array, weights: jax.Array, bias: jax.Array, pool: int) -> list[jax.Array]:
    """The phases of y, each (taps / n x rows) by filters, where n is a multiple of `pool`."""
    channels = x.shape[2]
    kernel = len(weights) // channels
    if channels <= 2:
        return _by_patches(x, weights, bias, pool)
    if kernel == _WINOGRAD_KERNEL:
        return _winograd(x, weights, bias)  # its four phases serve a pool of two or four
    y = bias + jax.lax.conv_general_dilated(
        x,
        weights.reshape(kernel, channels, -1),
        window_strides=[1],
        padding="SAME",
        dimension_numbers=("WNC", "WIO", "WNC"),
        precision="highest",
    )
    return [y[j::pool].reshape(-1, len(bias)) for j in range(pool)]


def _by_patches(x: jax.Array, weights: jax.Array, bias: jax.Array, pool: int) -> list[jax.Array]:
    """For the input's two channels, whose patches are small enough to write out."""
    taps, rows, channels = x.shape
    halo = len(weights) // channels // 2
    flat = jnp.pad(x.swapaxes(0, 1), ((0, 0), (halo, halo), (0, 0))).reshape(rows, -1)
    patches = jax.vmap(partial(jax.lax.dynamic_slice_in_dim, flat, slice_size=len(weights), axis=1))
    starts = channels * np.arange(taps).reshape(-1, pool).T
    return [_matmul(patches(phase).reshape(-1, len(weights)), weights) + bias for phase in starts]


def _winograd(x: jax.Array, weights: jax.Array, bias: jax.Array) -> list[jax.Array]:
    """Winograd's minimal filter F(4, 5): four outputs from 8 matrix products in place of 20."""
    channels = x.shape[2]
    filters = _matmul(_FROM_WEIGHTS, weights.reshape(_WINOGRAD_KERNEL, -1))
    products = [
        _matmul(inputs.reshape(-1, channels), matrix.reshape(channels, -1))
        for inputs, matrix in zip(_transformed(x), filters, strict=True)
    ]
    products[_POINTS.index(1)] += bias  # every output takes this product once
    return _combine(_TO_OUTPUT, products)


def _transform(x: jax.Array) -> list[jax.Array]:
    """The transform of the eight inputs that lie under each tile of four outputs."""
    tiles = jnp.pad(x, ((_HALO, _HALO), (0, 0), (0, 0))).reshape(-1, _TILE, *x.shape[1:])
    return _combine(
        _FROM_INPUT, [half[:, j] for half in (tiles[:-1], tiles[1:]) for j in range(_TILE)]
    )


def _transform_gradient(_: None, gradients: list[jax.Array]) -> tuple[jax.Array]:
    """One overlap-add. Automatic differentiation would pad and add eight full-sized arrays."""
    inputs = _combine(_FROM_INPUT.T, gradients)
    of_last = [_shifted(each, 1) for each in inputs[-_HALO:]]
    of_next = [_shifted(each, -1) for each in inputs[:_HALO]]
    phases = [
        own + other for own, other in zip(inputs[_HALO:-_HALO], of_last + of_next, strict=True)
    ]
    return (jnp.stack(phases, axis=1).reshape(-1, *phases[0].shape[1:]),)


def _shifted(tiles: jax.Array, step: int) -> jax.Array:
    return jax.lax.pad(tiles, 0.0, [(step, -step, 0), (0, 0, 0), (0, 0, 0)])


def _combine(matrix: Floats, arrays: Sequence[jax.Array]) -> list[jax.Array]:
    """matrix @ arrays, written out so that XLA fuses it and skips the zeros."""
    terms = [[float(c) * a for c, a in zip(row, arrays, strict=True) if c] for row in matrix]
    return [sum(rest, first) for first, *rest in terms]


def _evaluation(n_coefficients: int) -> Floats:
    """The matrix that evaluates a polynomial at each point and at infinity (Toom-Cook)."""
    powers = np.vander(_POINTS, n_coefficients, increasing=True)
    return np.vstack([powers, np.eye(n_coefficients)[-1]])


_TO_OUTPUT = _evaluation(_TILE).T
_FROM_WEIGHTS = _evaluation(_WINOGRAD_KERNEL).astype(np.float32)
_FROM_INPUT = np.linalg.inv(_evaluation(_TILE + _WINOGRAD_KERNEL - 1)).T.round(12)
_transformed = jax.custom_vjp(_transform)
_transformed.defvjp(lambda x: (_transform(x), None), _transform_gradient)
