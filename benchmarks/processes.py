"""Timing whole processes, and making the files that they read."""

import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import DATA


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Log(NamedTuple):
    path: Path
    label: str
    events: int


def cost_of(*arguments: object, **environment: str) -> Cost:
    """Run Python in an empty folder, and return its wall time and peak memory."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as said:
        start = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(
            command, cwd=folder, stdout=said, stderr=said, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        said.seek(0)
        assert status == 0, said.read().decode()
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


def run_cost(log: Log, *flags: object, repeats: int = 1, **environment: str) -> Cost:
    """Time `stream-nb run` with output and checkpoints on."""
    command = "-m", "stream_nb", "run", log.path, "--label", log.label, "--output", "out", "--state", "state"
    return min(cost_of(*command, *flags, **environment) for _ in range(repeats))


def repeated(name: str, events: int, folder: Path) -> Log:
    """Write a data set as CSV, over and over or cut short, until it has this many events."""
    header, *rows = gzip.decompress((DATA / f"{name}.csv.gz").read_bytes()).splitlines(keepends=True)
    path = folder / f"{name}-{events}.csv"
    with path.open("wb") as file:
        file.write(header)
        for done in range(0, events, len(rows)):
            file.writelines(rows[: events - done])
    return Log(path, header.decode().strip().rpartition(",")[2], events)


def rate(events: int, seconds: float) -> str:
    return f"{float(f'{events / seconds:.3g}'):,.0f}"
