"""Reading entries whose records interleave, from any place that a checkpoint or a snapshot may hold."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_nb.errors import StreamNbError
from stream_nb.sharing.entries import split
from stream_nb.sharing.follower import Cursor, Follower
from stream_nb.sharing.snapshots import find_snapshot


class ListLog:
    name, room = "log", 300

    def __init__(self, records=(), trimmed=0):
        self.records, self.trimmed = list(records), trimmed

    def start(self):
        return self.trimmed

    def end(self):
        return len(self.records)

    def seek(self, offset):
        self.offset = offset

    def read(self, seconds):
        self.offset += 1
        return [(self.offset - 1, *self.records[self.offset - 1])]


def records_of(state, **options):
    return list(zip(*split(state, ListLog(), **options), strict=True))


def follow(log, cursor):
    """Return, for each record read, the batches that it completed and the cursor after it."""
    follower, steps = Follower(log, cursor), []
    while log.offset < log.end():
        steps.append(([batch["number"] for batch in follower.read(0)], replace(follower.cursor)))
    return steps


@given(st.randoms(use_true_random=False))
def test_each_batch_is_given_once_wherever_reading_resumes(dice):
    entries = [records_of({"number": number}) for number in range(4)]
    abandoned = records_of({}, needs=0)[:-1]
    queues = [entries[0] + entries[1], entries[2] + records_of({}, needs=0), abandoned + entries[3]]
    turns = [queue for queue in queues for _ in queue]
    dice.shuffle(turns)
    log = ListLog(queue.pop(0) for queue in turns)
    steps = follow(log, Cursor("id"))
    assert sorted(number for numbers, _ in steps for number in numbers) == [0, 1, 2, 3]
    assert steps[-1][1].needs == log.end()
    for done, (_, cursor) in enumerate(steps[:-1], 1):
        resumed = follow(log, cursor)
        again = cursor.read - cursor.needs
        assert not any(numbers for numbers, _ in resumed[:again])
        assert resumed[again:] == steps[done:]


def test_only_a_whole_snapshot_that_the_log_follows_on_from_is_used():
    snapshots = [records_of({"number": number}, needs=needs) for number, needs in enumerate([0, 1, 1])]
    log = ListLog([(b"", b""), *snapshots[0], *snapshots[1][:-1], *snapshots[2]], trimmed=1)
    assert find_snapshot(log, lambda: None) == {"number": 2}


@pytest.mark.parametrize(
    ("key", "message"), [(json.dumps({"format": 2}).encode(), "upgrade stream-nb"), (None, "not written by")]
)
def test_a_newer_or_foreign_record_is_named(key, message):
    with pytest.raises(StreamNbError, match=f"offset 0 of topic 'log' .*{message}"):
        follow(ListLog([(key, b"")]), Cursor("id"))
