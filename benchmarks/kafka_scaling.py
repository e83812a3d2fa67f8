"""The CPU that shared workers divide and the CPU that each repeats, and what follows for more workers.

    python -m benchmarks.kafka_scaling [SCALE]

One shared worker does both kinds of work. A second, run afterwards, only reads the learn log, which is the
repeated work. Both are measured once batches have grown to their full size, less the CPU of an idle start.
"""

import resource
import sys

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import print_table
from benchmarks.kafka_rig import fill, new_topic, process, repeated, run_command, summary
from tests.kafka.broker import Broker, running

WORKERS = 4, 8, 16
GROWING_EVENTS = 420_000
EVENTS = {"kafka-python": 500_000, "librdkafka": 1_500_000}


class Runs:
    """A lone worker, a shared one and its follower, which all go on from their checkpoints."""

    def __init__(self, broker: Broker) -> None:
        self._broker, self._written = broker, 0
        self._source, self._alone, self._shared = (new_topic(broker) for _ in range(3))

    def cpu_seconds(self, client: str, count: int) -> NDArray[np.float64]:
        """Write more events, and return what each of the three spends on them."""
        broker, source = self._broker, self._source
        fill(broker, source, repeated(count))
        self._written += count
        shared = ([*run_command(broker, source, self._shared, client, state), "--shared"] for state in "ab")
        return np.array(
            [self._run(each) for each in (run_command(broker, source, self._alone, client), *shared)]
        )

    def _run(self, command: list[str]) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        # With no snapshot to skip to, the follower reads every batch.
        with process(
            [*command, "--until-end"], self._broker, STREAM_NB_KAFKA__SNAPSHOT_BYTES=str(2**60)
        ) as child:
            assert summary(child)["events"] == self._written
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def row(runs: Runs, client: str, count: int) -> list[str]:
    alone, whole, each = (runs.cpu_seconds(client, count + 1) - runs.cpu_seconds(client, 1)) / count * 1e6
    projected = (alone / (each + (whole - each) / workers) for workers in WORKERS)
    return [
        client,
        *(f"{cost:.1f}" for cost in (alone, whole - each, each)),
        *(f"{n:.1f}x" for n in projected),
    ]


def main(scale: float = 1) -> None:
    with running() as broker:
        runs = Runs(broker)
        runs.cpu_seconds("librdkafka", int(GROWING_EVENTS * scale))
        projections = (f"{workers} workers, projected" for workers in WORKERS)
        print_table(
            ["Client", "One worker, µs", "Divided, µs", "Repeated, µs", *projections],
            (row(runs, client, int(count * scale)) for client, count in EVENTS.items()),
        )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
