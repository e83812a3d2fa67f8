"""Resident memory of workers that read a steady stream side by side. Linux only.

python -m benchmarks.kafka_soak [MINUTES [EVENTS_A_SECOND]]
"""

import re
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import print_table
from benchmarks.kafka_rig import new_topic, paced, process, run_command, summary
from tests.kafka.broker import running
from tests.kafka.topics import CLIENTS, visible

READINGS = 10
CATCH_UP_SECONDS = 5


def megabytes(pid: int) -> str:
    (kilobytes,) = re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return f"{int(kilobytes) / 1024:.0f}"


def main(minutes: float = 20, rate: float = 1000) -> None:
    workers = {client: [client] for client in CLIENTS} | {"librdkafka, shared": ["librdkafka", "--shared"]}
    every = int(minutes * 60 * rate / READINGS)
    with running() as broker, ExitStack() as stack:
        source = new_topic(broker, partitions=3)
        outputs = [new_topic(broker) for _ in workers]
        children = [
            stack.enter_context(process(run_command(broker, source, output, client) + options, broker))
            for output, (client, *options) in zip(outputs, workers.values(), strict=True)
        ]
        rows = (
            [f"{sent / rate / 60:g}", *(megabytes(child.pid) for child in children)]
            for sent in paced(broker, source, int(rate), minutes * 60)
            if sent % every == 0
        )
        print_table(["Minute", *(f"{name}, MB" for name in workers)], rows)
        time.sleep(CATCH_UP_SECONDS)
        for child in children:
            child.terminate()
        counts = (
            [name, summary(child)["events"], len(visible(broker, output))]
            for name, child, output in zip(workers, children, outputs, strict=True)
        )
        print_table([f"Of {int(minutes * 60 * rate):,} events", "Taken in", "Published"], counts)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
