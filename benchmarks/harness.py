"""What every benchmark needs: the data folder, a stopwatch and a table."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

DATA = Path(os.environ.get("STREAM_NB_DATA", Path(__file__).parents[2] / "shared" / "data"))


def best_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the shortest wall time of several calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def best_in_turns(*measures: Callable[[], Any], rounds: int = 3) -> list[Any]:
    """Return the least cost of each. They take turns, so that a slow spell does not fall on one alone."""
    costs = [[measure() for measure in measures] for _ in range(rounds)]
    return [min(own) for own in zip(*costs, strict=True)]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is known."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
