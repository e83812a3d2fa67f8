"""The adaptive learner's kernel against slow, obvious versions of its parts."""

import numba
import numpy as np
import pytest
from scipy.special import softmax

from stream_nb.learners import AdaptiveAODE, NaiveBayes
from stream_nb.learners.adaptive import lanes
from stream_nb.learners.adaptive.tables import BOX, COUNTS, FAST, LINEAR, NAIVE, NEARBY, RECENT
from tests.learners import slow_adaptive as slow
from tests.learners.streams import taught

CLASSES, FEATURES = 3, 6
NUMERIC = np.array([True] * 4 + [False] * 2)


def event(rng, label):
    a, b = rng.normal(label, 1, 2)
    x = {"a": a, "b": a - b, "c": rng.integers(3 + label), "d": rng.random()}
    return x | {"e": f"v{rng.integers(2 + label)}", "f": f"v{rng.integers(2) ^ (a > 1)}"}, label


def warmed(rng):
    """Return a model that knows every feature, value and class, so that it never stops to make room."""
    return taught(AdaptiveAODE(), [event(rng, at % CLASSES) for at in range(90)])


def asked(model, x):
    """Return the answer, each lane's scores, and the kernel's view of the event."""
    answer, own = model.predict_proba_one(x), model._engine.own
    return (
        list(answer.values()),
        own.blending.class_work["scores"][:CLASSES].astype(float),
        own.counting.work[0].copy(),
    )


def test_counts_lines_and_blends():
    rng = np.random.default_rng(0)
    model = warmed(rng)
    own = model._engine.own
    # Start the experts afresh, with the bins as they are.
    counting, blending, _ = own
    counting.singles[:] = counting.values[:] = counting.pairs[:] = counting.priors[:] = 0
    blending.classes["recent"] = blending.classes["slopes"] = blending.blend["lead"] = 0
    blending.doubts[:], counting.head["units"] = np.eye(16), 1
    blending.blend["weights"], blending.blend["doubts"] = 0.05, np.multiply.outer([0.05, 0.004], np.eye(16))
    blending.blend["weights"][0, 0, FAST:] = blending.blend["weights"][0, 1, FAST + 1] = 0
    used = np.flatnonzero(own.counting.terms.any(axis=(0, 2)))
    own.counting.weights[0, used], own.counting.weights[1, used] = np.c_[[1] + [0.7] * 6 + [1 / 3] * 15], 1

    lives = (200_000, 200_000, 800, 25)
    counts = [slow.Counts(life, FEATURES, CLASSES, by_error=at > 0) for at, life in enumerate(lives)]
    lines = [slow.Kalman(np.zeros((CLASSES, 1 + FEATURES)), 1, drift) for drift in (1e-6, 1e-4, 3e-2)]
    fast, steady = slow.Kalman([0.05] * 14, 0.05, 2e-3), slow.Kalman([0.05] * 15, 0.004, 4e-6)
    recent, lead = np.zeros((CLASSES, 2)), 0.0
    for _ in range(2100):  # The fastest counts are rescaled at the 2,000th.
        x, label = event(rng, int(rng.integers(CLASSES)))
        answer, found, seen = asked(model, x)
        terms = [expert.terms(seen["bin"][:FEATURES], (16, 16, 5, 16, 4, 2)) for expert in counts]
        scores = found[:, :FAST].copy()
        scores[:, COUNTS:LINEAR] = np.transpose([e.weights @ t for e, t in zip(counts, terms, strict=True)])
        scores[:, LINEAR:NEARBY] = np.transpose([line.weights @ seen["standard"][:7] for line in lines])
        scores[:, RECENT:NAIVE] = np.log(recent + 0.02)
        scores = slow.clipped(scores)
        scores = np.c_[scores, slow.clipped(scores @ fast.weights)]
        proba, blended = softmax(scores, axis=0), softmax(scores @ steady.weights)
        mixed = np.exp(lead) * blended + proba[:, NAIVE]
        np.testing.assert_allclose(found[:, : FAST + 1], scores, atol=0.02)
        np.testing.assert_allclose(answer, mixed / mixed.sum(), atol=0.002)

        model.learn_one(x, label)
        learned, errors = own.counting.work[0], np.eye(CLASSES)[label, :, None] - proba
        for speed, expert in enumerate(counts):
            if errors[label, :LINEAR].max() > 0.01:
                expert.learn_weights(terms[speed], errors[:, speed])
            expert.count(learned["bin"][:FEATURES], label, errors[label, speed])
        for at, line in enumerate(lines):
            slow.learn_line(line, learned["standard"][:7], proba[:, LINEAR + at], label)
        recent += (np.eye(CLASSES)[label, :, None] - recent) * [0.7, 0.1]
        lead = np.clip(lead + 0.15 * min(np.log(blended[label] / proba[label, NAIVE]), 2), -5, 100)
        slow.learn_blend(fast, scores[:, :FAST], label, negligible=0.01)
        slow.learn_blend(steady, scores, label, negligible=1e-7)
    assert model._engine.own is own and own.counting.head["units"][0, 3] < 1


def test_the_words_of_a_text_share_one_term():
    rng = np.random.default_rng(7)
    words = [" ".join(rng.choice(list("pqrs"), 1 + at % CLASSES)) for at in range(300)]
    events = [({"a": text, "b": text[::-1]}, at % CLASSES) for at, text in enumerate(words)]
    model = taught(AdaptiveAODE(text=["a", "b"]), events)
    counting = model._engine.own.counting

    def terms_of(x):
        model.predict_proba_one(x)
        terms = counting.terms[:CLASSES].astype(float)
        scores = counting.count_work["scores"][:CLASSES, :LINEAR]
        np.testing.assert_allclose(scores, (terms * counting.weights[0]).sum(axis=1), rtol=1e-5)
        return terms[:, 1:3]

    apart = [terms_of({name: word}) for name, word in ("ap", "aq", "br", "bp", "bp")]
    np.testing.assert_allclose(terms_of({"a": "p q unseen", "b": "r p p"}), sum(apart), rtol=1e-5)
    assert np.all(sum(apart) < 0)


def test_naive_bayes_with_lifts_for_a_category():
    rng, model, lifts = np.random.default_rng(3), AdaptiveAODE(), slow.CategoryLifts(CLASSES)
    for at in range(600):
        label = at if at < CLASSES else int(rng.choice(CLASSES, p=[0.8, 0.15, 0.05]))
        value = f"v{rng.integers(5 + 10 * label)}"
        if at >= CLASSES:
            scores = np.log((lifts.totals + 1) * lifts.of(value))
            np.testing.assert_allclose(
                asked(model, {"a": value})[1][:, NAIVE], slow.clipped(scores), atol=1e-3
            )
        model.learn_one({"a": value}, label)
        lifts.learn(value, label)


def test_naive_bayes_with_lifts_for_a_number():
    rng = np.random.default_rng(4)
    labels = np.r_[0, 1, rng.integers(2, size=3000)]
    hours = rng.normal(np.where(labels, 2, 14), 4) % 24
    events = [({"hour": hour}, label) for hour, label in zip(hours, labels.tolist(), strict=True)]
    model = taught(AdaptiveAODE(), events)
    own, about = model._engine.own, model._engine.own.counting.features[0]
    own.counting.strips[:], about["due"] = 0, 2 * len(events)  # It is next surveyed as the second pass ends.
    taught(model, events)
    edges = about["centre"] + about["scale"] * np.linspace(-2.5, 2.5, 33)[1:-1]
    lifts = slow.strip_lifts([hours[labels == label] for label in (0, 1)], edges)
    plain = taught(NaiveBayes(half_life=1e6), events * 2)
    for hour in np.arange(0.5, 24):
        gaussians = np.array([*plain.predict_proba_one({"hour": hour}).values()])
        model.predict_proba_one({"hour": hour})
        scores = np.log(gaussians * lifts[:, np.searchsorted(edges, hour)])
        np.testing.assert_allclose(
            own.blending.class_work["scores"][:2, NAIVE], slow.clipped(scores), atol=0.02
        )
    assert lifts.max() > 2 * lifts.min()


def test_prototypes():
    rng = np.random.default_rng(1)
    model = warmed(rng)
    own, merged = model._engine.own, 0
    own.counting.features["due"] = 10**6
    for _ in range(1200):
        x, label = event(rng, int(rng.integers(CLASSES)))
        _, found, seen = asked(model, x)
        place, relevance = seen["place"][:FEATURES], own.blending.axes["relevance"].copy()
        used = own.blending.classes["support"] > 0
        before = [own.blending.prototypes[c].T[used[c]] for c in range(CLASSES)]
        support = [own.blending.classes["support"][c][used[c]] for c in range(CLASSES)]
        expected = slow.prototype_scores(before, support, relevance, NUMERIC, place)
        np.testing.assert_allclose(found[:, NEARBY:BOX], slow.clipped(expected), atol=1e-3)

        distances, nearest = (
            own.blending.class_work["distances"][label].copy(),
            own.blending.class_work["nearest"].copy(),
        )
        hit, oldest = distances.argmin(), own.blending.classes["last_used"][label].argmin()
        mean, count = (
            own.blending.prototypes[label, :, hit].copy(),
            own.blending.classes["support"][label, hit],
        )
        model.learn_one(x, label)
        if nearest[label] < 0.75 * np.delete(nearest, label).min():
            moved = np.where(NUMERIC, mean + (place - mean) / min(count + 1, 16), mean)
            np.testing.assert_allclose(own.blending.prototypes[label, :, hit], moved, atol=1e-5)
            merged += 1
        else:
            np.testing.assert_array_equal(own.blending.prototypes[label, :, oldest], place)
    assert 200 < merged < 1000 and used.all()
    assert relevance[3] < 0.5 < 1 < relevance[4]  # "d" tells nothing, and "e" much.


def test_a_box_splits_where_the_classes_differ_most():
    rng = np.random.default_rng(2)
    model = taught(AdaptiveAODE(), [(dict(enumerate(rng.random(3))), at % 2) for at in range(64)])
    own, slices, labels = model._engine.own, [], []
    own.blending.slices[:], own.counting.features["due"] = 0, 10**6
    while not own.blending.tree["splits"]:
        x = rng.random(3)
        labels.append(int(x[1] > 0.7) ^ (rng.random() < 0.2))
        model.learn_one(dict(enumerate(x)), labels[-1])
        standard = (x - own.counting.features["centre"]) / own.counting.features["scale"]
        slices.append(np.clip((standard / 5 + 0.5) * 16, 0, 15).astype(int))
    feature, last = slow.best_cut(np.array(slices), np.array(labels))
    assert (own.blending.tree["tested"][0, 0], own.blending.tree["cuts"][0, 0]) == (feature, (last + 1) / 16)
    upper = np.array(labels)[np.array(slices)[:, feature] > last]
    assert own.blending.classes["in_box"][:, 1].tolist() == (np.bincount(upper) / 2).tolist()


def bins_of(model, values):
    return [asked(model, {"x": value})[2]["bin"][0] for value in values]


def test_few_values_keep_a_bin_each_and_others_take_the_nearest():
    model = taught(AdaptiveAODE(), [({"x": x}, at % 3) for at, x in enumerate([7, 1, 100, 3] * 50)])
    assert bins_of(model, [7, 1, 100, 3, -5, 2.9, 60, 1e9]) == [0, 1, 2, 3, 1, 3, 2, 2]


def test_many_values_are_cut_at_quantiles_and_a_frequent_one_takes_one_bin():
    rng = np.random.default_rng(3)
    values = np.where(rng.random(5000) < 0.6, 0, rng.lognormal(0, 3, 5000))
    model = taught(AdaptiveAODE(), [({"x": x}, at % 3) for at, x in enumerate(values)])
    zero, *others = bins_of(model, [0, *values[values > 0]])
    shares = np.delete(np.bincount(others, minlength=16), zero) / len(others)
    assert 0.02 < shares.min() <= shares.max() < 0.14


def test_an_outlier_does_no_lasting_harm_to_the_scale():
    values = [1e100, *np.random.default_rng(4).normal(50, 2, 400)]
    model = taught(AdaptiveAODE(), [({"x": x}, at % 3) for at, x in enumerate(values)])
    about = model._engine.own.counting.features
    assert (about["centre"][0], about["scale"][0]) == pytest.approx((50, 2), abs=0.7)


def test_only_a_long_tail_is_put_on_a_log_scale():
    rng = np.random.default_rng(6)
    labels = rng.integers(2, size=5000)
    logs, apart = rng.normal(labels, 1.2), rng.normal(100 * (rng.random(5000) < 0.1))
    rows = [{"amount": np.exp(log), "apart": x, "plain": log} for log, x in zip(logs, apart, strict=True)]
    model = taught(AdaptiveAODE(), zip(rows, labels, strict=True))
    origin, step = model._engine.own.counting.features[["origin", "step"]][0].tolist()
    assert (model._engine.own.counting.features["step"] > 0).tolist() == [True, False, False]
    steps = (np.exp(logs) - origin) / step
    scaled, moments = np.sign(steps) * np.log1p(abs(steps)), model._engine.marginals.tables.moments[0]
    for at, label in enumerate(model.classes):
        weight, mean, squares = moments[at]
        own = scaled[labels == label]
        assert (mean, squares / weight) == pytest.approx((own.mean(), own.var()), rel=0.03)


def every_operation(x, out):
    a, b = lanes.load(16, x, 0), lanes.load(16, x, 1)
    lanes.store((2 - a) * b / 3 + lanes.filled(16, 0.5), out, 0)
    lanes.store(lanes.least(a, b) + lanes.most(a, 1.0), out, 1)
    lanes.store(lanes.log(a), out, 2)
    lanes.store(lanes.exp(lanes.log(b)), out, 3)
    lanes.store(lanes.log_ratio(a, b), out, 4)
    lanes.store(lanes.join(lanes.half(1, a) - lanes.half(0, b), lanes.load(8, x, 1, 3)), out, 5)
    out[6, 0], out[6, 1], out[6, 2] = lanes.total(a), lanes.find(a, lanes.smallest(a)), lanes.find(a, -1.0)
    lanes.store(lanes.unless_equal(a, x[0, 5], 0.25), out, 7)
    lanes.store(lanes.inverse_root(a), out, 8)


def test_compiled_lanes_equal_numpy():
    compiled, rng = numba.njit(every_operation), np.random.default_rng(5)
    for spread in (0.1, 1, 8):
        x, (found, expected) = rng.lognormal(0, spread, (2, 16)).astype("f4"), np.zeros((2, 9, 16), "f4")
        compiled(x, found)
        every_operation(x, expected)
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=2e-6)
        np.testing.assert_allclose(found[4], np.log(x[0] / x[1]), atol=0.06)
        np.testing.assert_allclose(found[8], x[0] ** -0.5, rtol=0.035)
