"""Decisions, explanations, arguments and the choice of parents."""

import math
import random

import polars as pl
import pytest

from stream_nb.learners import AODE, SPODE, NaiveBayes
from tests.learners.streams import feature_frame, messy_events, replay, steps_for, taught

EVENTS = messy_events(0, 300)
ROWS = [x for x, _ in EVENTS]


def decisions(model):
    """What a model decides through `run`, checked against `predict_one`."""
    chosen = [
        model.classes[at] for at in model.run(feature_frame(ROWS), steps_for([None] * len(ROWS))).prediction
    ]
    assert chosen == [model.predict_one(x) for x in ROWS]
    return chosen


def test_costs_give_the_least_expected_risk(of_both):
    costs = {"class3": {"class2": 9, "class1": 20}, "class0": {"class0": -2}, "absent": {"class1": 5}}
    model = taught(of_both(costs=costs), EVENTS)

    def best(proba):
        return min(
            proba, key=lambda said: sum(p * costs.get(y, {}).get(said, y != said) for y, p in proba.items())
        )

    assert decisions(model) == [best(model.predict_proba_one(x)) for x in ROWS]
    assert decisions(model) != decisions(taught(of_both(), EVENTS))


@pytest.mark.parametrize("threshold", [0.1, 0.9])
def test_a_threshold_decides_for_the_positive_class(of_both, threshold):
    model = taught(of_both(threshold=threshold, positive=1), [(x, "01"[y == "class3"]) for x, y in EVENTS])
    assert decisions(model) == ["01"[model.predict_proba_one(x)["1"] >= threshold] for x in ROWS]


@pytest.mark.parametrize(
    "arguments",
    [
        {"threshold": 0.5},
        {"threshold": 2, "positive": "a"},
        {"threshold": 0.5, "positive": "a", "costs": {}},
        {"costs": [[0, 1], [1, 0]]},
        {"costs": {"a": {"b": math.nan}}},
        {"categorical": ["x"], "numeric": ["x"]},
        {"text": 3},
        {"max_values": 2.5},
        {"memory_mb": "much"},
    ],
)
def test_bad_arguments_are_refused_by_name(learner, arguments):
    with pytest.raises((TypeError, ValueError), match=next(iter(arguments))):
        learner(**arguments)


def test_an_explanation_is_the_move_in_log_odds(of_both):
    model = taught(of_both(), EVENTS)
    x = {"amount": 1.5, "colour": "é4", "tags": ["t2"], "unknown": "u"}
    label = model.predict_one(x)

    def log_odds(row):
        proba = model.predict_proba_one(row)[label]
        return math.log(proba / (1 - proba))

    expected = {name: log_odds(x) - log_odds({**x, name: None}) for name in x}
    assert model.explain_one(x) == pytest.approx(expected, abs=1e-4)
    assert model.explain(feature_frame([{}, x])) == [{}, model.explain_one(x)]
    assert repr(label) in model.debug_one(x)
    assert of_both().explain(feature_frame([x])) == [{}]


def test_informative_features_ranks_evidence_above_ids(of_both):
    rng, model = random.Random(0), of_both()
    assert model.informative_features() == {}
    rows = [
        {"same": str(at % 2), "near": rng.gauss(at % 2, 1), "id": str(at), "noise": rng.random()}
        for at in range(999)
    ]
    replay(model, [(x, x["same"]) for x in rows])
    nats = model.informative_features()
    assert list(nats)[:2] == ["same", "near"]
    assert nats["same"] == pytest.approx(math.log(2), abs=0.01)
    assert nats["id"] < 0.01 and nats["noise"] < 0.01


def keyed_events(count, keys, noise=3):
    """Two features tell the class, but only given `key`."""
    rng, events = random.Random(0), []
    for _ in range(count):
        y, key = rng.randrange(2), rng.choice(keys)
        x = {f"noise{at}": rng.choice("pq") for at in range(noise)}
        hints = {name: str((y + key + (rng.random() < 0.15)) % 2) for name in ("left", "middle", "right")}
        events.append(({**x, **hints, "key": str(key)}, y))
    return events


def test_spode_finds_the_best_parent():
    events = keyed_events(1500, [0, 1])
    chosen, named = taught(SPODE(), events), taught(SPODE("key"), events)
    assert chosen.super_parent == "key"
    assert chosen.predict_proba_one(events[0][0]) == pytest.approx(named.predict_proba_one(events[0][0]))


def test_a_late_frequent_value_becomes_a_parent():
    events = keyed_events(600, range(2, 10**6), 0) + keyed_events(2000, [0, 1], 0)
    model = taught(AODE(), events)
    answers = [model.predict_one({"key": key, "left": "1", "middle": "1", "right": "1"}) for key in "01"]
    assert answers == [1, 0]


def test_explanations_stay_finite_at_certainty():
    model = taught(NaiveBayes(alpha=0), [({"c": "p", "x": 0.0}, "a"), ({"c": "q", "x": 1.0}, "b")])
    assert all(map(math.isfinite, model.explain(pl.DataFrame({"c:c": ["p"], "n:x": [-1e50]}))[0].values()))
