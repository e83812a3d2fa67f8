"""What the adaptive learner promises: its accuracy, late labels, and soundness over long and odd streams."""

import inspect
from itertools import islice

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

from benchmarks import accuracy, streams
from stream_nb.errors import DamagedArchiveError
from stream_nb.learners import AODE, AdaptiveAODE, NaiveBayes, Steps, marginals, restore
from stream_nb.learners.adaptive.steps import fits_two_classes
from stream_nb.learners.arrays import grown
from stream_nb.learners.batch import Event
from tests.learners.streams import feature_frame, frozen, messy_events, replay, steps_for, taught

NO_SCORES = np.empty((0, 0), np.float32)


def table(path):
    frame = pl.read_csv(path, infer_schema_length=None)
    features = [
        column.cast(pl.Float64).alias(f"n:{column.name}")
        if column.dtype.is_numeric()
        else column.alias(f"c:{column.name}")
        for column in frame[:, :-1]
    ]
    return pl.DataFrame(features), frame[:, -1].cast(pl.String).to_numpy()


def steps_late(labels, delay):
    plain, count = steps_for(list(labels)), len(labels)
    order = np.argsort(np.r_[plain.row, plain.row + delay + 0.5])
    row, predict = order % count, order < count
    return Steps(count, row, predict, np.where(predict, -1, plain.label[row]).astype(np.int32), plain.labels)


def graded(model, features, labels, delay=0):
    """Return the accuracy in percent and the log loss."""
    steps = steps_late(labels, delay) if delay else steps_for(list(labels))
    scored = model.run(features, steps, NO_SCORES if delay else None)
    truths = np.array([model.classes.index(label) for label in steps.labels])[steps.label[steps.label >= 0]]
    given = np.fmax(scored.proba[np.arange(len(truths)), truths], 1e-15)
    return 100 * np.mean(scored.prediction == truths), -np.log(given).mean()


# These and the next are river's ARFClassifier in docs/accuracy.md.
FOREST_LOSSES = {
    "elec2": 0.299,
    "weather": 0.469,
    "outdoor": 1.338,
    "adult": 0.355,
    "bank-marketing": 0.229,
    "nursery": 0.289,
}
FOREST = {
    "Bananas": (87.96, 0.308),
    "SEA, gradual, no noise": (95.88, 0.148),
    "Sine, abrupt": (95.74, 0.152),
    "Hyperplane, 2 features": (98.26, 0.059),
    "RandomRBF": (91.10, 0.275),
    "RandomTree, numbers only": (88.97, 0.349),
}


@pytest.mark.parametrize("name", streams.TARGETS)
def test_accuracy_on_public_streams(data, name):
    percent, loss = graded(AdaptiveAODE(), *table(data / f"{name}.csv.gz"))
    assert percent >= streams.TARGETS[name]
    assert loss < FOREST_LOSSES.get(name, np.inf)


@pytest.mark.parametrize("name", FOREST)
def test_it_beats_the_forest_on_numeric_boundaries(name):
    percent, loss = accuracy.grade(accuracy.replay(AdaptiveAODE(), streams.DEVELOPMENT[name]()))
    assert percent > FOREST[name][0] and loss < FOREST[name][1]


def test_accuracy_with_late_labels(data):
    assert graded(AdaptiveAODE(), *table(data / "elec2.csv.gz"), delay=1000)[0] >= 75


def test_it_keeps_up_with_naive_bayes_where_that_is_the_true_model():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=12_000)
    rows = rng.normal(rng.normal(0, 0.25, (3, 20))[labels], rng.lognormal(0, 0.15, (3, 20))[labels])
    features = pl.DataFrame(rows, [f"n:{at}" for at in range(20)])
    ours, *others = (graded(learner(), features, labels)[0] for learner in (AdaptiveAODE, NaiveBayes, AODE))
    assert ours > max(others) - 0.5


def test_rare_positives_are_ranked_and_calibrated_without_preparation():
    events = list(streams.payments(40_000, seed=1))
    prepared, truths = [(streams.prepared_payment(x), y) for x, y in events], [y for _, y in events]
    ours, by_hand = (
        [proba.get(True, 0) for proba in replay(learner(), stream)]
        for learner, stream in ((AdaptiveAODE, events), (NaiveBayes, prepared))
    )
    assert average_precision_score(truths, ours) >= average_precision_score(truths, by_hand)
    assert np.mean(ours) == pytest.approx(np.mean(truths), rel=0.2)


def test_late_labels_in_the_library_equal_those_of_a_batch():
    events = [(x, y) for x, y in messy_events(0, 300) if y]
    rows, labels = zip(*events, strict=True)
    batch, single = AdaptiveAODE(), AdaptiveAODE()
    steps = steps_late(labels, 20)
    steps = Steps(steps.rows, steps.row[:-20], steps.predict[:-20], steps.label[:-20], steps.labels)
    proba = batch.run(feature_frame(rows), steps, NO_SCORES).proba
    answers = [list(answer.values()) for answer, _ in accuracy.replay(single, events, 20, scored=True)]
    assert answers == [row[~np.isnan(row)].tolist() for row in proba]
    assert frozen(batch) == frozen(single)


def test_prompt_labels_give_the_same_model_with_or_without_scores():
    events, scored = messy_events(1, 300), AdaptiveAODE()
    for x, y in events:
        scored.learn_late(x, y, scored.scores_one(x).tolist())
    assert frozen(scored) == frozen(taught(AdaptiveAODE(), events))


@pytest.mark.parametrize("scores", [[1.0], [np.inf] * 16, [[0.0] * 16], [0.0] * 160])
def test_scores_from_elsewhere_are_refused(scores):
    model = taught(AdaptiveAODE(), messy_events(2, 50))
    before = frozen(model)
    model.scores_one({"amount": 1.0, "new": "value"})
    with pytest.raises(ValueError, match="scores_one"):
        model.learn_late({"amount": 1.0}, "class0", scores)
    assert frozen(model) == before


def test_it_still_adapts_after_a_long_stream_of_degenerate_features():
    rng, model = np.random.default_rng(0), AdaptiveAODE()
    x, y = rng.random((2, 400_000))
    columns = {
        "n:x": x,
        "n:twin": 2 * x,
        "n:y": y,
        "n:constant": 0 * x,
        "n:tail": 1 / rng.random(len(x)) ** 9,
    }
    features = pl.DataFrame(columns)
    assert graded(model, features, x + y > 1)[0] > 99.5
    assert graded(model, features[:4000], (x - y > 0.2)[:4000])[0] > 96
    blending = model._engine.own.blending
    assert np.linalg.eigvalsh(blending.doubts[:, :6, :6]).min() > 0
    assert np.linalg.eigvalsh(blending.blend["doubts"]).min() > 0


def test_extreme_weights_leave_it_sound():
    rng, model = np.random.default_rng(0), AdaptiveAODE(half_life=50)
    X = pl.DataFrame({"x": rng.random(9000), "y": rng.random(9000)})
    model.learn_many(X[:5000], rng.integers(2, size=5000), 10 ** rng.uniform(-50, 15, 5000))
    model.learn_many(X[5000:], X["x"][5000:] > 0.5)
    assert (model.predict_many(X[:500]).to_numpy() == (X["x"][:500] > 0.5).to_numpy()).mean() > 0.95


def test_it_follows_drift_in_text():
    words = ["cheap pills now", "see you at lunch"]
    events = [({"text": words[at % 3 == 0]}, (at % 3 == 0) == (at < 3000)) for at in range(3200)]
    answers = accuracy.replay(AdaptiveAODE(text=["text"]), events)
    assert accuracy.grade(islice(answers, 3100, None))[0] == 100


def test_features_past_those_tracked_still_count():
    rng = np.random.default_rng(0)
    labels, rows = rng.integers(2, size=400), rng.normal(size=(400, 300))
    rows[:, -1] += 8 * labels
    assert graded(AdaptiveAODE(), pl.DataFrame(rows, [f"n:{at:03}" for at in range(300)]), labels)[0] > 90


def test_a_number_that_stops_being_tracked_leaves_its_log_scale():
    rng, model = np.random.default_rng(0), AdaptiveAODE(memory_mb=1.5)
    labels = rng.integers(2, size=900)
    X = pl.DataFrame(rng.random((900, 30)), [f"{at:02}" for at in range(30)])
    X = X.with_columns(last=1e6 * rng.lognormal(labels, 1.2))
    model.learn_many(X[:600], labels[:600])
    assert model._engine.own.counting.features["step"][30] > 0
    model.learn_many(pl.DataFrame({"00": [0.5] * 30}), np.arange(2, 32))
    model.learn_many(X[600:], labels[600:])
    assert len(model._engine.own.counting.features) < 30
    assert model._engine.marginals.tables.features["mean"][30] == pytest.approx(
        X["last"][600:].mean(), rel=1e-3
    )


def test_the_copy_of_the_kernel_for_two_classes_is_used_and_equals_the_general_one(monkeypatch):
    def answers(fits):
        model = AdaptiveAODE()
        proba, engine = replay(model, messy_events(0, 1500, classes=2)), model._engine
        is_used = inspect.unwrap(fits_two_classes)  # A part of a kernel cannot be called compiled.
        assert is_used(engine.marginals.tables, engine.own.counting, Event.with_room(1, 1, 2)) == fits
        return proba

    special = answers(fits=True)
    monkeypatch.setattr(marginals, "grown", lambda capacity, needed: max(grown(capacity, needed), 3))
    assert answers(fits=False) == special


def test_a_thousand_classes_fit_the_memory_limit():
    rng, model = np.random.default_rng(0), AdaptiveAODE(memory_mb=32)
    labels = rng.integers(1000, size=3000)
    rows = rng.normal(size=(1000, 20))[labels] + rng.normal(0, 0.1, (3000, 20))
    assert graded(model, pl.DataFrame(rows, [f"n:{at}" for at in range(20)]), labels)[0] > 60
    assert model.nbytes <= 32 * 2**20


@pytest.mark.parametrize(
    ("table_name", "field", "value"),
    [("head", "paired", 99), ("tree", "children", 1), ("tree", "boxes", 256), ("features", "bins", 16)],
)
def test_a_state_that_points_outside_its_tables_is_refused(table_name, field, value):
    state = taught(AdaptiveAODE(), messy_events(3, 50)).state()
    state["tables"][table_name][field] = value
    with pytest.raises(DamagedArchiveError):
        restore(state)
