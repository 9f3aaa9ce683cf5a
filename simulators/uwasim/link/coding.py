"""A row of channel bits as one codeword: convolved, punctured to its rate, and interleaved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from uwadata.arrays import Array, Bools, Floats, Ints
from uwadata.errors import UserError
from uwasim.link.viterbi import MEMORY, MOST_SOFT, OUTPUTS, convolve, viterbi

# Which of each step's two outputs are sent, as in IEEE 802.11.
PUNCTURING = {
    "1/2": ((1, 1),),
    "2/3": ((1, 1), (1, 0)),
    "3/4": ((1, 1), (1, 0), (0, 1)),
}
_LEVELS_A_NAT = 8


@dataclass(frozen=True)
class Code:
    """The K = 7 convolutional code at a `rate` such as "3/4", in codewords of `n_bits`.

    >>> code = Code("1/2", 1344)
    >>> code.n_information_bits
    666
    >>> message = np.arange(666)[None] % 3 == 0
    >>> bool((code.decode(code.encode(message) - 0.5) == message).all())
    True
    """

    rate: str
    n_bits: int

    def __post_init__(self) -> None:
        if self.n_information_bits < 1:
            raise UserError(
                f"A block of {self.n_bits} bits is too short for the code of rate {self.rate}, "
                "whose six closing zeros would fill it. "
                "Raise modem.subcarriers or modem.training_interval."
            )

    @property
    def n_information_bits(self) -> int:
        return len(self._is_sent) - MEMORY

    def encode(self, message: Bools) -> Bools:
        """From (row, information bit) to (row, channel bit). A bit that is left over is zero."""
        bits = np.zeros((len(message), self.n_bits), bool)
        bits[:, self._places] = convolve(message)[:, self._is_sent]
        return bits

    def decode(self, soft: Floats) -> Bools:
        """The likeliest messages, from each channel bit's ln P(1) / P(0), as (row, channel bit).

        It is fastest on several hundred rows at once.
        """
        return viterbi(self.by_step(quantised(soft)))

    def count_errors(self, margins: Ints) -> Ints:
        """How many information bits are wrong after decoding, from `margins` of (..., channel bit).

        The code is linear, so any codeword suffers the same errors from the same margins. A random
        one is decoded, because the decoder breaks ties in favour of zeros.
        """
        n_errors = np.zeros(margins.shape[:-1], np.int32)
        in_doubt = margins.min(axis=-1) <= 0
        message, signs = self._example
        decoded = viterbi(self.by_step(margins[in_doubt] * signs))
        n_errors[in_doubt] = np.count_nonzero(decoded != message, axis=-1)
        return n_errors

    def fails(self, margins: Ints) -> Bools:
        """Whether `count_errors` would find any. It decodes only the rows that are in doubt."""
        by_step, n_bits = self.by_step(margins), self.n_information_bits
        one_bit_wrong = np.argwhere(convolve(np.ones(1, bool)))
        lead = sum(by_step[..., delay : delay + n_bits, output] for delay, output in one_bit_wrong)
        failed = np.asarray(np.min(lead, axis=-1) < 0)  # a message one bit away is likelier
        failed[~failed] = self.count_errors(margins[~failed]) > 0
        return failed

    def is_codeword(self, bits: Bools) -> Bools:
        """For each row of `bits`, whether some message is encoded so."""
        received = self.by_step(bits).transpose(1, 2, 0)
        message = np.empty((self.n_information_bits, len(bits)), bool)
        register = np.zeros(len(bits), np.intp)
        # Either output is the input plus a function of the state, so it gives the input away.
        for step, output in enumerate(self._is_sent[: len(message)].argmax(axis=1).tolist()):
            register = 2 * register % len(OUTPUTS)
            message[step] = received[step, output] ^ OUTPUTS[register, output]
            register += message[step]
        return np.asarray((self.encode(message.T) == bits)[:, self._places].all(axis=-1))

    def by_step(self, values: Array) -> Array:
        """Undo the interleaver, and give (row, step, output) with zeros where bits were dropped."""
        sources = np.zeros(self._is_sent.shape, np.intp)
        sources[self._is_sent] = self._places
        return np.asarray(values.take(sources, axis=-1) * self._is_sent)

    @cached_property
    def _is_sent(self) -> Bools:
        """With axes (step, output), for as many steps as fit."""
        is_sent = np.resize(np.array(PUNCTURING[self.rate], bool), (self.n_bits, 2))
        return np.asarray(is_sent[is_sent.sum(axis=1).cumsum() <= self.n_bits])

    @cached_property
    def _places(self) -> Ints:
        """The interleaver. It is random, as a regular one could fall in step with an echo's fades.

        PCG64's raw numbers are the same in every release of NumPy, so recordings stay readable.
        """
        return np.random.PCG64(0).random_raw(self.n_bits).argsort()[: self._is_sent.sum()]

    @cached_property
    def _example(self) -> tuple[Bools, Ints]:
        """A random message, and its codeword as 1 and -1."""
        message = np.random.PCG64(1).random_raw((1, self.n_information_bits)) % 2 > 0
        return message, 2 * self.encode(message).astype(np.int16) - 1


code_of = lru_cache(maxsize=32)(Code)


class Codewords(NamedTuple):
    """Received rows that are still to be decoded. `margins` are as `margins_of` gives them."""

    code: Code
    margins: Ints


def in_batches(judge: Callable[[Code, Ints], Array], packets: Sequence[Codewords]) -> list[Array]:
    """What a method such as `Code.fails` says of each packet's rows, in one call a code."""
    answers = {}
    for code in {packet.code for packet in packets}:
        alike = {n: packet.margins for n, packet in enumerate(packets) if packet.code == code}
        rows = [margins.reshape(-1, code.n_bits) for margins in alike.values()]
        parts = np.split(judge(code, np.concatenate(rows)), np.cumsum([*map(len, rows)])[:-1])
        for (n, margins), part in zip(alike.items(), parts, strict=True):
            answers[n] = part.reshape(margins.shape[:-1])
    return [answers[n] for n in range(len(packets))]


@cache
def distance_spectrum(rate: str, most: int) -> Floats:
    """For each distance up to `most`, how many error events start at a step, on average.

    An error event is a path that leaves the sent one and joins it again. Their chances add up to
    the union bound.
    """
    pattern, n_states = np.array(PUNCTURING[rate]), len(OUTPUTS) // 2
    # The distance that a path had before a step, by (phase of the pattern, register, distance).
    before = np.arange(most + 1) - (pattern @ OUTPUTS.T)[..., None]
    paths = np.zeros((len(pattern), n_states, most + 1))
    paths[:, 0, 0], events = 1 / len(pattern), np.zeros(most + 1)
    while paths.any():
        longer = np.take_along_axis(paths.repeat(2, axis=1), before, -1) * (before >= 0)
        longer[:, 0] = 0  # this one never left
        paths = np.roll(longer[:, :n_states] + longer[:, n_states:], 1, axis=0)
        events += paths[:, 0].sum(axis=0)
        paths[:, 0] = 0
    return events


def quantised(soft: Floats) -> Ints:
    """Log-likelihood ratios as the decoder takes them: in eighths, and at most 32 in size."""
    return np.rint(np.clip(soft * _LEVELS_A_NAT, -MOST_SOFT, MOST_SOFT)).astype(np.int16)


def margins_of(soft: Floats, bits: Bools) -> Ints:
    """How firmly each soft bit sides with the bit that was sent. A wrong one is negative."""
    return np.asarray(quantised(soft) * (2 * bits.view(np.int8) - 1))
