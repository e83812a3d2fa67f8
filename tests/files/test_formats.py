"""The same events give the same predictions, however they were saved."""

import csv
import gzip
import json
import re

import polars as pl
import pytest
from xopen import xopen

from stream_nb.errors import StreamNbError
from tests.command import read_lines, run_here, stream_nb, write_lines
from tests.streams import make_events, write_table

EVENTS = make_events(300)


def predictions(*sources, **flags):
    output = sources[0].with_name("predictions.out")
    assert run_here(*sources, output=output, **flags)["rejected"] == 0
    return output.read_bytes()


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return predictions(write_lines(tmp_path_factory.mktemp("clean") / "events.jsonl", EVENTS))


def with_amounts(spell):
    return [event | {"amount": event["amount"] and spell(event["amount"])} for event in EVENTS]


def european(text):
    return text.translate(str.maketrans(".,", ",."))


TABLES = {
    "plain": (EVENTS, {}),
    "tabs": (EVENTS, {"delimiter": "\t"}),
    "bars": (EVENTS, {"delimiter": "|"}),
    "spaces": (EVENTS, {"delimiter": " ", "quoting": csv.QUOTE_NONNUMERIC}),
    "all quoted": (EVENTS, {"quoting": csv.QUOTE_ALL}),
    "windows": (EVENTS, {"lineterminator": "\r\n", "encoding": "utf-8-sig"}),
    "old mac": (EVENTS, {"lineterminator": "\r"}),
    "columns reversed": ([dict(reversed(event.items())) for event in EVENTS], {}),
    "decimal commas": (with_amounts(lambda x: european(str(x))), {"delimiter": ";"}),
    "thousands points": (with_amounts(lambda x: european(f"{x:,}")), {"delimiter": ";"}),
    "thousands commas": (with_amounts(lambda x: f"{x:,}"), {}),
    "ledger": (with_amounts(lambda x: f"${x:,}" if x > 0 else f"(${-x:,})"), {}),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables(name, tmp_path, expected):
    events, dialect = TABLES[name]
    assert predictions(write_table(tmp_path / "events.txt", events, **dialect)) == expected


EDITS = {
    "title": lambda text: "Payments, March\n\n" + text,
    "padded title": lambda text: "Payments,,,,,\nExported,2026-03-01,,,,\n,,,,,\n" + text,
    "separator line": lambda text: "sep=,\n" + text,
    "units": lambda text: text.replace("\n", "\nEUR,pieces,,-,,\n", 1),
    "empty rows": lambda text: text.replace("good\n", "good\n\n,,,,,\n  \n"),
    "no last line end": lambda text: text.rstrip(),
    "empty last column": lambda text: text.replace("\n", ",\n"),
    "spaces after commas": lambda text: re.sub(r",(?! NY)", ", ", text),
    "capital label name": lambda text: text.replace("class", "Class "),
    "header repeated": lambda text: text.replace("review\n", "review\n" + text.splitlines()[0] + "\n"),
    "labels in capitals": lambda text: text[:5000] + text[5000:].replace("fraud", "FRAUD"),
    "combining accents": lambda text: text[:5000] + text[5000:].replace("ö", "o\u0308"),
}


@pytest.mark.parametrize("name", EDITS)
def test_edited_tables(name, tmp_path, expected):
    path = write_table(tmp_path / "events.csv", EVENTS)
    path.write_text(EDITS[name](path.read_text()))
    assert predictions(path) == expected


@pytest.mark.parametrize(
    "text",
    [json.dumps(EVENTS), json.dumps(EVENTS, indent=2), "\n".join(json.dumps(e, indent=1) for e in EVENTS)],
    ids=["array", "indented array", "indented objects"],
)
def test_json_that_is_not_lines(text, tmp_path, expected):
    (tmp_path / "events.json").write_text(text)
    assert predictions(tmp_path / "events.json") == expected


def test_parquet(tmp_path, expected):
    pl.DataFrame(EVENTS).write_parquet(tmp_path / "events[1].parquet", row_group_size=70)
    assert predictions(tmp_path / "events[1].parquet") == expected


def test_nested_parquet_equals_nested_json(tmp_path):
    events = [{"a": {"b": e["amount"]}, "tags": [e["city"], e["zip"]], "class": e["class"]} for e in EVENTS]
    (tmp_path / "p").mkdir()
    pl.DataFrame(events).write_parquet(tmp_path / "p" / "e.parquet")
    assert predictions(tmp_path / "p" / "e.parquet") == predictions(write_lines(tmp_path / "e.jsonl", events))


@pytest.mark.parametrize("codec", ["gz", "zst", "bz2", "xz"])
def test_compression(codec, tmp_path, expected):
    with xopen(tmp_path / f"events.csv.{codec}", "wb", threads=0) as file:
        file.write(write_table(tmp_path / "events.csv", EVENTS).read_bytes())
    assert predictions(tmp_path / f"events.csv.{codec}") == expected


def test_several_files_of_several_formats(tmp_path, expected):
    shouting = [{name.upper(): value for name, value in event.items()} for event in EVENTS[200:]]
    parts = [
        write_table(tmp_path / "a.csv", EVENTS[:100]),
        write_lines(tmp_path / "b.jsonl", EVENTS[100:200]),
        write_table(tmp_path / "c.tsv", shouting, delimiter="\t"),
    ]
    assert predictions(*parts) == expected


def test_standard_input_and_output(tmp_path, expected):
    text = write_table(tmp_path / "events.csv", EVENTS).read_text()
    done = stream_nb(
        "run", "-", "--label", "class", "--model", "nb", "--output", "-", input=text, cwd=tmp_path
    )
    assert done.stdout.encode() == expected
    assert not (tmp_path / "stream-nb-state").exists()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_its_option(encoding, tmp_path, expected):
    path = write_table(tmp_path / "events.csv", EVENTS, encoding=encoding)
    with pytest.raises(StreamNbError, match="--encoding"):
        run_here(path)
    assert predictions(path, encoding=encoding) == expected


def test_a_comma_that_could_mean_either_needs_its_option(tmp_path):
    events = [{"x": f"{n},{n * 7 % 1000:03}", "class": n % 2} for n in range(1, 200)]
    path = write_table(tmp_path / "events.csv", events, delimiter=";")
    with pytest.raises(StreamNbError, match=r"line 2.*'1,007'.*--decimal"):
        run_here(path)
    assert run_here(path, decimal=",")["run"]["fields"]["x"] == "number"


def test_a_row_of_totals_is_no_event(tmp_path):
    path = write_table(tmp_path / "events.csv", [*EVENTS, {"amount": "Total", "items": 812}])
    assert run_here(path, rejected=tmp_path / "rejected")["events"] == len(EVENTS)
    assert "totals" in read_lines(tmp_path / "rejected")[0]["reason"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\x03\x04 a workbook", "save or unpack it as CSV"),
        (b"PAR1 cut short", "damaged"),
        (gzip.compress(b"x,class\n" + b"1,a\n" * 9999)[:-20], "cut short"),
        (b"x,x,class\n1,2,a\n", "2 columns named 'x'"),
        (b'[{"class": "a"},\n{"class" "b"}]', "line 2"),
        (b",".join(b"f%d" % n for n in range(5000)) + b",class\n", "past the limit"),
    ],
    ids=["workbook", "parquet", "gzip", "repeated name", "array", "wide"],
)
def test_an_unreadable_file_is_named_with_its_cause(content, cause, tmp_path):
    (tmp_path / "events").write_bytes(content)
    with pytest.raises(StreamNbError, match=f"events.*{cause}"):
        run_here(tmp_path / "events")
