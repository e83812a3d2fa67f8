"""The streams on which accuracy is measured. Each is a function that yields (features, label) pairs."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from river import datasets
from river.datasets import synth

from benchmarks.harness import DATA

Event = tuple[dict[Any, Any], Any]
Stream = Callable[[], Iterable[Event]]

LENGTH = 12_000
"""Events in a generated stream."""


def table(name: str, *, shuffled: bool = False) -> Iterator[Event]:
    """Yield the rows of a public data set, whose last column is the label."""
    frame = pl.read_csv(DATA / f"{name}.csv.gz", infer_schema_length=None)
    if shuffled:
        frame = frame[random.Random(0).sample(range(frame.height), frame.height)]
    *names, _ = frame.columns
    for *values, label in frame.iter_rows():
        yield {name: value for name, value in zip(names, values, strict=True) if value is not None}, label


def drifting(*concepts: Iterable[Event], width: int = 1) -> Iterator[Event]:
    """Yield an equal stretch of each concept. One gives way to the next over `width` events."""
    sources = [iter(concept) for concept in concepts]
    rng = random.Random(0)
    for position in range(LENGTH):
        blurred = position + (rng.random() - 0.5) * width
        yield next(sources[min(max(int(blurred * len(sources) / LENGTH), 0), len(sources) - 1)])


def above(threshold: float, regression: Iterable[Event]) -> Iterator[Event]:
    """Turn a regression stream into a binary one."""
    return ((features, target > threshold) for features, target in regression)


def circles(x: float, y: float, radius: float, seed: int) -> Iterator[Event]:
    rng = random.Random(seed)
    while True:
        point = rng.random(), rng.random()
        yield dict(enumerate(point)), math.dist(point, (x, y)) < radius


def turning_checkerboard() -> Iterator[Event]:
    rng = random.Random(0)
    for position in range(LENGTH):
        point = complex(rng.uniform(-1, 1), rng.uniform(-1, 1))
        turned = point * 1j ** (position / LENGTH)
        yield (
            {"x": point.real, "y": point.imag},
            (math.floor(2 * turned.real) + math.floor(2 * turned.imag)) % 2,
        )


def scikit(name: str) -> Iterator[Event]:
    """Yield one of scikit-learn's bundled sets, shuffled."""
    from sklearn import datasets as bundled

    rows, labels = getattr(bundled, f"load_{name}")(return_X_y=True)
    for index in random.Random(0).sample(range(len(rows)), len(rows)):
        yield dict(enumerate(rows[index].tolist())), int(labels[index])


def payments(length: int = 100_000, seed: int = 0) -> Iterator[Event]:
    """Yield payments with 1% fraud, id-like columns and heavy-tailed amounts."""
    rng = random.Random(seed)
    for position in range(length):
        fraud = rng.random() < 0.01
        features = {
            "reference": f"{rng.getrandbits(48):x}",
            "sequence": 1_000_000 + position,
            "customer": f"c{rng.randrange(20_000)}",
            "merchant": f"m{int(rng.paretovariate(0.6 if fraud else 0.8)) % 500}",
            "amount": round(rng.lognormvariate(4.8 if fraud else 3.3, 1.2), 2),
            "account_days": round(rng.lognormvariate(4.5 if fraud else 6.0, 1.1)),
            "hour": round(rng.gauss(3, 5) if fraud else rng.gauss(14, 5)) % 24,
            "country": rng.choices(
                ["PT", "ES", "FR", "US", "BR"], [3, 2, 1, 2, 2] if fraud else [12, 4, 2, 1, 1]
            )[0],
            "channel": rng.choices(["shop", "web", "app"], [1, 6, 3] if fraud else [5, 3, 2])[0],
        }
        yield features, fraud


def prepared_payment(payment: dict[str, Any]) -> dict[str, Any]:
    """Return the features as an analyst would give them to naive Bayes: no ids, and log scales."""
    scaled = {name: math.log1p(payment[name]) for name in ("amount", "account_days")}
    return scaled | {name: str(payment[name]) for name in ("merchant", "hour", "country", "channel")}


def rare_log(length: int, seed: int) -> tuple[list[Event], list[Event]]:
    """Return a log with 1% positives and fields drawn by the seed: as it comes, and prepared as above."""
    rng = np.random.default_rng(seed)
    positive, kept = rng.random(length) < 0.01, {}
    for at in range(rng.integers(1, 3)):
        mean, deviation = 3 + positive * rng.uniform(0.8, 2), rng.uniform(0.8, 1.5)
        kept[f"amount{at}"] = rng.lognormal(mean, deviation * rng.uniform(0.8, 1.3) ** positive).round(2)
    for at in range(rng.integers(2, 5)):
        usual = np.arange(1, 1 + rng.choice([2, 4, 8, 30, 200])) ** -rng.uniform(0, 1.3)
        skewed = usual * rng.lognormal(0, rng.uniform(0.3, 1.2), len(usual))
        draws = [rng.choice(len(usual), length, p=odds / odds.sum()) for odds in (skewed, usual)]
        kept[f"category{at}"] = np.where(positive, *draws).astype(str)
    if seed % 2:
        kept["hour"] = rng.integers(np.where(positive & (rng.random(length) < 0.6), 6, 24))
    raw = pl.DataFrame(kept).with_columns(
        id=np.arange(length).astype(str),
        user=rng.integers(rng.choice([2000, 50_000]), size=length).astype(str),
        account=rng.integers(10**6, 10**7, length),
    )
    prepared = pl.DataFrame(kept).with_columns(pl.col(pl.Float64).log1p(), pl.col(pl.Int64).cast(pl.String))
    return tuple(list(zip(frame.to_dicts(), positive.tolist(), strict=True)) for frame in (raw, prepared))


TARGETS = {
    "elec2": 91.0,
    "weather": 78.5,
    "covertype": 95.8,
    "poker-lsn": 95.1,
    "outdoor": 92.0,
    "adult": 85.0,
    "bank-marketing": 90.3,
    "nursery": 96.5,
}
"""The accuracy in percent that the default learner must keep."""

PUBLIC: dict[str, Stream] = {
    name: partial(table, name) for name in [*TARGETS, "kdd99", "gas-drift-b1-6", "car", "vote", "soybean"]
}

SHUFFLED: dict[str, Stream] = {
    name: partial(table, name, shuffled=True)
    for name in [*TARGETS, "kdd99", "connect-4"]
    if name != "outdoor"
}

DEVELOPMENT: dict[str, Stream] = {
    "Bananas": datasets.Bananas,
    "Phishing": datasets.Phishing,
    "ImageSegments": datasets.ImageSegments,
    "SEA, abrupt": lambda: drifting(*(synth.SEA(v, noise=0.1, seed=v) for v in range(4))),
    "SEA, gradual, no noise": lambda: drifting(*(synth.SEA(v, seed=v) for v in (0, 3, 2)), width=2000),
    "Sine, abrupt": lambda: drifting(*(synth.Sine(f, seed=f) for f in range(4))),
    "Sine, gradual": lambda: drifting(*(synth.Sine(f, seed=f, has_noise=True) for f in (2, 0)), width=2000),
    "Mixed, abrupt": lambda: drifting(*(synth.Mixed(f % 2, seed=f) for f in range(3))),
    "STAGGER, abrupt": lambda: drifting(*(synth.STAGGER(f, seed=f) for f in range(3))),
    "Agrawal, abrupt": lambda: drifting(*(synth.Agrawal(f, seed=f, perturbation=0.05) for f in range(4))),
    "Agrawal, gradual": lambda: drifting(*(synth.Agrawal(f, seed=f) for f in (4, 6, 8)), width=1000),
    "Hyperplane": lambda: drifting(synth.Hyperplane(seed=1, n_drift_features=5, mag_change=0.001)),
    "Hyperplane, 2 features": lambda: drifting(synth.Hyperplane(1, 2, mag_change=0.001, noise_percentage=0)),
    "RandomRBF": lambda: drifting(synth.RandomRBF(1, 1)),
    "RandomRBF, moving": lambda: drifting(synth.RandomRBFDrift(2, 2, n_classes=4, change_speed=0.0001)),
    "RandomRBF, moving fast": lambda: drifting(synth.RandomRBFDrift(3, 3, 2, 4, 20, 0.001, 20)),
    "RandomTree": lambda: drifting(synth.RandomTree(1, 1)),
    "RandomTree, numbers only": lambda: drifting(synth.RandomTree(42, 42, 2, 5, 0)),
    "RandomTree, 2 features": lambda: drifting(synth.RandomTree(3, 3, 2, 2, 0, 5, 4)),
    "Hyperplane, 2 features, noisy": lambda: drifting(synth.Hyperplane(42, 2)),
    "LED, abrupt": lambda: drifting(*(synth.LEDDrift(n, 0.1, True, n) for n in (0, 5))),
    "Waveform": lambda: drifting(synth.Waveform(seed=1)),
}

HELD_OUT: dict[str, Stream] = {
    **{name: partial(table, name) for name in ["credit-g", "mushroom", "kr-vs-kp"]},
    "kr-vs-kp, shuffled": partial(table, "kr-vs-kp", shuffled=True),
    **{name: partial(scikit, name) for name in ["digits", "breast_cancer", "wine"]},
    "Shuttle": lambda: drifting(datasets.Shuttle()),
    "Circles, gradual": lambda: drifting(
        *(circles(0.2 * n, 0.5, 0.1 + 0.05 * n, seed=n) for n in range(1, 5)), width=1000
    ),
    "Checkerboard, turning": turning_checkerboard,
    "Friedman, abrupt": lambda: drifting(above(14, synth.FriedmanDrift("gra", (4000, 8000), seed=1))),
    "Planes2D": lambda: drifting(above(0, synth.Planes2D(seed=1))),
    "Mv": lambda: drifting(above(-5, synth.Mv(seed=1))),
    "AnomalySine": lambda: synth.AnomalySine(contextual=True, seed=1),
    "Agrawal, other functions": lambda: drifting(*(synth.Agrawal(f, f, True, 0.1) for f in (5, 7, 9))),
    "Hyperplane, 5 features, abrupt": lambda: drifting(*(synth.Hyperplane(s, 5) for s in (7, 8, 9))),
    "RandomRBF, gradual": lambda: drifting(*(synth.RandomRBF(s, s, 3, 6, 30) for s in (7, 8)), width=2000),
    "RandomTree, abrupt": lambda: drifting(*(synth.RandomTree(s, s, 3, 6, 0) for s in (7, 8))),
}
"""Not looked at until the learner's design and defaults were settled."""
