"""What sharing costs in accuracy: three workers on a backlog, beside one worker. Not part of the timings.

python -m benchmarks.kafka_batching [BATCH...]
"""

import sys
from contextlib import ExitStack

from benchmarks.harness import print_table
from benchmarks.kafka_rig import events, new_topic, process, run_command, summary
from tests.kafka.broker import Broker, running
from tests.kafka.topics import eventually, producer

DATA_SETS = "adult", "elec2"
WORKERS = 3


def alone(broker: Broker, data_set: str) -> float:
    command = run_command(broker, new_topic(broker, events(data_set)), new_topic(broker), "librdkafka")
    with process([*command, "--until-end"], broker) as child:
        return summary(child)["accuracy"]


def shared(broker: Broker, data_set: str, batch: int) -> float:
    source, output = new_topic(broker, partitions=WORKERS), new_topic(broker)

    def command(state: str) -> list[str]:
        return [*run_command(broker, source, output, "librdkafka", state), "--shared", "--app-id", output]

    with ExitStack() as stack:
        admin = stack.enter_context(broker.admin())
        for number in range(WORKERS):
            stack.enter_context(
                process(command(str(number)), broker, STREAM_NB_KAFKA__SHARED_BATCH=str(batch))
            )
        eventually(lambda: len(admin.describe_groups([output])[output]["members"]) == WORKERS)
        writer = producer(broker)
        for number, value in enumerate(events(data_set)):
            writer.produce(source, value, partition=number % WORKERS)
        writer.flush()
        marks = lambda: admin.list_group_offsets(output)[output].values()  # noqa: E731
        eventually(lambda: sum(mark.offset for mark in marks()) == len(events(data_set)), seconds=900)
    with process([*command("last"), "--until-end"], broker) as child:
        return summary(child)["accuracy"]


def main(batches: list[int]) -> None:
    with running() as broker:
        rows = [["One worker", *(f"{100 * alone(broker, name):.2f}" for name in DATA_SETS)]]
        for batch in batches:
            accuracies = (f"{100 * shared(broker, name, batch):.2f}" for name in DATA_SETS)
            rows.append([f"{WORKERS} workers, `shared_batch = {batch}`", *accuracies])
    print_table(["Accuracy, %", *DATA_SETS], rows)


if __name__ == "__main__":
    main([int(batch) for batch in sys.argv[1:]] or [8192, 128])
