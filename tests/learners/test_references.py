"""Published figures, other libraries' answers, and the formulas written out slowly."""

import math
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import feature_extraction, naive_bayes
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB as BatchGaussianNB

from stream_nb.learners import AODE, SPODE, GaussianNB, NaiveBayes
from tests.learners.streams import accuracy, read_events, replay, replay_one_by_one, taught


def melons(data, *, numbers):
    events = read_events(data / "watermelon.csv")
    return [
        ({k: v for k, v in x.items() if k != "编号" and (numbers or isinstance(v, str))}, y)
        for x, y in events
    ]


@pytest.mark.parametrize(
    ("model", "numbers", "expected"),
    [
        (NaiveBayes(alpha=0, var_smoothing=0), True, 0.9990210154),
        (NaiveBayes(alpha=1), False, 0.9448474408),
        (SPODE(parent="敲声"), False, 0.8848583763),
        (AODE(min_parent_count=1), False, 0.9632993650),
        (AODE(min_parent_count=18), False, 0.9448474408),
    ],
)
def test_watermelon(data, model, numbers, expected):
    events = melons(data, numbers=numbers)
    assert taught(model.clone(), events).predict_proba_one(events[0][0])["是"] == pytest.approx(
        expected, abs=1e-10
    )


def test_only_maximum_likelihood_rules_a_class_out(data):
    events = melons(data, numbers=False)
    crisp = {**events[0][0], "敲声": "清脆"}
    assert taught(NaiveBayes(alpha=0), events).predict_proba_one(crisp)["是"] == 0
    assert taught(NaiveBayes(alpha=1), events).predict_proba_one(crisp)["是"] > 0


def test_iris():
    X, X_test, y, y_test = train_test_split(*load_iris(return_X_y=True), random_state=20190308, test_size=0.3)
    exact, default = GaussianNB(var_smoothing=0), GaussianNB()
    for model in (exact, default):
        model.learn_many(pd.DataFrame(X), y)
        assert (model.predict_many(pd.DataFrame(X_test)) == y_test).sum() == 42
    expected = BatchGaussianNB(var_smoothing=0).fit(X, y).predict_proba(X_test)
    np.testing.assert_allclose(exact.predict_proba_many(pd.DataFrame(X_test))[[0, 1, 2]], expected, rtol=1e-9)


@pytest.mark.parametrize("name", ["car", "kr-vs-kp", "nursery", "vote"])
def test_weka(data, name):
    frame, model = pl.read_csv(data / f"{name}.csv.gz", infer_schema=False), AODE()
    expected = pl.read_csv(data.parent / "reference" / f"weka-aode-{name}.csv", infer_schema_length=None)
    learned = frame.filter(np.arange(len(frame)) % 10 != 9)
    model.learn_many(learned[:, :-1], learned[:, -1])
    proba = model.predict_proba_many(frame[expected["row"], :-1])
    np.testing.assert_allclose(proba[expected.columns[1:]], expected[:, 1:], rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "learner", "least"),
    [("elec2", NaiveBayes, 0.72), ("elec2", AODE, 0.75), ("adult", NaiveBayes, 0.80), ("adult", AODE, 0.82)],
)
def test_accuracy(data, name, learner, least):
    events = [(x, str(y)) for x, y in read_events(data / f"{name}.csv.gz")]
    assert accuracy(replay(learner(), events), events) >= least


def test_spam_is_found_as_well_as_by_river(data):
    events = read_events(data / "sms-spam.csv.gz")
    (field,) = events[0][0]
    peer = feature_extraction.BagOfWords(on=field) | naive_bayes.MultinomialNB()
    least = accuracy(replay_one_by_one(peer, events), events)
    for learner in (NaiveBayes, SPODE, AODE):
        assert accuracy(replay(learner(text=[field]), events), events) >= least


def by_the_formulas(events, weights, x, alpha, parents):
    """The sum of the SPODEs of `parents`, or naive Bayes if there are none."""

    def n(label=None, having=(), **values):
        return sum(
            weight
            for (row, y), weight in zip(events, weights, strict=True)
            if label in (None, y) and all(name in row for name in having) and values.items() <= row.items()
        )

    def size(name):
        return len({row[name] for row, _ in events if name in row})

    def children(label, **given):
        return math.prod(
            (n(label, **given, **{name: value}) + alpha) / (n(label, [name], **given) + alpha * size(name))
            for name, value in x.items()
            if name not in given and n(**{name: value})
        )

    classes = {y for _, y in events}
    joint = {
        label: sum(
            (n(label, **{name: x[name]}) + alpha)
            / (n(having=[name]) + alpha * len(classes) * size(name))
            * children(label, **{name: x[name]})
            for name in parents
            if name in x and n(**{name: x[name]})
        )
        or (n(label) + alpha) * children(label)
        for label in classes
    }
    return {label: value / sum(joint.values()) for label, value in joint.items()}


ROWS = st.dictionaries(st.sampled_from("pqr"), st.sampled_from("012"))


@given(
    events=st.lists(st.tuples(ROWS, st.sampled_from("abc")), max_size=30),
    x=ROWS,
    alpha=st.sampled_from([0.5, 1]),
    half_life=st.sampled_from([None, 0.2, 10]),
)
def test_weights_and_forgetting_follow_the_formulas(events, x, alpha, half_life):
    events = [(dict.fromkeys("pqr", "0"), "a"), *events]
    given = [1 + at % 3 / 2 for at in range(len(events))]
    weights = [w * 0.5 ** ((len(events) - 1 - at) / (half_life or math.inf)) for at, w in enumerate(given)]
    shared = {"alpha": alpha, "half_life": half_life}
    for model, parents in [
        (NaiveBayes(**shared), ""),
        (SPODE("q", **shared), "q"),
        (AODE(0, **shared), "pqr"),
    ]:
        for (row, y), w in zip(events, given, strict=True):
            model.learn_one(row, y, w)
        assert model.predict_proba_one(x) == pytest.approx(
            by_the_formulas(events, weights, x, alpha, parents)
        )


def test_forgetting_gaussians_equal_a_weighted_fit():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    X, model = pd.DataFrame(rng.normal(y[:, None], 2, (3000, 3))), GaussianNB(var_smoothing=0, half_life=10)
    model.learn_many(X, y)
    peer = BatchGaussianNB(var_smoothing=0).fit(X, y, 0.5 ** (np.arange(3000)[::-1] / 10))
    np.testing.assert_allclose(model.predict_proba_many(X)[[0, 1]], peer.predict_proba(X), rtol=1e-9)


def test_rescaling_the_pair_table_changes_no_answer():
    rng = random.Random(0)
    events = [({"x": rng.gauss(at % 2, 1), "c": rng.choice("pq")}, at % 2) for at in range(2700)]
    # The unit passes its limit, and all is rescaled, 128 half-lives in. Weightless history moves that moment.
    early = taught(AODE(half_life=20), [({}, 0), ({}, 1)] * 500 + events)
    late = taught(AODE(half_life=20), events)
    assert early.predict_proba_one(events[0][0]) == pytest.approx(late.predict_proba_one(events[0][0]))


def test_words_are_counted_and_tags_are_a_set():
    model = taught(
        NaiveBayes(text=["note"]), [({"note": "Win, WIN £5 好瓜"}, "a"), ({"note": "ÉTÉ win"}, "b")]
    )
    # Six distinct words; class a has six in all, and class b two.
    a, b = (3 / 12) ** 2 * (1 / 12) * (2 / 12), (2 / 8) ** 2 * (2 / 8) * (1 / 8)
    assert model.predict_proba_one({"note": "win été win 瓜"})["a"] == pytest.approx(a / (a + b))
    model = taught(NaiveBayes(), [({"tags": ["x", "x", "y z"]}, "a"), ({"tags": {"y z"}}, "b")])
    assert model.predict_proba_one({"tags": ("x", "x")})["a"] == pytest.approx((2 / 4) / (2 / 4 + 1 / 3))
