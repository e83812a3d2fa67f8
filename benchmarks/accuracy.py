"""Test-then-train accuracy and log loss beside river's learners: `python -m benchmarks.accuracy`."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise, product
from statistics import fmean
from typing import Any

from river import compose, forest, naive_bayes, tree
from sklearn.metrics import average_precision_score

from benchmarks import streams
from benchmarks.harness import print_table
from benchmarks.streams import Event, Stream
from stream_nb import AODE, AdaptiveAODE, NaiveBayes

WHOLE, PREFIX = 50_000, 20_000
"""river's learners are slow: of a stream longer than WHOLE, a comparison takes the first PREFIX events."""
DELAY = 1000

Answer = tuple[dict[Any, float], Any]
"""The predicted probabilities, and the true label."""


def replay(model: Any, events: Iterable[Event], delay: int = 0, *, scored: bool = False) -> Iterator[Answer]:
    """Predict each event, and learn it once `delay` more have been predicted."""
    waiting: deque[Any] = deque()
    learn = model.learn_late if scored else model.learn_one
    for x, y in events:
        yield model.predict_proba_one(x), y
        waiting.append((x, y, model.scores_one(x)) if scored else (x, y))
        if len(waiting) > delay:
            learn(*waiting.popleft())


def grade(answers: Iterable[Answer]) -> tuple[float, float]:
    """Return the accuracy in percent and the log loss. No prediction counts as a wrong one."""
    count, hits, loss = 0, 0, 0.0
    for proba, y in answers:
        count += 1
        hits += bool(proba) and max(proba, key=proba.__getitem__) == y
        loss -= math.log(max(proba.get(y, 0), 1e-15))
    return 100 * hits / count, loss / count


def figures(answers: Iterable[Answer]) -> str:
    return "{:.2f}, {:.3f}".format(*grade(answers))


def previous_label(events: list[Event], delay: int = 0) -> str:
    labels = [y for _, y in events]
    return f"{100 * sum(a == b for a, b in zip(labels, labels[1 + delay :], strict=False)) / len(labels):.2f}"


def peers(events: list[Event]) -> list[Any]:
    """Return river's naive Bayes, Hoeffding tree and forest, told which features are categories."""
    kinds = {name: isinstance(value, str | bool) for x, _ in events[:1000] for name, value in x.items()}
    nominal = [name for name, categorical in kinds.items() if categorical] or None
    numbers = compose.Discard(*nominal or ()) | naive_bayes.GaussianNB()
    return [
        naive_bayes.CategoricalNB() if all(kinds.values()) else numbers,
        tree.HoeffdingTreeClassifier(nominal_attributes=nominal),
        forest.ARFClassifier(seed=1, nominal_attributes=nominal),
    ]


def compared(name: str, stream: Stream) -> tuple[str, list[Event]]:
    events = list(islice(stream(), WHOLE + 1))
    return (name, events) if len(events) <= WHOLE else (f"{name}, first {PREFIX:,}", events[:PREFIX])


def target_rows() -> Iterator[list[object]]:
    for name, target in streams.TARGETS.items():
        labels = [y for _, y in streams.PUBLIC[name]()]
        repeats = 100 * sum(a == b for a, b in pairwise(labels)) / len(labels)
        ours = figures(replay(AdaptiveAODE(), streams.PUBLIC[name]()))
        yield [name, f"{len(labels):,}", f"{repeats:.2f}", target, ours]


def peer_rows(group: dict[str, Stream]) -> Iterator[list[object]]:
    for name, events in (compared(*item) for item in group.items()):
        models = [*peers(events), AdaptiveAODE()]
        yield [name, previous_label(events), *(figures(replay(model, events)) for model in models)]


def shuffled_rows() -> Iterator[list[object]]:
    for name, stream in streams.SHUFFLED.items():
        events = list(islice(stream(), PREFIX))
        models = [NaiveBayes(), AODE(), peers(events)[-1], AdaptiveAODE()]
        yield [name, *(figures(replay(model, events)) for model in models)]


def late_rows() -> Iterator[list[object]]:
    for name, events in (compared(name, streams.PUBLIC[name]) for name in ("elec2", "weather", "adult")):
        plain = [figures(replay(model, events, DELAY)) for model in (peers(events)[-1], AdaptiveAODE())]
        scored = figures(replay(AdaptiveAODE(), events, DELAY, scored=True))
        yield [name, previous_label(events, DELAY), *plain, scored]


def payments(length: int, seed: int) -> tuple[list[Event], list[Event]]:
    events = list(streams.payments(length, seed))
    return events, [(streams.prepared_payment(x), y) for x, y in events]


def rare_figures(events: list[Event], prepared: list[Event]) -> list[float]:
    """Return three average precisions, the adaptive learner's mean probability and the true rate."""
    truths = [y for _, y in events]
    runs = [(NaiveBayes(), events), (NaiveBayes(), prepared), (AdaptiveAODE(), events)]
    risks = [[proba.get(True, 0) for proba, _ in replay(*run)] for run in runs]
    return [*(average_precision_score(truths, risk) for risk in risks), fmean(risks[-1]), fmean(truths)]


def rare_rows() -> Iterator[list[object]]:
    logs = {"Payments": payments, "Random logs": streams.rare_log}
    for (name, log), length in product(logs.items(), (30_000, 100_000)):
        by_seed = [rare_figures(*log(length, seed)) for seed in range(100, 120)]
        *precisions, predicted, true = map(fmean, zip(*by_seed, strict=True))
        leads = [adaptive - prepared for _, prepared, adaptive, *_ in by_seed]
        spread = f"{min(leads):+.3f} to {max(leads):+.3f}; ahead on {sum(lead >= 0 for lead in leads)}"
        rates = f"{predicted:.2%}", f"{true:.2%}"
        yield [f"{name}, {length:,}", *(f"{each:.3f}" for each in precisions), spread, *rates]


def main() -> None:
    print("Each pair of figures is the accuracy in percent, then the log loss.")
    print_table(["Stream", "Events", "Previous label", "Target", "AdaptiveAODE"], target_rows())
    learners = ["Previous label", "river NB", "Hoeffding tree", "ARF", "AdaptiveAODE"]
    print_table(["Public stream", *learners], peer_rows(streams.PUBLIC))
    print_table(["Development stream", *learners], peer_rows(streams.DEVELOPMENT))
    print_table(["Held-out stream", *learners], peer_rows(streams.HELD_OUT))
    print_table(
        [f"Shuffled, at most {PREFIX:,}", "NaiveBayes", "AODE", "ARF", "AdaptiveAODE"], shuffled_rows()
    )
    late = ["Latest known label", "ARF", "AdaptiveAODE, learn_one", "AdaptiveAODE, learn_late"]
    print_table([f"Labels {DELAY:,} events late", *late], late_rows())
    print("\nAverage precision with 1% positives.")
    rare = [
        "NaiveBayes",
        "NaiveBayes, prepared",
        "AdaptiveAODE",
        "Its lead, by seed",
        "Its mean probability",
        "True rate",
    ]
    print_table(["Events", *rare], rare_rows())


if __name__ == "__main__":
    main()
