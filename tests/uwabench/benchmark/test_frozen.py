"""The suites of version 1.0 stay as they are. A change belongs in a new suite: docs/stability.md.

test_shipped.py checks that today's code gives the shipped tasks, and this that those are 1.0's.
"""

import numpy as np
import pytest

from uwabench.results.shipped import shipped_suites
from uwadata.provenance import digest

# The number of tasks, a hash of their recipes and splits, and the mean BER of their data.
FROZEN = {
    "core": (53, "d265efa42d5c84e6", 0.04360),
    "paper": (10, "26b8aaa1b29669bc", 0.06131),
    "stress": (52, "7352109d67160ffe", 0.09009),
    "receivers": (57, "4d04e875cd3f1971", 0.03550),
    "measured": (16, "9a78fbfc14be6cda", 0.12236),
    "adaptation": (9, "75584b1203f1fd55", 0.05502),
    "quick": (4, "491d0a9be130b3b6", 0.05967),
}


def test_the_frozen_suites_keep_their_tasks_and_data():
    suites = {suite.name: suite.tasks for suite in shipped_suites()}
    for name, (n_tasks, identity, ber) in FROZEN.items():
        tasks = suites[name]
        assert (len(tasks), digest([task.identity for task in tasks])[:16]) == (n_tasks, identity)
        mean = np.mean([task.data[0].packet_statistics[:, 0].mean() for task in tasks])
        assert mean == pytest.approx(ber, rel=1e-3), name
