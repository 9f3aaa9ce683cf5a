"""A policy that reads only acknowledgements: down after a failure, up after a run of successes.

uwabench run adaptation --model examples/step_up.py:StepUp
"""

import uwabench

RUN = 8


class StepUp(uwabench.Policy):
    def fit(self, episodes):
        self.first_mode = episodes.goodput.mean(axis=(0, 1)).argmax()

    def choose(self, history):
        if not len(history):
            return self.first_mode
        mode, fastest = history.mode[-1], len(history.rate_bps) - 1
        if not history.delivered[-1]:
            return max(mode - 1, 0)
        in_a_row = (history.mode[-RUN:] == mode) & history.delivered[-RUN:]
        return min(mode + 1, fastest) if in_a_row.sum() == RUN else mode
