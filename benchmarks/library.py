"""The learners as a library, beside river and scikit-learn: `python -m benchmarks.library [SCALE]`.

SCALE shrinks every run, for a quick check that the benchmark works.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from river import feature_extraction, forest, naive_bayes, tree
from sklearn.naive_bayes import GaussianNB as BatchGaussianNB

from benchmarks.harness import DATA, best_in_turns, best_seconds, print_table
from stream_nb.learners import LEARNERS, GaussianNB

SCALE = float(sys.argv[1]) if len(sys.argv) > 1 else 1
SECONDS = 0.5 * SCALE
"""About how long one timed run may take. A slow model is timed on fewer events."""

PEERS: dict[str, Callable[..., Any]] = {
    "GaussianNB": naive_bayes.GaussianNB,
    "CategoricalNB": naive_bayes.CategoricalNB,
    "MultinomialNB": lambda: feature_extraction.BagOfWords(on="text") | naive_bayes.MultinomialNB(),
    "ARFClassifier": lambda: forest.ARFClassifier(seed=1),
    "HoeffdingTree": tree.HoeffdingTreeClassifier,
}
STREAMS = {
    "weather": ("narrow", "GaussianNB"),
    "mushroom": ("categories", "CategoricalNB"),
    "gas-drift-b1-6": ("wide", "GaussianNB"),
    "kdd99": ("wide, mixed", "HoeffdingTree"),
    "outdoor": ("many classes", "GaussianNB"),
    "sms-spam": ("text", "MultinomialNB"),
}
"""Each stream's shape, and the river model that is its peer."""
TARGETS = [
    ("nb", "weather", "GaussianNB", 20),
    ("nb", "mushroom", "CategoricalNB", 20),
    ("aode", "mushroom", "CategoricalNB", 15),
    ("adaptive", "weather", "ARFClassifier", 8),
]
LARGE = int(100_000 * SCALE)


@cache
def table(stream: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return at most 20,000 evenly spaced rows, so that a sorted stream still shows its classes."""
    frame = pd.read_csv(DATA / f"{stream}.csv.gz", keep_default_na=False, na_values=[""])
    frame = frame.iloc[:: 1 + len(frame) // 20_000]
    features = frame.iloc[:, :-1]
    return features.set_axis(["text"], axis=1) if stream == "sms-spam" else features, frame.iloc[:, -1]


@cache
def events(stream: str) -> list[tuple[dict[str, Any], Any]]:
    X, y = table(stream)
    rows = [{name: value for name, value in row.items() if value == value} for row in X.to_dict("records")]
    return list(zip(rows, y.tolist(), strict=True))


def sample(stream: str, rows: int) -> tuple[pd.DataFrame, pd.Series]:
    X, y = table(stream)
    chosen = np.random.default_rng(0).integers(len(X), size=rows)
    return X.iloc[chosen].reset_index(drop=True), y.iloc[chosen].reset_index(drop=True)


def build(name: str, stream: str) -> Any:
    if name == "HoeffdingTree":
        return PEERS[name](nominal_attributes=list(table(stream)[0].select_dtypes(exclude="number")) or None)
    return PEERS[name]() if name in PEERS else LEARNERS[name](text=["text"] if stream == "sms-spam" else None)


@cache
def per_event(name: str, stream: str) -> float:
    """Return the µs of `predict_proba_one` and `learn_one`, at best of three runs from a fresh model."""

    def run(seconds: float) -> float:
        model, stream_events = build(name, stream), events(stream)
        start, done = time.perf_counter(), 0
        while done < len(stream_events) and time.perf_counter() - start < seconds:
            for x, y in stream_events[done : done + 50]:
                model.predict_proba_one(x)
                model.learn_one(x, y)
            done += 50
        return (time.perf_counter() - start) / min(done, len(stream_events)) * 1e6

    return min(run(SECONDS) for _ in range(3))


def per_row(function: Callable[[], object], rows: int) -> float:
    return best_seconds(function, 20 if rows <= 100 else 3) / rows * 1e6


def target_rows() -> Iterator[list[object]]:
    for name, stream, peer, target in TARGETS:
        if name in LEARNERS:
            ours, theirs = per_event(name, stream), per_event(peer, stream)
            yield [
                name,
                stream,
                f"{ours:.1f}",
                f"{peer}: {theirs:.0f}",
                f"{theirs / ours:.1f}x",
                f"{target}x",
            ]


def one_rows() -> Iterator[list[object]]:
    for stream, (shape, peer) in STREAMS.items():
        theirs = per_event(peer, stream)
        ours = [f"{(cost := per_event(name, stream)):.1f} ({theirs / cost:.1f}x)" for name in LEARNERS]
        hoeffding = "" if stream == "sms-spam" else f"{per_event('HoeffdingTree', stream):.1f}"
        yield [f"{stream} ({shape})", *ours, f"{peer}: {theirs:.1f}", hoeffding]


def many_rows() -> Iterator[list[object]]:
    for stream in STREAMS:
        for name in LEARNERS:
            large = int(np.clip(SECONDS * 1e6 / per_event(name, stream), 101, max(LARGE, 101)))
            costs = []
            for rows in (100, large):
                (X, y), model = sample(stream, rows), build(name, stream)
                learning = per_row(partial(model.learn_many, X, y), rows)
                costs.append(f"{learning:.2f} / {per_row(partial(model.predict_proba_many, X), rows):.2f}")
            yield [stream, name, *costs, f"{large:,}"]


def gaussian_rows() -> Iterator[list[object]]:
    for stream in ("weather", "gas-drift-b1-6", "outdoor"):
        for rows in (100, LARGE):
            (X, y), ours, theirs = sample(stream, rows), GaussianNB(), BatchGaussianNB()
            ours.learn_many(*table(stream))
            theirs.fit(*table(stream))
            cells = []
            for our_call, their_call in [
                (partial(ours.learn_many, X, y), partial(theirs.partial_fit, X, y)),
                (partial(ours.predict_proba_many, X), partial(theirs.predict_proba, X)),
            ]:
                cost, peer = best_in_turns(
                    partial(per_row, our_call, rows), partial(per_row, their_call, rows)
                )
                cells += [f"{cost:.3f}", f"{peer:.3f}", f"{peer / cost:.1f}x"]
            yield [stream, f"{rows:,}", *cells]


def main() -> None:
    print("Microseconds for predict_proba_one + learn_one: the targets, and then every learner")
    print_table(["Learner", "Stream", "µs", "river", "Ratio", "Target"], target_rows())
    print_table(["Stream", *LEARNERS, "river", "river's Hoeffding tree"], one_rows())
    print(
        "\nMicroseconds a row for GaussianNB on a pandas frame, beside scikit-learn (target: 2x when large)"
    )
    header = ["learn_many", "partial_fit", "Ratio", "predict_proba_many", "predict_proba", "Ratio"]
    print_table(["Stream", "Rows", *header], gaussian_rows())
    print("\nMicroseconds a row for learn_many / predict_proba_many on a pandas frame")
    print_table(["Stream", "Learner", "100 rows", "Large", "Rows when large"], many_rows())


if __name__ == "__main__":
    main()
