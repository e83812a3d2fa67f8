"""Positions, block boundaries, following and rotation."""

import csv
import gzip
import io
import json
import os

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_nb.errors import OtherInputError
from stream_nb.limits import MAX_RECORD_BYTES
from stream_nb_connectors.files import FileOptions, FileSource
from stream_nb_connectors.files.json_layouts import JsonValues
from stream_nb_connectors.files.table_layout import Table
from tests.command import write_lines
from tests.streams import make_events, write_table

OPTIONS = FileOptions(expected=("class",))
FOLLOW = FileOptions(follow=True, expected=("class",))


def records_of(batch):
    rows = batch.records.rows() if isinstance(batch.records, pl.DataFrame) else batch.records
    return [batch.faults.get(index, row) for index, row in enumerate(rows)]


def drain(source, until=None):
    records = []
    while (batch := source.read(until)) and not batch.caught_up:
        records += records_of(batch)
    return records


def read_table(path, block_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Table, "block_bytes", block_bytes)
        patch.setattr("stream_nb_connectors.files.text.HEAD_BYTES", 12)
        source, found = FileSource([str(path)], OPTIONS), []
        for batch in iter(source.read, None):
            found += [(batch.place(index)["line"], row) for index, row in enumerate(records_of(batch))]
        return found


CELLS = st.text('ab,"\n é', min_size=0, max_size=5).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=20), st.integers(1, 60))
def test_a_table_reads_as_the_csv_module_wrote_it(tmp_path_factory, rows, block_bytes):
    text = io.StringIO()
    csv.writer(text).writerows([("a", "b", "class"), *rows])
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_bytes(text.getvalue().encode())
    assert [row for _, row in read_table(path, block_bytes)] == rows


@given(
    st.lists(st.sampled_from([b"a", b",", b",", b'"', b"\n", b"\r\n", b" ", b"\xff", b"1,2,3\n"])),
    st.integers(1, 40),
)
def test_a_broken_table_reads_alike_in_blocks_of_any_size(tmp_path_factory, parts, block_bytes):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_bytes(b"a,b,class\n1,2,3\n" + b"".join(parts))

    def blanks_as_none(found):
        return [
            (line, [(cell and cell.strip()) or None for cell in row] if type(row) is tuple else row)
            for line, row in found
        ]

    assert blanks_as_none(read_table(path, block_bytes)) == blanks_as_none(read_table(path, 2**20))


@pytest.mark.parametrize("most_cells", [0, 200], ids=["as if wide", "narrow"])
def test_broken_rows_are_set_aside_and_their_neighbours_go_on(most_cells, tmp_path, monkeypatch):
    monkeypatch.setattr("stream_nb_connectors.files.table_layout.MOST_CELLS_IN_A_PATTERN", most_cells)
    lines = [
        b"a,b,class",
        b"1,2,x",
        b"1,2",
        b"1,2,3,4",
        b'1,"open,x',
        b'1,5" nail,x',
        b'"q",2,x',
        b"\xff,2,x",
        b"9,9,x",
    ]
    (tmp_path / "t.csv").write_bytes(b"\n".join(lines))
    found = dict(read_table(tmp_path / "t.csv", 2**20))
    assert {line: row.raw for line, row in found.items() if type(row) is not tuple} == {
        line: lines[line - 1] for line in (3, 4, 5, 8)
    }
    assert [found[line] for line in (6, 7, 9)] == [("1", '5" nail', "x"), ("q", "2", "x"), ("9", "9", "x")]


@pytest.mark.parametrize("head", [b"x,class\n1,a\n", b'{"class":"a"}\n'])
def test_an_overlong_line_is_refused_without_being_held(head, tmp_path):
    last = head.splitlines()[-1]
    (tmp_path / "log").write_bytes(head + b"x" * (2 * MAX_RECORD_BYTES) + b"\n" + last)
    first, overlong, after = drain(FileSource([str(tmp_path / "log")], OPTIONS))
    assert first == after
    assert "longer than the limit" in overlong.reason


def saved_as(kind, path, events):
    if kind == "parquet":
        pl.DataFrame(events).write_parquet(path)
    elif kind == "jsonl":
        write_lines(path, events)
    elif kind == "array":
        path.write_text(json.dumps(events, indent=1))
    else:
        text = write_table(path, events).read_bytes()
        path.write_bytes(gzip.compress(text, 1) if kind == "gzip" else text)
    return str(path)


@pytest.mark.parametrize("kind", ["csv", "gzip", "jsonl", "array", "parquet"])
def test_a_source_is_rebuilt_from_any_position(kind, tmp_path):
    events = make_events(80_000)
    names = [saved_as(kind, tmp_path / "a", events), saved_as(kind, tmp_path / "b", events[:50])]
    source = FileSource(names, OPTIONS)
    batches = list(iter(source.read, None))
    everything = [record for batch in batches for record in records_of(batch)]
    assert len(everything) == 80_050
    assert len(batches) > 2
    for batch in batches:
        position = json.loads(json.dumps(batch.position))
        assert drain(FileSource(names, OPTIONS, position)) == everything[position["rows"] :]
    assert drain(FileSource(names, OPTIONS), batches[1].position) == everything[: batches[1].position["rows"]]
    saved_as(kind, tmp_path / "a", make_events(80_000, seed=1))
    with pytest.raises(OtherInputError):
        FileSource(names, OPTIONS, batches[0].position)


def test_an_array_is_cut_between_its_items():
    text = json.dumps([{"a": "é]}"}, 12345, {"b": [1]}], ensure_ascii=False).encode()
    for split in range(len(text)):
        piece, used, _ = JsonValues(0).cut(text[:split], 1, final=False)
        rest, _, _ = JsonValues(0).cut(text[used:], 1, final=True)
        assert [json.loads(record) for record in (*piece.records, *rest.records)] == json.loads(text)


def append(path, *numbers):
    with path.open("ab") as file:
        file.writelines(b'{"n":%d}\n' % number for number in numbers)


def numbers(source):
    return [json.loads(record)["n"] for record in drain(source)]


def test_a_half_written_line_is_waited_for(tmp_path):
    log = tmp_path / "app.log"
    log.touch()
    source = FileSource([str(log)], FOLLOW)
    assert numbers(source) == []
    log.write_bytes(b'{"n":1}\n{"n"')
    assert numbers(source) == [1]
    log.write_bytes(b'{"n":1}\n{"n":2}\n')
    assert numbers(source) == [2]


def rename(log, copy):
    log.rename(copy)


def copy_and_truncate(log, copy):
    copy.write_bytes(log.read_bytes())
    log.write_bytes(b"")


def rename_and_compress(log, copy):
    copy.with_name(copy.name + ".gz").write_bytes(gzip.compress(log.read_bytes()))
    log.unlink()


@pytest.mark.parametrize("rotate", [rename, copy_and_truncate, rename_and_compress])
@pytest.mark.parametrize("restarts", [False, True])
def test_rotation_loses_and_repeats_nothing(rotate, restarts, tmp_path):
    log = tmp_path / "app.log"
    append(log, 1, 2)
    append(tmp_path / "app-labels.log", 99)
    source = FileSource([str(log)], FOLLOW)
    assert numbers(source) == [1, 2]
    append(log, 3)
    rotate(log, tmp_path / "app.log.2")
    os.utime(next(tmp_path.glob("app.log.2*")), (1, 1))
    append(log, 4, 5, 6, 7)
    rotate(log, tmp_path / "app.log.1")
    append(log, 8, 9, 10, 11, 12)
    if restarts:
        source = FileSource([str(log)], FOLLOW, source.position)
    assert numbers(source) == list(range(3, 13))
    append(log, 13)
    assert numbers(FileSource([str(log)], FOLLOW, source.position)) == [13]


def test_a_log_moved_away_is_read_to_its_end(tmp_path):
    log = tmp_path / "app.log"
    append(log, 1)
    source = FileSource([str(log)], FOLLOW)
    assert numbers(source) == [1]
    append(log, 2)
    log.rename(tmp_path / "elsewhere")
    append(log, 3)
    assert numbers(source) == [2, 3]
