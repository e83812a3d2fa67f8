import os
import subprocess
import sys
from pathlib import Path

SCRIPT = """
import sys
from stream_nb.learners import LEARNERS
assert not {"pandas", "scipy.stats", "river.metrics", "river.naive_bayes"} & sys.modules.keys()

from tests.learners.streams import messy_events, replay, replay_one_by_one
events = messy_events(0, 80, values=40, fields=30, classes=8)
for learner in LEARNERS.values():
    make = lambda: learner(text=["note"], max_values=6, memory_mb=0.1)
    assert replay(make(), events) == replay_one_by_one(make(), events)

import polars as pl
X, model = pl.DataFrame({"a": range(600), "b": [0.5, None, 2.0] * 200}), LEARNERS["nb"]()
model.learn_many(X, [0, 1, 2] * 200)
assert model.predict_many(X)[:3].to_list()[::2] == [0, 2]
"""


def test_kernels_stay_within_their_arrays():
    """Compiled code checks no bounds, but numpy does."""
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-W", "ignore::RuntimeWarning", "-c", SCRIPT]
    result = subprocess.run(
        command, env=environment, cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
