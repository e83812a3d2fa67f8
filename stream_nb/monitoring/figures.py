"""Reads the measures of a model's quality off a tally. One that is undefined is None."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_nb.monitoring import tally as columns
from stream_nb.monitoring.tally import BINS, COUNT, HITS, PREDICTED_CLASS, Array, Tally

MATRIX_CLASSES = 50
CALIBRATION_BINS = 10
THRESHOLD_PERCENTS = (1, 2, *range(5, 100, 5), 98, 99)
POSITIVE_NAMES = {"1", "true", "yes"}


def read_figures(tally: Tally, classes: Sequence[str], positive: int | None) -> dict[str, Any]:
    """Return every measure. `positive` is the positive class of a binary task, else None."""
    labelled = int(tally.totals[columns.LABELLED])
    support, predicted = tally.confusion.sum(axis=1), tally.confusion.sum(axis=0)[1:]
    right = tally.confusion.diagonal(1)
    per_class = {
        name: {
            "support": actual,
            "precision": _ratio(hits, guessed),
            "recall": _ratio(hits, actual),
            "f1": _ratio(2 * hits, actual + guessed),
        }
        for name, hits, actual, guessed in zip(
            classes, right.tolist(), support.tolist(), predicted.tolist(), strict=True
        )
    }
    f1s = [scores["f1"] for scores in per_class.values() if scores["f1"] is not None]
    # Python's integers, since the square of a long run's count overflows 64 bits.
    chance = sum(a * b for a, b in zip(support.tolist(), predicted.tolist(), strict=True))
    calibration = _calibration(tally.bins[PREDICTED_CLASS if positive is None else positive])
    return {
        "labelled": labelled,
        "accuracy": _ratio(tally.totals[columns.RIGHT], labelled),
        "majority_accuracy": _ratio(tally.totals[columns.MAJORITY_RIGHT], labelled),
        "no_change_accuracy": _ratio(tally.totals[columns.PREVIOUS_RIGHT], labelled),
        "log_loss": _ratio(tally.present_mark()[columns.LOSS], labelled),
        "kappa": _ratio(int(right.sum()) * labelled - chance, labelled**2 - chance),
        "macro_f1": _ratio(sum(f1s), len(f1s)),
        "calibration_error": _ratio(
            sum(step["count"] * abs(step["predicted"] - step["observed"]) for step in calibration),
            sum(step["count"] for step in calibration),
        ),
        **_ranking(np.zeros((0, 2)) if positive is None else tally.ranks[positive]),
        "per_class": per_class,
        "confusion": _confusion(tally.confusion, classes, support),
        "calibration": calibration,
        "thresholds": [] if positive is None else _thresholds(tally.bins[positive]),
    }


def positive_class(tally: Tally, classes: Sequence[str], chosen: str | None) -> int | None:
    """Of two classes: the chosen one, or one with a name that says so, or the rarer."""
    if len(classes) != 2:
        return None
    support = tally.confusion.sum(axis=1)
    return min(
        (1, 0), key=lambda i: (classes[i] != chosen, classes[i].lower() not in POSITIVE_NAMES, support[i])
    )


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _confusion(confusion: Array, classes: Sequence[str], support: Array) -> dict[str, Any]:
    shown = np.argsort(-support, kind="stable")[:MATRIX_CLASSES]
    counts = confusion[np.ix_(shown, shown + 1)]
    unpredicted = confusion[shown, 0]
    return {
        "classes": [classes[index] for index in shown],
        "counts": counts.tolist(),
        "no_prediction": unpredicted.tolist(),
        "other_classes": (support[shown] - counts.sum(axis=1) - unpredicted).tolist(),
    }


def _calibration(bins: Array) -> list[dict[str, float]]:
    merged = bins.reshape(CALIBRATION_BINS, -1, 3).sum(axis=1).tolist()
    return [
        {"predicted": probability / count, "observed": hits / count, "count": int(count)}
        for count, hits, probability in merged
        if count
    ]


def _thresholds(bins: Array) -> list[dict[str, float | None]]:
    at_least = bins[::-1].cumsum(axis=0)[::-1]
    steps = [percent * BINS // 100 for percent in THRESHOLD_PERCENTS]
    return [
        {
            "threshold": step / BINS,
            "precision": _ratio(at_least[step, HITS], at_least[step, COUNT]),
            "recall": _ratio(at_least[step, HITS], at_least[0, HITS]),
        }
        for step in steps
    ]


def _ranking(ranks: Array) -> dict[str, float | None]:
    """Events of one rank count as tied, which moves the AUC by at most `roc_auc_error`."""
    negatives, positives = ranks[ranks.any(axis=1)][::-1].T.astype(float)
    found, flagged = positives.cumsum(), (positives + negatives).cumsum()
    pairs = positives.sum() * negatives.sum()
    return {
        "roc_auc": _ratio((negatives * (found - positives / 2)).sum(), pairs),
        "roc_auc_error": _ratio((negatives * positives).sum() / 2, pairs),
        "average_precision": _ratio((positives * found / flagged).sum(), positives.sum()),
    }
