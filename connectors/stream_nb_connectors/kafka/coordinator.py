"""Requests to the coordinators of transactions and groups that no client's interface offers."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import Any

from kafka import errors
from kafka.admin import TransactionDescription, TransactionState
from kafka.protocol.consumer import OffsetFetchRequest
from kafka.protocol.metadata import CoordinatorType
from kafka.protocol.producer import AddOffsetsToTxnRequest, AddPartitionsToTxnRequest, EndTxnRequest

from stream_nb_connectors.kafka.clients import Partition
from stream_nb_connectors.kafka.cluster import Cluster


def describe(cluster: Cluster, name: str) -> TransactionDescription | None:
    """Return the state of a transactional id, unless it is unknown."""

    def ask() -> TransactionDescription | None:
        with suppress(errors.TransactionalIdNotFoundError):
            return cluster.admin.describe_transactions([name])[name]
        return None

    return cluster.ask(ask)


def has_open_offsets(cluster: Cluster, group: str) -> bool:
    """Return whether some of a group's offsets wait for a transaction to end."""
    entry = OffsetFetchRequest.OffsetFetchRequestGroup(group_id=group, topics=None)
    request = OffsetFetchRequest(groups=[entry], require_stable=True, version=8)
    answer = _send(cluster, CoordinatorType.GROUP, group, request, lambda said: [said.groups[0].error_code])
    codes = {partition.error_code for topic in answer.groups[0].topics for partition in topic.partitions}
    return errors.UnstableOffsetCommitError.errno in codes


def end_again(
    cluster: Cluster, name: str, last: TransactionDescription, partitions: Collection[Partition], group: str
) -> None:
    """Give a transaction without records the outcome of `last`, so that its markers are written."""

    def send(request: Any, codes: Callable[[Any], Iterable[int]] = lambda said: [said.error_code]) -> None:
        _send(cluster, CoordinatorType.TRANSACTION, name, request, codes)

    who = {"transactional_id": name, "producer_id": last.producer_id, "producer_epoch": last.producer_epoch}
    send(AddOffsetsToTxnRequest(**who, group_id=group, version=3))
    topics = [
        AddPartitionsToTxnRequest.AddPartitionsToTxnTopic(
            name=topic, partitions=[number for each, number in partitions if each == topic]
        )
        for topic in dict(partitions)
    ]
    fields = {f"v3_and_below_{key}": value for key, value in (who | {"topics": topics}).items()}
    send(AddPartitionsToTxnRequest(**fields, version=3), _partition_codes)
    send(EndTxnRequest(**who, committed=last.state == TransactionState.COMPLETE_COMMIT, version=3))


def _partition_codes(answer: Any) -> list[int]:
    topics = answer.results_by_topic_v3_and_below
    return [partition.partition_error_code for topic in topics for partition in topic.results_by_partition]


def _send(cluster: Cluster, kind: Any, key: str, request: Any, codes: Callable[[Any], Iterable[int]]) -> Any:
    admin = cluster.admin

    async def exchange() -> Any:
        answer = await admin._manager.send(request, node_id=await admin._find_coordinator_id(key, kind))
        if code := next(filter(None, codes(answer)), None):
            raise errors.for_code(code)(f"asking the coordinator of {key!r}")
        return answer

    return cluster.ask(lambda: admin._manager.run(exchange))
