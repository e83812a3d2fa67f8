"""From publishing an event to a `read_committed` reader seeing its prediction, at 1,000 events a second.

python -m benchmarks.kafka_latency [SECONDS]
"""

import sys
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.harness import print_table
from benchmarks.kafka_rig import new_topic, paced, process, reader, repeated, run_command
from tests.kafka.broker import Broker, running
from tests.kafka.topics import CLIENTS

RATE = 1000
WARM_UP = 5000


def measure(broker: Broker, client: str, seconds: float) -> list[str]:
    source, output = new_topic(broker, repeated(WARM_UP)), new_topic(broker)
    delays = []
    with (
        process(run_command(broker, source, output, client), broker),
        reader(broker, output) as consumer,
        ThreadPoolExecutor(1) as publisher,
    ):
        assert len(consumer.consume(WARM_UP, 120)) == WARM_UP
        publisher.submit(deque, paced(broker, source, RATE, seconds), 0)
        for _ in range(int(RATE * seconds)):
            sent = float(consumer.poll(30).key())
            delays.append(1000 * (time.time() - sent))
    return [client, *(f"{delay:.0f}" for delay in np.percentile(delays, [50, 99, 100]))]


def main(seconds: float = 60) -> None:
    with running() as broker:
        measure(broker, "librdkafka", seconds / 3)  # A new broker is slow until Java has compiled it.
        rows = (measure(broker, client, seconds) for client in CLIENTS)
        print_table(["Client", "Median, ms", "p99, ms", "Worst, ms"], rows)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
