"""What monitoring costs a replay and, with --alarm, the drift alarm's delay and false alarms."""

import argparse
import contextlib
import io
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from benchmarks.harness import print_table
from benchmarks.processes import Log, repeated
from stream_nb.cli import main
from stream_nb.learners import LEARNERS, Steps
from stream_nb.monitoring.drift import DriftAlarm
from stream_nb.monitoring.monitor import Monitor
from stream_nb.monitoring.reporter import Reporter
from stream_nb.monitoring.tally import BLOCK

PARTS = {Monitor: ["record", "count", "state"], Reporter: ["__enter__", "beat", "finish"]}
REPLAYS = [*(("elec2", model) for model in LEARNERS), ("adult", "nb"), ("outdoor", "nb")]
RISES = [(0.001, 0.02), (0.01, 0.05), (0.05, 0.1), (0.1, 0.15), (0.1, 0.2), (0.2, 0.3), (0.3, 0.5)]
AFTER = 5000
COLUMNS = ["False alarms a million", "Median delay", "Caught within 1,000"]
random = np.random.default_rng(7)


def replay(log: Log, model: str) -> Counter[object]:
    """Run the command in this process. Return the seconds spent in each of `PARTS`, and in "all"."""
    seconds: Counter[object] = Counter()

    def timed(part, method):
        def call(*arguments, **options):
            start = time.perf_counter()
            result = method(*arguments, **options)
            seconds[part] += time.perf_counter() - start
            return result

        return call

    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        files = ["--output", f"{folder}/predictions.jsonl", "--state", f"{folder}/state"]
        command = ["stream-nb", "run", str(log.path), "--label", log.label, "--model", model, *files]
        stack.enter_context(patch.object(sys, "argv", command))
        messages = stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
        for part, names in PARTS.items():
            for name in names:
                stack.enter_context(patch.object(part, name, timed(part, getattr(part, name))))
        start = time.perf_counter()
        try:
            main()
        except SystemExit as end:
            if end.code:
                raise SystemExit(messages.getvalue()) from end
        seconds["all"] = time.perf_counter() - start
    return seconds


def costs(events: int) -> Iterator[list[str]]:
    """Start-up is left out, and the loop's thread is charged in full, so the share errs on the high side."""
    for name, model in REPLAYS:
        with tempfile.TemporaryDirectory() as folder:
            log = repeated(name, events, Path(folder))
            seconds = min((replay(log, model) for _ in range(3)), key=lambda run: run["all"])
        each = [f"{seconds[part] / events * 1e9:,.0f}" for part in ("all", *PARTS)]
        yield [name, model, *each, f"{sum(seconds[part] for part in PARTS) / seconds['all']:.1%}"]


def throughput_lost(events: int, pairs: int = 20) -> float:
    """Compare the fastest learner with monitoring and without, in turns, and return the median loss."""
    losses = []
    with tempfile.TemporaryDirectory() as folder:
        log = repeated("elec2", events, Path(folder))
        for _ in range(pairs):
            monitored = replay(log, "nb")["all"]
            with (
                patch.object(Monitor, "record", lambda *_: None),
                patch.object(Reporter, "beat", lambda *_: None),
            ):
                losses.append(1 - replay(log, "nb")["all"] / monitored)
    return float(np.median(losses))


def alarms(wrong: np.ndarray) -> list[int]:
    blocks = wrong[: len(wrong) // BLOCK * BLOCK].reshape(-1, BLOCK).sum(axis=1)
    return DriftAlarm().watch(blocks.tolist(), BLOCK)


def measure(steady: np.ndarray, changing: list[np.ndarray]) -> list[str]:
    """Each changing stream of errors changes `AFTER` events before its end."""
    delays = []
    for wrong in changing:
        change = len(wrong) - AFTER
        delays.append(min((at - change for at in alarms(wrong) if at > change), default=np.inf))
    return [
        f"{len(alarms(steady)) / len(steady) * 1e6:.2f}",
        f"{np.median(delays):,.0f}",
        f"{np.mean(np.array(delays) <= 1000):.0%}",
    ]


def coin_flips(events: int, trials: int) -> Iterator[list[str]]:
    for before, after in RISES:
        starts = random.integers(2000, 50_000, trials)
        changing = [np.r_[random.random(start) < before, random.random(AFTER) < after] for start in starts]
        yield [f"{before:.1%} to {after:.0%}", *measure(random.random(events) < before, changing)]


def learner_errors(model: str, steady: int, turned: int = 0, degrees: float = 0) -> np.ndarray:
    """Four Gaussian features, a linear boundary that turns once, and 5% of the labels flipped."""
    events = steady + turned
    x = random.normal(size=(events, 4))
    angle = np.radians(np.r_[np.full(steady, 20), np.full(turned, 20 + degrees)])
    truth = (x[:, 0] * np.cos(angle) + x[:, 1] * np.sin(angle) > 0) ^ (random.random(events) < 0.05)
    learner = LEARNERS[model]()
    steps = Steps(events, np.arange(events), np.ones(events, bool), truth.astype(np.int32), ["0", "1"])
    scored = learner.run(pl.DataFrame(x, schema=["n:a", "n:b", "n:c", "n:d"]), steps)
    return np.array([*map(int, learner.classes), -1])[scored.prediction] != truth


def learners(events: int, trials: int) -> Iterator[list[str]]:
    for model in LEARNERS:
        steady = learner_errors(model, events)
        for degrees in 45, 90:
            starts = random.integers(2000, 50_000, trials)
            changing = [learner_errors(model, start, AFTER, degrees) for start in starts]
            yield [model, f"{degrees}°", *measure(steady, changing)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alarm", action="store_true")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of events and trials")
    options = parser.parse_args()
    events, trials = int(2_000_000 * options.scale), max(int(50 * options.scale), 1)
    if options.alarm:
        print_table(["Error", *COLUMNS], coin_flips(10 * events, 4 * trials))
        print_table(["Learner", "Boundary turns", *COLUMNS], learners(5 * events, trials))
    else:
        print_table(["Stream", "Learner", "ns an event", "scoring", "reporting", "Share"], costs(events))
        print(f"\nThroughput lost to monitoring, nb on elec2: {throughput_lost(events):.1%}")
