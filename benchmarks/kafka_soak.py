"""Resident memory of workers that read a steady stream side by side. Linux only.

python -m benchmarks.kafka_soak [MINUTES [EVENTS_A_SECOND]]
"""

import re
import sys
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import print_table
from benchmarks.kafka_rig import new_topic, paced, process, run_command, summary
from tests.kafka.broker import running
from tests.kafka.topics import CLIENTS

READINGS = 10


def megabytes(pid: int) -> str:
    (kilobytes,) = re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return f"{int(kilobytes) / 1024:.0f}"


def main(minutes: float = 20, rate: float = 1000) -> None:
    workers = {client: [client] for client in CLIENTS} | {"librdkafka, shared": ["librdkafka", "--shared"]}
    every = int(minutes * 60 * rate / READINGS)
    with running() as broker, ExitStack() as stack:
        source = new_topic(broker, partitions=3)
        children = [
            stack.enter_context(
                process(run_command(broker, source, new_topic(broker), client) + options, broker)
            )
            for client, *options in workers.values()
        ]
        rows = (
            [f"{sent / rate / 60:g}", *(megabytes(child.pid) for child in children)]
            for sent in paced(broker, source, int(rate), minutes * 60)
            if sent % every == 0
        )
        print_table(["Minute", *(f"{name}, MB" for name in workers)], rows)
        for child in children:
            child.terminate()
        print("\nEvents predicted:", ", ".join(f"{summary(child)['events']:,}" for child in children))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
