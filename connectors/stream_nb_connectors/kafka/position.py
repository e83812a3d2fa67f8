"""Where a reader of a topic stands.

A position is `{"topic": NAME, "id": ID, "first": [...], "next": [...]}`, with an offset for each partition.
`first` is where the app began, which is where a lost model is rebuilt from.
"""

import logging

from stream_nb.contracts import Position
from stream_nb.errors import OtherInputError, StreamNbError
from stream_nb_connectors.kafka.cluster import Cluster, Topic

log = logging.getLogger(__name__)


def opening(cluster: Cluster, topic: Topic) -> Position:
    """Return the position of a new app."""
    return _at(topic, cluster.starts(topic) if cluster.settings.start == "earliest" else cluster.ends(topic))


def rewound(position: Position) -> Position:
    """Return the position at which the app began."""
    return (
        position | {"next": position["first"]} if isinstance(position, dict) and "first" in position else None
    )


def widened(position: Position, partitions: int) -> Position:
    """Return the position with the partitions added since, which are read from their beginning."""
    added = [0] * (partitions - len(position["next"]))
    return position | {"first": position["first"] + added, "next": position["next"] + added}


def checked(cluster: Cluster, topic: Topic, position: Position) -> Position:
    """Return where to go on from. Events that are gone are skipped only if the user has said so."""
    starts = cluster.starts(topic)
    if not isinstance(position, dict) or position.get("topic") != topic.name:
        raise OtherInputError(f"the state was not made from topic {topic.name!r}")
    if position["id"] != topic.id:
        _skip(cluster, f"topic {topic.name!r} was deleted and created again since it was last read")
        return _at(topic, starts)
    position = widened(position, topic.partitions)
    offsets = []
    ranges = zip(position["next"], starts, cluster.high_watermarks(topic), strict=True)
    for number, (offset, start, end) in enumerate(ranges):
        where = f"topic {topic.name!r}, partition {number}"
        if offset < start:
            _skip(
                cluster, f"retention has deleted offsets {offset} to {start - 1} of {where}, still unlearned"
            )
        elif offset > end:
            _skip(
                cluster, f"{where} was read to offset {offset} but now ends at {end}, so it has lost records"
            )
        offsets.append(min(max(offset, start), end))
    return position | {"next": offsets}


def _at(topic: Topic, offsets: list[int]) -> Position:
    return {"topic": topic.name, "id": topic.id, "first": offsets, "next": offsets}


def _skip(cluster: Cluster, gap: str) -> None:
    if not cluster.settings.skip_gaps:
        raise StreamNbError(f"{gap}: pass --skip-gaps to keep the model and go on with what is there")
    log.warning("%s: going on with what is there", gap)
