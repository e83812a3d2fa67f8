"""The adaptive learner the slow and obvious way, with dicts and float64, for events that lack nothing.

It is handed each event's bins and places, which have tests of their own.
"""

from collections import defaultdict
from itertools import combinations

import numpy as np
from scipy.special import softmax
from scipy.stats import chi2_contingency, norm


def rough_log(x):
    mantissa, exponent = np.frexp(x)
    return np.log(2) * (exponent + 2 * mantissa - 2)


def rough_inverse_root(x):
    exponent, fraction = np.divmod(-rough_log(x) / np.log(2) / 2 - 0.0673, 1)
    return 2**exponent * (1 + fraction)


def clipped(scores):
    return np.maximum(scores - scores.max(axis=0), -12)


class Counts:
    def __init__(self, half_life, features, classes, *, by_error):
        self.growth, self.unit, self.by_error = 2 ** (1 / half_life), 1.0, by_error
        self.counts = defaultdict(lambda: np.zeros(classes))
        pairs = features * (features - 1) // 2
        self.weights = np.array([1] + [0.7] * features + [2 / features] * pairs)
        self.squares = np.ones(len(self.weights))

    def terms(self, bins, distinct):
        n, unit, cells = self.counts, self.unit, list(enumerate(bins))
        terms = [rough_log(n[()] + 3 * unit) - rough_log(unit)]
        for cell, values in zip(cells, distinct, strict=True):
            terms.append(rough_log(n[cell] + 3 * unit / values) - rough_log(n[()] + 3 * unit))
        for a, b in combinations(cells, 2):
            expected = n[a] * n[b] / (n[()] + 1e-3 * unit)
            terms.append(rough_log(n[a, b] + unit / 2) - rough_log(expected + unit / 2))
        return np.array(terms)

    def learn_weights(self, terms, errors):
        gradient, step = terms @ errors, 0.06 if self.by_error else 0.03
        self.squares = 0.999 * self.squares + gradient**2 + 0.001
        self.weights = np.maximum(self.weights + step * gradient * rough_inverse_root(self.squares), 0)

    def count(self, bins, label, error):
        cells = list(enumerate(bins))
        for key in [(), *cells, *combinations(cells, 2)]:
            self.counts[key][label] += self.unit * (error if self.by_error else 1)
        self.unit *= self.growth


def lift(count, expected, variance):
    return (count * variance + 1) / (expected * variance + 1)


class CategoryLifts:
    def __init__(self, classes):
        self.counts, self.totals = defaultdict(lambda: np.zeros(classes)), np.zeros(classes)
        self.surplus, self.chance = np.zeros(classes), np.zeros(classes)

    def expected(self, value):
        return self.totals * self.counts[value].sum() / max(self.totals.sum(), 1)

    def of(self, value):
        variance = (np.maximum(self.surplus, 0) + 1) / (self.chance + 1)
        return lift(self.counts[value], self.expected(value), variance)

    def learn(self, value, label):
        if self.counts[value].any():
            count, expected = self.counts[value][label], self.expected(value)[label]
            self.surplus[label] = 0.999 * self.surplus[label] + (count - expected) / (expected + 1)
            self.chance[label] = 0.999 * self.chance[label] + expected / (expected + 1)
        self.counts[value][label] += 1
        self.totals[label] += 1


def strip_lifts(values_by_class, edges):
    edges = np.r_[-np.inf, edges, np.inf]
    counts = np.array([np.histogram(values, edges)[0] for values in values_by_class])
    fitted = np.array([len(v) * np.diff(norm.cdf(edges, v.mean(), v.std())) for v in values_by_class])
    expected = fitted / fitted.sum(axis=0) * counts.sum(axis=0)
    misfit = (((counts - expected) ** 2 - counts) / (expected + 1)).sum(axis=1)
    variance = np.maximum(misfit, 0) / ((expected**2 / (expected + 1)).sum(axis=1) + 1)
    return np.maximum(lift(counts, expected, variance[:, None]), 1e-3)


class Kalman:
    def __init__(self, weights, prior, drift):
        self.weights, self.drift = np.array(weights, float), drift
        self.doubt = self.prior = prior * np.eye(self.weights.shape[-1])

    def learn(self, inputs, errors, curvature):
        narrowed = np.linalg.inv(np.linalg.inv(self.doubt) + curvature * np.outer(inputs, inputs))
        self.weights += np.multiply.outer(errors, narrowed @ inputs)
        self.doubt = (1 - self.drift) * narrowed + self.drift * self.prior


def prototype_scores(prototypes, support, relevance, numeric, place):
    """`prototypes` and `support` have an array for each class."""
    squares = [(of_class - place) ** 2 for of_class in prototypes]
    distances = [np.where(numeric, gaps, 2 * (gaps > 0)) @ relevance + 1e-4 for gaps in squares]
    closest = min(map(min, distances))
    rows = []
    for distance, weight in zip(distances, support, strict=True):
        nearness = (closest + 0.05) / (distance + 0.05)
        sums = [weight @ nearness**power + 1e-3 for power in (2, 4)]
        rows.append([max(closest / min(distance), 2.5e-3), *sums])
    return np.log(rows)


def best_cut(slices, labels):
    """Return the feature and slice with the largest chi-square, damped where one side is small."""

    def strength(cut):
        below = slices[:, cut[0]] <= cut[1]
        if below.all() or not below.any():
            return 0
        table = [np.bincount(labels[side], minlength=labels.max() + 1) for side in (below, ~below)]
        balance = below.sum() * (~below).sum()
        return chi2_contingency(table, correction=False)[0] * balance / (balance + len(labels))

    return max(np.ndindex(slices.shape[1], 16), key=strength)


def learn_line(line, standard, proba, label):
    errors = np.eye(len(proba))[label] - proba
    if errors[label] >= 0.01:
        line.learn(standard, errors, max(proba @ (1 - proba), 0.1 * errors[label]))


def learn_blend(blend, scores, label, negligible):
    proba = softmax(scores @ blend.weights)
    error = 1 - proba[label]
    if error >= negligible:
        margins = (scores[label] - proba @ scores) / error
        blend.learn(margins, error, error * max(proba[label], 0.1))
