"""Results depend on the events and their order, and on nothing else."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_nb.errors import DamagedArchiveError
from stream_nb.learners import GaussianNB, Steps, restore
from tests.learners.streams import (
    feature_frame,
    frozen,
    messy_events,
    reopened,
    replay,
    replay_one_by_one,
    steps_for,
    taught,
)

SITUATIONS = {
    "roomy": ({}, {}),
    "evicting values": ({"max_values": 6}, {"values": 40}),
    "short of memory": ({"memory_mb": 0.1}, {"values": 300, "fields": 60, "classes": 12}),
    "forgetting": ({"half_life": 0.5}, {}),
}


@pytest.mark.parametrize("situation", SITUATIONS)
@settings(max_examples=3)
@given(seed=st.integers(0, 10**6))
def test_batches_restarts_and_single_events_agree_to_the_bit(of_both, situation, seed):
    arguments, shape = SITUATIONS[situation]
    if not arguments.keys() <= of_both()._get_params().keys():
        pytest.skip("the learner has no such setting")
    events, rng = messy_events(seed, 400, **shape), random.Random(seed)
    whole, single, pieces, blind = (of_both(text=["note"], **arguments) for _ in range(4))
    expected, answers = replay(whole, events), []
    while len(answers) < len(events):
        answers += replay(pieces, events[len(answers) :][: rng.choice([1, 7, 100])])
        pieces = rng.choice([reopened, lambda model: pickle.loads(pickle.dumps(model))])(pieces)
    assert answers == expected
    assert replay_one_by_one(single, events) == expected
    assert frozen(whole) == frozen(single) == frozen(pieces) == frozen(taught(blind, events))
    assert all(sum(proba.values()) == pytest.approx(1) for proba in expected[20:])


def test_order_of_columns_and_empty_columns_change_nothing(of_both):
    rows, labels = zip(*messy_events(1, 200), strict=True)
    frame, one, other = feature_frame(rows), of_both(), of_both()
    empty = {"n:none": pl.Float64, "c:amount": pl.String, "t:none": pl.List(pl.String)}
    turned = frame[frame.columns[::-1]].with_columns(
        pl.lit(None, of).alias(name) for name, of in empty.items()
    )
    np.testing.assert_array_equal(
        one.run(frame, steps_for(labels)).proba, other.run(turned, steps_for(labels)).proba
    )
    assert frozen(one) == frozen(other)


def test_late_labels_within_a_call_equal_two_calls(of_both):
    events = [(x, y) for x, y in messy_events(2, 200) if y]
    rows, labels = zip(*events[100:], strict=True)
    frame, learning, count = feature_frame(rows), steps_for(labels, predict=False), len(rows)
    one, two = taught(of_both(), events[:100]), taught(of_both(), events[:100])
    none = np.empty((0, 0), np.float32)
    codes = np.concatenate([np.full(count, -1, np.int32), learning.label])
    together = one.run(frame, Steps(count, np.tile(learning.row, 2), codes < 0, codes, learning.labels), none)
    first = two.run(frame, steps_for([None] * count), none)
    second = two.run(frame, learning, first.scores)
    assert frozen(one) == frozen(two)
    np.testing.assert_array_equal(together.prediction, first.prediction)
    assert np.isnan(second.proba).all() and (second.prediction == -1).all()


def test_a_frame_without_columns_or_rows(learner):
    model = learner()
    assert model.run(pl.DataFrame(), steps_for([])).proba.shape == (0, 0)
    assert model.run(pl.DataFrame(), steps_for(["b", "b", None])).prediction.tolist() == [-1, 0, 0]


def test_steps_that_point_nowhere_are_refused(learner):
    with pytest.raises(ValueError, match="not there"):
        learner().run(pl.DataFrame(), Steps(1, np.array([1]), np.array([True]), np.array([-1], np.int32), []))


@pytest.mark.parametrize("library", ["pandas", "nullable pandas", "polars", "arrow"])
def test_frames_equal_a_loop(of_both, library):
    names = ["amount", "count", "colour", "tags", "note"]
    events = [
        ({"flag": len(x) > 5, **{name: x.get(name) for name in names}}, y) for x, y in messy_events(3, 150)
    ]
    table = pa.Table.from_pylist([{**x, "label": y} for x, y in events])
    frame = {
        "pandas": table.to_pandas,
        "nullable pandas": lambda: table.to_pandas().convert_dtypes().astype({"colour": "category"}),
        "polars": lambda: pl.DataFrame(table),
        "arrow": lambda: table,
    }[library]()
    X = frame.drop(columns="label") if "pandas" in library else frame.drop(["label"])
    weights = np.arange(len(events)) % 3
    one, many = of_both(text=["note"], categorical=["count"]), of_both(text=["note"], categorical=["count"])
    for (x, y), w in zip(events, weights, strict=True):
        one.learn_one(x, y, w)
    many.learn_many(X, frame["label"], weights)
    assert frozen(many) == frozen(one)
    proba = many.predict_proba_many(X)
    assert type(proba) is type(X)
    assert pl.DataFrame(proba).to_dicts() == [one.predict_proba_one(x) for x, _ in events]
    assert pl.Series(many.predict_many(X)).to_list() == [one.predict_one(x) for x, _ in events]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_before_anything_is_learned_and_without_rows(learner, make):
    model, X = learner(), make({"x": [1.0, 2.0]})
    assert pl.Series(model.predict_many(X)).to_list() == [None, None]
    assert model.predict_proba_many(X).shape[1] == 0
    model.learn_many(X[:0], [])
    model.learn_many(X, [3, 4])
    assert model.predict_proba_many(X[:0]).shape == (0, 2)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (pl.Series([True, None, False]), [True, False]),
        (pl.Series([1.5, np.nan, None]), [1.5]),
        (pl.Series([None] * 3), []),
        (pa.chunked_array([["b"], ["a", None]]).dictionary_encode(), ["b", "a"]),
        ([(1, 2), "a", 3], [(1, 2), "a", 3]),
    ],
)
def test_labels_of_a_batch_come_back_as_given(labels, classes):
    model = GaussianNB()
    model.learn_many(pl.DataFrame({"x": [1, 2, 3]}), labels)
    assert model.classes == classes


def test_pandas_keeps_its_index_and_the_labels(learner):
    X, model = pd.DataFrame({0: [1.0, 5.0]}, index=["p", "q"]), learner()
    model.learn_many(X, pd.Series([True, False]))
    assert model.predict_many(X).to_dict() == {"p": True, "q": False}
    assert model.predict_proba_many(X).columns.tolist() == [True, False]


def test_names_and_labels_of_any_kind_survive_saving(of_both):
    x = {1: 2.0, "1": "one", ("a", 2): "\ud800\0", None: ["t"], b"raw": 1, frozenset([1]): True}
    model = taught(of_both(costs={(1, 2): {7: 3}}), [(x, (1, 2)), ({1: 5.0}, 7), ({}, np.False_)])
    assert reopened(model).predict_proba_one(x) == model.predict_proba_one(x)
    assert reopened(model).costs == model.costs


def test_a_state_with_any_table_cut_short_is_refused(of_both):
    state = taught(of_both(), messy_events(4, 50)).state()

    def damage(holder):
        for name, value in holder.items():
            if isinstance(value, dict):
                damage(value)
            elif isinstance(value, np.ndarray) and len(value):
                holder[name] = value[:-1]
                with pytest.raises(DamagedArchiveError):
                    restore(state)
                holder[name] = value

    damage(state)
    assert restore(state).classes


def test_dicts_of_one_layout_with_odd_values_equal_a_frame(of_both):
    """Each follows an ordinary dict, so that it is first tried on the compiled path."""
    odd = [10**400, -1, -1.0, True, None, "", "é\0", "\ud800", 2.5, "2.5", ["t"], np.float64(3)]
    usual = {"whole": 1, "real": 0.5, "word": "w"}
    rows = [row for name in usual for value in odd for row in (usual, {**usual, name: value})]
    rows += [
        usual,
        {"".join(name): value for name, value in usual.items()},
        {"whole": 2, "real": 1.0, "other": "w"},
    ]
    labels = [at % 3 for at in range(len(rows))]
    many = of_both()
    many.learn_many(pd.DataFrame(rows * 2, dtype=object), labels * 2)
    assert frozen(taught(of_both(), zip(rows * 2, labels * 2, strict=True))) == frozen(many)


@pytest.mark.parametrize("arguments", [{}, {"half_life": 2}, {"memory_mb": 0.1}])
def test_long_frames_of_numbers_equal_a_loop(arguments):
    """These are worked column by column."""
    rng = np.random.default_rng(0)
    y = rng.integers(1 + np.arange(1300) // 4 if "memory_mb" in arguments else 3, size=1300)
    X = pd.DataFrame(rng.normal(y[:, None] % 3, 1, (1300, 9))).assign(
        clock=np.arange(1300), constant=2, never=np.nan
    )
    X.loc[::7, 2], X.loc[:700, 4], X.loc[::99, 5] = np.nan, np.nan, 1e200
    rows, labels = (
        X.to_dict("records"),
        [None if at % 11 == 0 else label for at, label in enumerate(y.tolist())],
    )
    one, many = taught(GaussianNB(**arguments), zip(rows, labels, strict=True)), GaussianNB(**arguments)
    many.learn_many(X, labels)
    assert frozen(many) == frozen(one)
    assert many.predict_proba_many(X).to_dict("records") == [one.predict_proba_one(x) for x in rows]


def test_threads_may_share_a_model(of_both):
    events = messy_events(5, 300)
    model, rows = taught(of_both(), events), [{"amount": at / 100} for at in range(500)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict_proba_one, rows)) == [model.predict_proba_one(x) for x in rows]
