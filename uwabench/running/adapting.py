"""One model or policy on a fold of episodes. The test outcomes never enter a user's process."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np

from uwabench.cirs.inputs import Inputs
from uwabench.models.policies.playing import Played, Referee
from uwabench.running.entrants import Model
from uwabench.running.fitting import Outcome, fit_and_play, training_pair
from uwabench.running.serving import served
from uwabench.tasks.adaptation import EpisodeFold
from uwabench.tasks.episodes import Episodes, as_fitted
from uwadata.dataset import Dataset
from uwadata.errors import UserError


def play_fold(model: Model, seed: int, train: Dataset, fold: EpisodeFold) -> Outcome:
    waveform, tested = model.uses_waveform_features, fold.test.source.data
    practice, test = (Episodes.of(data, waveform) for data in (fold.practice.data, tested))
    referee = Referee(test, test.X)

    def test_rows() -> Inputs:
        referee.frames()  # which refuses while there is a frame left to send
        return as_fitted(test.X[fold.shuffled_test().rows])

    serve = nullcontext if model.is_built_in else served
    with serve(referee.send) as send, serve(test_rows) as afterwards:
        links, pair = replace(referee.links, send=send), training_pair(model, train)
        try:
            answer = model.call(
                partial(fit_and_play, model, seed, pair, practice, links, afterwards)
            )
        except UserError as crash:
            return str(crash)
    if isinstance(answer, str):
        return answer
    return Played(**vars(answer.take(np.argsort(fold.shuffle()))), frames=referee.frames())
