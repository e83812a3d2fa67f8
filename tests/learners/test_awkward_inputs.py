"""The contract on awkward inputs, for every learner through every interface."""

import math
import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stream_nb.learners import AODE, SPODE, CategoricalNB, GaussianNB, NaiveBayes
from tests.learners.streams import ByDicts, ByPandas, ByRun, accuracy, frozen, replay, steps_for, taught

B = [(0.5, "a"), (1.5, "a"), (2.5, "a"), (10.5, "b"), (11.5, "b"), (12.5, "b")]


@pytest.fixture(params=[ByDicts, ByPandas, ByRun])
def via(request):
    return request.param


def column(pairs, **others):
    return [({"x": x, **others}, y) for x, y in pairs]


def winner(proba):
    assert math.isclose(sum(proba.values()), 1)
    return max(proba, key=proba.get)


@pytest.mark.parametrize("asked", [0.1, 8.0])
def test_a_constant_column_is_no_evidence(of_numbers, via, asked):
    model = via.teach(of_numbers(), column(B, constant=0.1))
    assert winner(via.ask(model, {"x": 11.5, "constant": asked})) == "b"


def test_a_huge_useless_column_does_not_drown_a_small_one(of_numbers, via):
    events = [({"x": x, "noise": 1e9 * (at % 3)}, y) for at, (x, y) in enumerate(B)]
    assert winner(via.ask(via.teach(of_numbers(), events), {"x": 11.5, "noise": 1e9})) == "b"


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e12, 0), (1e-12, 0), (1e100, 0), (1e-100, 0), (1, 1e9), (1, -1e9)]
)
@pytest.mark.parametrize("repeats", [1, 20])
def test_units_do_not_matter(of_numbers, via, scale, shift, repeats):
    def answer(scale, shift):
        events = [({"x": x * scale + shift, "other": at % 5}, y) for at, (x, y) in enumerate(B * repeats)]
        return via.ask(via.teach(of_numbers(), events), {"x": 6.25 * scale + shift, "other": 1})

    assert answer(scale, shift) == pytest.approx(answer(1, 0), abs=1e-5)


@pytest.mark.parametrize(
    ("pairs", "asked", "expected"),
    [
        ([(0.0, "a")] * 3 + [(-4.5, "b"), (0.5, "b"), (4.5, "b")], 0.0, "a"),
        ([(0.5, "a"), (10.5, "b")], 10.5, "b"),
        ([(x, "good") for x in (10, 20, 30)] * 33 + [(x, "fraud") for x in (100, 200, 300)], 5000, "fraud"),
        ([(10 + x / 5, "good") for x in range(99)] + [(x, "fraud") for x in (100, 200, 300)], 1e90, "fraud"),
    ],
    ids=["no variance", "one row each", "far out", "sorted and very far out"],
)
def test_degenerate_gaussians(of_numbers, via, pairs, asked, expected):
    assert winner(via.ask(via.teach(of_numbers(), column(pairs)), {"x": asked})) == expected


@pytest.mark.parametrize("odd", [math.nan, math.inf, -math.inf, None])
def test_a_value_that_is_no_number_is_missing(learner, via, odd):
    events = [({"x": x, "z": x % 2}, y) for x, y in B]
    plain = via.teach(learner(), [*events, ({"x": 1.5}, "a")])
    model = via.teach(learner(), [*events, ({"x": 1.5, "z": odd, "new": odd}, "a")])
    assert frozen(model) == frozen(plain)
    assert via.ask(model, {"x": 2.5, "z": odd}) == via.ask(plain, {"x": 2.5})


@pytest.mark.parametrize("odd", [pd.NA, pd.NaT, np.float32("nan"), np.datetime64("NaT", "s"), []])
def test_other_spellings_of_missing(of_both, odd):
    assert frozen(taught(of_both(), column(B, z=odd))) == frozen(taught(of_both(), column(B)))


@pytest.mark.parametrize("huge", [1e300, -1e155])
def test_a_magnitude_that_would_overflow_is_missing(of_numbers, via, huge):
    model = via.teach(of_numbers(), column([(huge, "a"), *B * 300]))
    assert winner(via.ask(model, {"x": 11.5})) == "b"
    assert via.ask(model, {"x": huge}) == via.ask(model, {})


def test_an_integer_beyond_floats_is_missing(of_numbers):
    assert frozen(taught(of_numbers(), column(B, z=10**400))) == frozen(taught(of_numbers(), column(B)))


@pytest.mark.parametrize("unseen", [{"colour": "teal"}, {"note": "quite new"}, {"tags": ["new"]}, {"z": "1"}])
def test_what_no_class_has_seen_is_missing(of_categories, via, unseen):
    a = {"size": "s", "colour": "red", "note": "the usual words", "tags": ["old"]}
    b = {"size": "l", "colour": "blue", "note": "rare", "tags": ["odd"]}
    model = via.teach(of_categories(text=["note"]), [(a, "a")] * 99 + [(b, "b")])
    assert via.ask(model, {"size": "s", **unseen}) == via.ask(model, {"size": "s"})
    assert winner(via.ask(model, unseen)) == "a"


@pytest.mark.parametrize(
    "late",
    [
        lambda at: 5.0,
        lambda at: at % 7 * 1e-6,
        lambda at: "same" if at % 9 else f"v{at}",
        lambda at: [f"t{at % 2}"],
    ],
    ids=["constant", "narrow", "category", "tags"],
)
def test_a_late_feature_of_one_class_does_not_overrule(of_both, via, late):
    events = [({"x": "p"}, "a"), ({"x": "q"}, "b")] * 200 + [
        ({"x": "p", "z": late(at)}, "a") for at in range(300)
    ]
    model = via.teach(of_both(), [*events, *events[:2] * 5])
    for at in (0, 1):
        assert winner(via.ask(model, {"x": "q", "z": late(at)})) == "b"
        assert winner(via.ask(model, {"x": "p", "z": late(at)})) == "a"


def test_a_class_and_a_feature_may_come_late(learner):
    model = ByRun.teach(learner(), column(B * 1700))
    ByRun.teach(model, [({"x": 30.5, "z": at % 2}, "cd"[at % 2]) for at in range(400)])
    assert [model.predict_one({"x": 30.5, "z": z}) for z in (0, 1)] == ["c", "d"]


@pytest.mark.parametrize(
    "arguments",
    [
        ({"new": 1.0, "x": {"nested": 1}}, "c"),
        ({"new": 1.0}, ["unhashable"]),
        ({"new": 1.0}, "c", -1),
        ({"new": 1.0}, "c", math.nan),
        ({"new": 1.0}, "c", math.inf),
        ({"new": 1.0}, "c", "heavy"),
    ],
)
def test_a_refused_event_changes_nothing(learner, arguments):
    model = taught(learner(), column(B))
    before = frozen(model)
    with pytest.raises((TypeError, ValueError)):
        model.learn_one(*arguments)
    assert frozen(model) == before


def test_predicting_changes_nothing(of_both, via):
    model = via.teach(of_both(text=["note"]), column(B, colour="red", note="some words"))
    before = frozen(model), pickle.dumps(model)
    for x in ({}, {"x": 1e300}, {"x": "word", "colour": "new", "note": "new", "tags": ["new"], "z": 1.0}):
        via.ask(model, x)
        model.debug_one(x)
    assert (frozen(model), pickle.dumps(model)) == before


@pytest.mark.parametrize("label", [None, math.nan, np.float32("nan"), pd.NA])
@pytest.mark.parametrize("way", [ByDicts, ByPandas])
def test_a_missing_label_is_no_class(learner, way, label):
    assert frozen(way.teach(learner(), column([(1.0, label), *B]))) == frozen(way.teach(learner(), column(B)))


@pytest.mark.parametrize("as_categories", [False, True])
def test_two_thousand_features(of_both, as_categories):
    rng = np.random.default_rng(0)
    labels = np.arange(60) % 2
    values = rng.normal(labels[:, None], 1, (60, 2000))
    frame = pl.DataFrame(values > 0.5 if as_categories else values)
    model = of_both(memory_mb=16)
    model.learn_many(frame[:50], labels[:50])
    assert model.predict_many(frame[50:]).to_list() == labels[50:].tolist()
    assert np.allclose(model.predict_proba_many(frame[50:]).to_numpy().sum(axis=1), 1)
    assert model.nbytes <= 16 * 2**20


def test_endless_ids_level_off_and_frequent_values_stay(of_categories):
    model, sizes = of_categories(max_values=500), []
    for part in range(6):
        frequent = "early" if part < 4 else "late"
        ids = [frequent if at % 20 == 0 else f"id{part}-{at}" for at in range(5000)]
        model.run(pl.DataFrame({"c:id": ids}), steps_for(["a" if name[:2] == "id" else "b" for name in ids]))
        sizes.append(model.nbytes)
        assert model.predict_one({"id": frequent}) == "b"
    assert max(sizes[3:]) <= max(sizes[:3])


def test_endless_features_classes_and_tokens_stay_within_the_limit(of_both):
    model = of_both(memory_mb=1, text=["note"])
    for at in range(1500):
        x = {"steady": at % 2, f"n{at}": 1.0, f"c{at}": "v" * 1000, "note": f"a{at} b{at} c{at}"}
        model.learn_one(x, at % 2 if at % 25 else at)
        assert model.nbytes <= 2**20
    assert [model.predict_one({"steady": steady}) for steady in (0, 1)] == [0, 1]


@pytest.mark.parametrize(
    "nuisance",
    [
        lambda at, rng: f"id-{at}",
        lambda at, rng: at,
        lambda at, rng: -at,
        lambda at, rng: 1.8e9 + at + rng.random() * 5,
        lambda at, rng: " ".join(rng.choices("one two three four five six".split(), k=9)),  # noqa: SIM905
    ],
    ids=["string id", "counter", "countdown", "timestamp", "free text"],
)
def test_undeclared_ids_times_and_text_do_no_harm(of_both, nuisance):
    rng = random.Random(0)
    labels = rng.choices(range(4), [20, 10, 2, 1], k=3000)
    events = [({"x": rng.gauss(y, 0.6), "colour": str(y + rng.randrange(3))}, str(y)) for y in labels]
    noisy = [({**x, "z": nuisance(at, rng)}, y) for at, (x, y) in enumerate(events)]
    assert accuracy(replay(of_both(), noisy), events) >= accuracy(replay(of_both(), events), events) - 0.005


def test_many_narrow_classes_are_told_apart(of_numbers):
    rng = random.Random(0)
    events = [({"x": rng.gauss(y, 0.2)}, str(y)) for y in rng.choices(range(200), k=4000)]
    assert accuracy(replay(of_numbers(), events)[2000:], events[2000:]) > 0.9


def test_a_clock_far_beyond_what_was_learned_is_no_evidence(of_numbers):
    rng = random.Random(0)
    events = [
        ({"x": rng.gauss(y, 0.3), "time": 1.8e9 + at}, y) for at, y in enumerate(rng.choices([0, 1], k=500))
    ]
    model = taught(of_numbers(), events)
    assert [model.predict_one({"x": x, "time": 1.9e9}) for x in (0, 1)] == [0, 1]


@pytest.mark.parametrize("stationary", [NaiveBayes, SPODE, AODE])
def test_a_sorted_feature_that_tells_the_class_is_no_clock(stationary):
    model = taught(stationary(), column([(at, at >= 140) for at in range(200)], other=1))
    assert [model.predict_one({"x": x, "other": 1}) for x in (0, 199)] == [False, True]


def test_booleans_and_declared_numbers_are_their_spellings(of_both):
    model = taught(
        of_both(categorical=["zip"]),
        [({"ok": "true", "zip": "7995"}, 1), ({"ok": "false", "zip": "12.5"}, 0)],
    )
    for name, spelled, others in [
        ("ok", "true", [True, np.True_]),
        ("zip", "7995", [7995, 7995.0]),
        ("zip", "12.5", [12.5]),
    ]:
        for other in others:
            expected = model.predict_proba_one({name: spelled})
            assert model.predict_proba_one({name: other}) == ByPandas.ask(model, {name: other}) == expected
            assert expected != model.predict_proba_one({})
    assert model.predict_proba_one({"ok": 1}) == model.predict_proba_one({})


def test_the_forms_for_one_kind():
    with pytest.raises(TypeError, match="'colour' is a str, not a number"):
        GaussianNB().learn_one({"colour": "red"}, "a")
    assert taught(GaussianNB(), column([(True, "a"), (False, "b")])).predict_one({"x": 0.1}) == "b"
    assert taught(CategoricalNB(), column(B)).predict_proba_one({"x": 11.4}) == {"a": 0.5, "b": 0.5}
