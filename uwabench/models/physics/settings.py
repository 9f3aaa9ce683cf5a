"""The choices behind `hybrid`. Importing this does not load JAX."""

from typing import NamedTuple


class HybridSettings(NamedTuple):
    width: int = 32
    batch_size: int = 128
    steps_a_round: int = 100
    patience: int = 8  # rounds
    learning_rate: float = 3e-3
    weight_decay: float = 0.4
    averaging: float = 0.995  # of the weights, from step to step
    correction_penalty: float = 0.3  # on a correction to the analytic error rate
    kept_correction: float = 1.0  # the share of it that is kept when training ends
    fallback_rate: float = 30.0  # how fast the correction fades outside the range of training
    adapting_rounds: int = 2
    proximal_penalty: float = 2.0  # in `adapt`, on moving the weights; divided by the packets
