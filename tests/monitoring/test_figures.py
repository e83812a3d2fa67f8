import io
import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics
from sklearn.calibration import calibration_curve

from stream_nb import archive
from stream_nb.errors import DamagedArchiveError
from stream_nb.monitoring.history import MOST_POINTS
from stream_nb.monitoring.monitor import WINDOW, Monitor, Outcomes


def part(outcomes, start, stop=None):
    return Outcomes(*(column[start:stop] for column in vars(outcomes).values()))


def names(outcomes):
    return [f"c{index}" for index in range(outcomes.proba.shape[1])]


def monitored(outcomes, classes=None):
    monitor = Monitor()
    monitor.record(outcomes, classes or names(outcomes))
    return monitor


def stored(monitor):
    file = io.BytesIO()
    archive.write(monitor.state(), file)
    return archive.read(file, "figures")


def spans(outcomes, **options):
    figures = monitored(outcomes).figures(**options)
    return (figures, outcomes), (figures["recent"], part(outcomes, -WINDOW))


@pytest.mark.parametrize("classes", [2, 7, 40])
def test_figures_equal_scikit_learn(outcomes, classes):
    for figures, seen in spans(outcomes(12_345, classes)):
        truth, prediction, labels = seen.truth, seen.prediction, range(classes)
        given_to_truth = np.nan_to_num(seen.proba)[np.arange(len(truth)), truth]
        assert figures["labelled"] == len(truth)
        assert figures["accuracy"] == metrics.accuracy_score(truth, prediction)
        assert figures["majority_accuracy"] == metrics.accuracy_score(truth, seen.majority)
        assert figures["no_change_accuracy"] == metrics.accuracy_score(truth, seen.previous)
        assert figures["kappa"] == approx(metrics.cohen_kappa_score(truth, prediction))
        assert figures["log_loss"] == approx(-np.log(given_to_truth.clip(1e-15)).mean())
        assert figures["macro_f1"] == approx(
            metrics.f1_score(truth, prediction, labels=labels, average="macro")
        )

        scores = metrics.precision_recall_fscore_support(truth, prediction, labels=labels, average=None)
        for key, expected in zip(["precision", "recall", "f1", "support"], scores, strict=True):
            assert [figures["per_class"][name][key] for name in names(seen)] == approx(expected)
        order = [names(seen).index(name) for name in figures["confusion"]["classes"]]
        assert (
            figures["confusion"]["counts"]
            == metrics.confusion_matrix(truth, prediction, labels=order).tolist()
        )


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize(
    "model",
    [{}, {"sharpness": 0.1}, {"sharpness": 1, "bias": 5.5}, {"sharpness": 100}],
    ids=["fair", "weak", "rare positives", "saturated"],
)
def test_binary_figures_equal_scikit_learn(outcomes, model, positive):
    for figures, seen in spans(outcomes(20_000, **model), positive=f"c{positive}"):
        truth, score = seen.truth == positive, np.nan_to_num(seen.proba[:, positive])
        missed = abs(figures["roc_auc"] - metrics.roc_auc_score(truth, score))
        assert missed <= min(figures["roc_auc_error"] + 1e-12, 0.001)
        assert figures["average_precision"] == approx(
            metrics.average_precision_score(truth, score), abs=0.005
        )
        observed, predicted = calibration_curve(truth, score, n_bins=10, strategy="uniform")
        assert [step["observed"] for step in figures["calibration"]] == approx(observed)
        assert [step["predicted"] for step in figures["calibration"]] == approx(predicted)
        for step in figures["thresholds"]:
            flagged = score >= step["threshold"]
            assert step["recall"] == approx(flagged[truth].mean())
            assert step["precision"] == (approx(truth[flagged].mean()) if flagged.any() else None)


def test_many_classes_are_calibrated_on_the_predicted_one(outcomes):
    seen = outcomes(5000, 7)
    figures, made = monitored(seen).figures(), part(seen, 1)
    observed, _ = calibration_curve(
        made.truth == made.prediction, np.nanmax(made.proba, axis=1), n_bins=10, strategy="uniform"
    )
    assert [step["observed"] for step in figures["calibration"]] == approx(observed)
    assert (figures["roc_auc"], figures["positive"], figures["thresholds"]) == (None, None, [])


@pytest.mark.parametrize(("classes", "positive"), [(["ok", "fraud"], "fraud"), (["true", "false"], "true")])
def test_the_positive_class_is_the_rarer_unless_its_name_says_so(outcomes, classes, positive):
    assert monitored(outcomes(500, bias=2), classes).figures()["positive"] == positive


@given(st.lists(st.tuples(st.integers(0, 30_000), st.booleans()), max_size=12), st.sampled_from([2, 5]))
def test_nothing_depends_on_batches_or_restarts(outcomes, cuts, classes):
    phases = [vars(outcomes(3000, classes, sharpness=1 + 7 * (i % 2), seed=i)).values() for i in range(10)]
    seen = Outcomes(*map(np.concatenate, zip(*phases, strict=True)))
    monitor = Monitor()
    for (start, restart), (stop, _) in pairwise([(0, False), *sorted(cuts), (None, False)]):
        monitor = Monitor.restore(stored(monitor)) if restart else monitor
        known = seen.truth[:stop].max(initial=-1) + 1
        batch = part(seen, start, stop)
        monitor.record(Outcomes(**{**vars(batch), "proba": batch.proba[:, :known]}), names(seen)[:known])
    whole = monitored(seen)
    assert whole.figures()["drift_alarms"] >= 4
    assert monitor.figures() == whole.figures()
    np.testing.assert_equal(monitor.state(), whole.state())


@pytest.mark.parametrize("events", [1, 49, 50, 77, 10_000, 10_051, 333_333])
def test_the_history_is_bounded_and_covers_the_run(outcomes, events):
    seen = outcomes(events)
    history = monitored(seen).figures()["history"]
    assert len(history["labelled"]) <= MOST_POINTS + 1
    assert history["labelled"][-1] == events
    right = seen.truth == seen.prediction
    expected = [right[start:stop].mean() for start, stop in pairwise([0, *history["labelled"]])]
    assert history["accuracy"] == approx(expected, abs=1e-6)


@pytest.mark.parametrize(("events", "classes"), [(0, 1), (0, 2), (1, 1), (60, 1), (2, 2), (3000, 1000)])
def test_figures_are_strict_json_of_bounded_size(outcomes, events, classes):
    figures = monitored(outcomes(events, classes)).figures()
    assert len(json.dumps(figures, allow_nan=False)) < 250_000
    confusion = figures["confusion"]
    rows = zip(
        *(confusion[key] for key in ["classes", "counts", "no_prediction", "other_classes"]), strict=True
    )
    for name, counts, unpredicted, others in rows:
        assert sum(counts) + unpredicted + others == figures["per_class"][name]["support"]


def test_counters_survive_a_restart():
    monitor = Monitor()
    monitor.count(events=5, rejected=1)
    monitor = Monitor.restore(stored(monitor))
    monitor.count(events=2, labels_early=3)
    figures = monitor.figures()
    assert [figures[key] for key in ["events", "rejected", "labels_early", "accuracy"]] == [7, 1, 3, None]


@pytest.mark.parametrize("damage", [{"classes": ["a"]}, {"window": np.zeros(3)}, {"drift": {"x": 1}}])
def test_a_state_that_does_not_fit_is_refused(outcomes, damage):
    with pytest.raises(DamagedArchiveError):
        Monitor.restore({**monitored(outcomes(100)).state(), **damage})
