"""Topic to topic on a backlog of elec2's events, beside a hand-written loop and Quix Streams.

    python -m benchmarks.kafka_throughput [SCALE]

Each rate is taken from the broker's timestamps of the first and last prediction: no start-up counts.
"""

import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

from kafka import OffsetSpec, TopicPartition

from benchmarks.harness import print_table
from benchmarks.kafka_rig import new_topic, process, reader, repeated, run_command, summary
from tests.kafka.broker import CACHE, Broker, running

PEERS = str(Path(__file__).with_name("kafka_peers.py"))
QUIX = "3.28.2"


def quix_python() -> str:
    """Quix Streams pins older libraries than ours, so it has an environment of its own."""
    folder = CACHE.parent / f"quixstreams-{QUIX}"
    python = str(folder / "bin" / "python")
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        packages = [f"quixstreams=={QUIX}", f"river=={version('river')}"]
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
        (folder / "ready").touch()
    return python


def stamped_topic(broker: Broker) -> str:
    """The broker dates its records, since Quix Streams would copy each event's timestamp to its answer."""
    return broker.create(f"answers-{time.time_ns()}", configs={"message.timestamp.type": "LogAppendTime"})


def rate(broker: Broker, output: str, count: int) -> float:
    """Read `count` committed predictions, and return how many were made in a second."""
    seen, first = 0, None
    with reader(broker, output) as consumer:
        while seen < count:
            messages = consumer.consume(min(count - seen, 10_000), 30)
            assert messages, f"only {seen} of {count} predictions"
            seen, first = seen + len(messages), first or messages[0].timestamp()[1]
    return count * 1000 / max(messages[-1].timestamp()[1] - first, 1)


def peer(broker: Broker, python: str, name: str, count: int) -> float:
    source, output = new_topic(broker, repeated(count)), stamped_topic(broker)
    command = [python, PEERS, name, broker.servers, source, output, str(broker.folder / output)]
    end = {TopicPartition(output, 0): OffsetSpec.LATEST}
    with process(command, broker) as child, broker.admin() as admin:
        while sum(found.offset for found in admin.list_partition_offsets(end).values()) < count:
            assert child.poll() is None
            time.sleep(0.5)
        return rate(broker, output, count)


def ours(broker: Broker, client: str, count: int) -> float:
    source, output = new_topic(broker, repeated(count)), stamped_topic(broker)
    with process([*run_command(broker, source, output, client), "--until-end"], broker) as child:
        assert summary(child)["events"] == count
    return rate(broker, output, count)


def main(scale: float = 1) -> None:
    with running() as broker:
        ours(broker, "librdkafka", int(200_000 * scale))  # Compiles the kernels and warms the broker.
        rates = {
            "kafka-python and river's GaussianNB, at least once": peer(
                broker, sys.executable, "loop", int(45_000 * scale)
            ),
            "Quix Streams and river's Hoeffding tree, exactly once": peer(
                broker, quix_python(), "quix", int(300_000 * scale)
            ),
            "stream-nb, kafka-python": ours(broker, "kafka-python", int(600_000 * scale)),
            "stream-nb, librdkafka": ours(broker, "librdkafka", int(3_000_000 * scale)),
        }
    loop, quix, *_ = rates.values()
    print_table(
        ["Topic to topic", "Events a second", "Times the loop", "Times Quix Streams"],
        [(name, f"{each:,.0f}", f"{each / loop:.1f}", f"{each / quix:.1f}") for name, each in rates.items()],
    )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
