"""Which features matter: to one prediction, and to the class in general."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_nb.learners.batch import Floats
from stream_nb.learners.counting import LARGEST_NUMBER, NUMBER, WEIGHT
from stream_nb.learners.frames import Encoded
from stream_nb.learners.marginals import Marginals

_CERTAIN = 745.0  # Stands for infinite log-odds: beyond it, the other classes round to probability 0.


def _largest_first(amounts: dict[Hashable, float]) -> dict[Any, float]:
    return dict(sorted(amounts.items(), key=lambda item: (-abs(item[1]), repr(item[0]))))


def _log_odds(logs: Floats, chosen: NDArray[np.int32]) -> Floats:
    is_chosen = np.arange(logs.shape[1]) == chosen[:, None]
    others = np.logaddexp.reduce(np.where(is_chosen, -np.inf, logs), axis=1)
    with np.errstate(invalid="ignore"):
        odds: Floats = logs[is_chosen] - others
    return np.nan_to_num(odds, posinf=_CERTAIN, neginf=-_CERTAIN)


def contributions(
    encoded: Encoded, chosen: NDArray[np.int32], logs_of: Callable[[Encoded], Floats]
) -> list[dict[Any, float]]:
    """Return, by row and feature, the log-odds of the chosen class less those with the feature left out."""
    moves: list[dict[Hashable, float]] = [{} for _ in chosen]
    if not len(chosen) or chosen[0] < 0:
        return moves
    whole = _log_odds(logs_of(encoded), chosen)
    for column, (name, _) in enumerate(encoded.features):
        rows = np.flatnonzero(np.abs(encoded.values[column]) <= LARGEST_NUMBER)
        values = np.ascontiguousarray(encoded.values[:, rows])
        values[column] = np.nan
        without = _log_odds(logs_of(encoded._replace(values=values)), chosen[rows])
        for row, move in zip(rows.tolist(), (whole[rows] - without).tolist(), strict=True):
            moves[row][name] = move
    return [_largest_first(row) for row in moves]


def _entropy(counts: Floats) -> Floats:
    """Return the entropy of each row, times its sum."""
    totals = counts.sum(axis=1, keepdims=True)
    return np.asarray(-(counts * np.log(np.where(counts > 0, counts / totals, 1))).sum(axis=1))


def information(marginals: Marginals) -> dict[Any, float]:
    """Return each name's mutual information with the class.

    Rare values, which would make an id look informative, are pooled. A number is taken as Gaussian.
    """
    _, priors, features, moments, values, counts, _ = marginals.tables
    known, unit = len(marginals.features), marginals.head["unit"]
    features, weights = features[:known], moments[:known, :, WEIGHT]
    common = np.flatnonzero(values["weight"] >= 5 * unit)
    owners, counts = values["feature"][common], counts[common]
    with np.errstate(all="ignore"):
        rest = weights.copy()
        np.subtract.at(rest, owners, counts)
        left = np.bincount(owners, _entropy(counts), known) + _entropy(np.maximum(rest, 0))
        by_chance = np.bincount(owners, (counts > 0).sum(axis=1) - 1, known) * unit / 2
        ceiling = _entropy(weights) / features["weight"]
        of_values = ceiling - (left + by_chance) / features["weight"]
        of_numbers = 0.5 * np.log(features["squares"] / features["within"])
        nats = np.clip(np.where(features["kind"] == NUMBER, of_numbers, of_values), 0, ceiling)
        nats = np.nan_to_num(nats * np.minimum(features["weight"] / priors.sum(), 1))
    totals: dict[Hashable, float] = {}
    for (name, _), amount in zip(marginals.features, nats.tolist(), strict=True):
        totals[name] = totals.get(name, 0) + amount
    return _largest_first(totals)
