"""The adaptive kernel on two threads against the same kernel, an event at a time."""

import subprocess
import sys
import threading
import time
from itertools import pairwise

import numpy as np
import pytest

from stream_nb.learners import AdaptiveAODE
from stream_nb.learners.adaptive import relay
from tests.learners.streams import (
    feature_frame,
    frozen,
    messy_events,
    replay,
    replay_one_by_one,
    steps_for,
    taught,
)


def rescaled_events(count):
    """Numbers that keep changing scale, and one with a long tail: the prototypes must follow them."""
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=count).tolist()
    return [
        ({f"x{n}": rng.normal(y + at * n / 50) for n in range(6)} | {"tail": rng.lognormal(y, 1.5)}, f"c{y}")
        for at, y in enumerate(labels)
    ]


@pytest.mark.parametrize("page_bytes", [1, 3000, 100_000])
@pytest.mark.parametrize("events", [messy_events(0, 1500), rescaled_events(1500)], ids=["messy", "rescaled"])
def test_the_size_of_a_page_changes_nothing(events, page_bytes, monkeypatch):
    monkeypatch.setattr(relay, "PAGE_BYTES", page_bytes)
    batched, single, threads = AdaptiveAODE(), AdaptiveAODE(), threading.active_count()
    assert replay(batched, events) == replay_one_by_one(single, events)
    assert frozen(batched) == frozen(single)
    assert threading.active_count() <= threads


@pytest.fixture
def lagging(monkeypatch):
    """Small pages, blended so slowly that the counting of each batch ends well ahead."""
    put = relay._Follower.put

    def put_late(follower, call):
        put(follower, lambda: (time.sleep(0.002), call()))

    monkeypatch.setattr(relay, "PAGE_BYTES", 10_000)
    monkeypatch.setattr(relay._Follower, "put", put_late)


def start(model, events):
    rows, labels = zip(*events, strict=True)
    return model.start(feature_frame(rows), steps_for(labels))


@pytest.mark.usefixtures("lagging")
@pytest.mark.parametrize("events", [messy_events(0, 1500), rescaled_events(1500)], ids=["messy", "rescaled"])
def test_a_batch_may_start_before_the_last_is_answered(events):
    overlapped, in_turn = AdaptiveAODE(), AdaptiveAODE()
    parts = [events[a:b] for a, b in pairwise([0, 2, 300, 500, 501, 700, 705, 900, 1100, 1300, 1500])]
    coming = [start(overlapped, part) for part in parts]
    for part, scored in zip(parts, coming, strict=True):
        np.testing.assert_array_equal(scored().proba, start(in_turn, part)().proba)
    assert frozen(overlapped) == frozen(in_turn)


@pytest.mark.usefixtures("lagging")
@pytest.mark.parametrize(
    "use",
    [
        frozen,
        lambda model: model.predict_proba_one({"x1": 3.0}),
        lambda model: replay(model, [({"x1": 3.0, "new": "field"}, "new class")] * 50),
    ],
    ids=["saving", "one event", "growing"],
)
def test_every_other_call_sees_all_of_a_started_batch(use):
    events, model = rescaled_events(600), AdaptiveAODE()
    replay(model, events[:300])
    model.predict_proba_one({"x1": 3.0})
    start(model, events[300:])
    assert use(model) == use(taught(AdaptiveAODE(), events))


def test_prototypes_follow_a_change_of_scale():
    rng = np.random.default_rng(1)
    model = AdaptiveAODE()
    replay(model, [({"x": rng.normal(10 + 4 * (at % 2), 0.1)}, f"c{at % 2}") for at in range(200)])
    own = model._engine.own
    before = own.counting.features["scale"][0]
    replay(model, [({"x": rng.normal(12, 0.1)}, "between") for _ in range(600)])
    own = model._engine.own
    centre, scale = own.counting.features[["centre", "scale"]][0].tolist()
    assert scale < 0.8 * before
    busiest = own.blending.classes["support"][:2].argmax(axis=1)
    assert centre + scale * own.blending.prototypes[[0, 1], 0, busiest] == pytest.approx([10, 14], abs=0.3)


def test_an_interrupted_batch_leaves_the_model_of_its_first_events(monkeypatch):
    put, calls = relay._Follower.put, iter(range(20))

    def interrupted(follower, call):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        put(follower, call)

    monkeypatch.setattr(relay, "PAGE_BYTES", 10_000)
    monkeypatch.setattr(relay._Follower, "put", interrupted)
    model, events = AdaptiveAODE(), rescaled_events(1500)
    with pytest.raises(KeyboardInterrupt):
        replay(model, events)
    learned = model._engine.marginals.head["events"]
    assert 0 < learned < len(events)
    assert frozen(model) == frozen(taught(AdaptiveAODE(), events[:learned]))


def test_a_thread_may_learn_after_the_main_one_has_ended():
    program = """
import threading, numpy as np, polars as pl
from stream_nb import AdaptiveAODE
X, model = pl.DataFrame({"x": np.arange(20_000.0) % 7}), AdaptiveAODE()
model.learn_many(X[:10], [1] * 10)
def learn():
    threading.main_thread().join()
    model.learn_many(X, X["x"].to_numpy() // 4)
    print(model.predict_one({"x": 6.0}), model.predict_one({"x": 1.0}))
threading.Thread(target=learn).start()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=300)
    assert done.stdout.split() == ["1", "0.0"], done.stderr
