"""`stream-nb run --shared`: connects one worker and runs it."""

import uuid
from contextlib import closing
from threading import Event

from stream_nb.archive import State
from stream_nb.errors import InterruptionError, StreamNbError
from stream_nb.pipeline.folder import StateFolder
from stream_nb.pipeline.observer import Observer
from stream_nb.settings import Settings
from stream_nb.sharing.follower import Cursor
from stream_nb.sharing.replica import Replica
from stream_nb.sharing.share import Connection
from stream_nb.sharing.worker import Plan, Worker
from stream_nb.wiring.joining import Joining, shared_setup, start_checks
from stream_nb.wiring.kafka import Connections
from stream_nb.wiring.stages import new_engine
from stream_nb_connectors.kafka.address import Address, is_kafka
from stream_nb_connectors.kafka.cluster import Cluster
from stream_nb_connectors.kafka.group import KafkaGroup
from stream_nb_connectors.kafka.learn_log import KafkaLog, log_topic, prepare
from stream_nb_connectors.kafka.sink import KafkaSink
from stream_nb_connectors.kafka.transaction import Transactions

_WORKER = uuid.uuid4().hex
"""Kept across reconnections, so that each settles the transaction that the one before left open."""


def run_shared(
    settings: Settings, folder: StateFolder | None, observer: Observer, stop: Event, first_start: bool
) -> None:
    """Make one attempt at being a worker."""
    for end in *settings.sources, settings.labels, settings.output, settings.rejected:
        if end and not is_kafka(end):
            raise StreamNbError(f"--shared works through Kafka alone: give a topic in place of {end!r}")
    assert folder
    with closing(Connections(settings, first_start)) as app:
        try:
            connection, state = _open(app, folder.read(dict), observer)
        except InterruptionError:
            observer.engine = observer.engine or new_engine(settings)  # Something to report on while waiting.
            raise
        replica = Replica(new_engine(settings, state), observer.roles, state)
        plan = Plan(
            folder,
            settings.checkpoint_every,
            shared_setup(settings),
            settings.kafka.shared_batch,
            settings.kafka.snapshot_bytes,
            settings.until_end,
            start_checks(settings),
        )
        Worker(connection, replica, Cursor(**state["cursor"]), plan, observer).run(stop)


def _open(app: Connections, saved: State | None, observer: Observer) -> tuple[Connection, State]:
    cluster = app.output_cluster() if app.outputs else app.cluster(app.inputs["events"])
    if len(app.inputs_on(cluster)) < len(app.inputs):
        raise StreamNbError("--shared commits input and output together: put all topics on one cluster")
    joining = Joining(app, cluster, saved)
    connection = _connect(app, cluster)
    return connection, joining.state(connection.log, observer.beat)


def _connect(app: Connections, cluster: Cluster) -> Connection:
    inputs, log = app.inputs_on(cluster), log_topic(app.app_id)
    replicas = cluster.topic(inputs["events"]).replicas
    prepare(cluster, log, replicas)
    urls = {"output": app.settings.output, "rejected": app.settings.rejected}
    outputs = {role: Address.parse(url).topic for role, url in urls.items() if url}
    if "rejected" not in outputs:  # A worker's disk may be thrown away, and no dead letter may.
        outputs["rejected"] = f"{app.app_id}.rejected"
        cluster.create(outputs["rejected"], replicas, {"retention.ms": "-1"})
    keep, name = app.opened.enter_context, f"{app.app_id}.{_WORKER}"
    transactions = keep(
        closing(Transactions(cluster, name, app.app_id, [log, *outputs.values()], cluster.settings.timeout))
    )
    return Connection(
        keep(closing(KafkaGroup(cluster, app.app_id, inputs, transactions))),
        keep(closing(KafkaLog(cluster, log, transactions))),
        {role: KafkaSink(topic, transactions) for role, topic in outputs.items()},
    )
