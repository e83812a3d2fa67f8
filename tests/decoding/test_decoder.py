import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_nb.contracts import Batch
from stream_nb.decoding.cells import RECORDS_AT_ONCE
from stream_nb.decoding.decoder import Decoder
from stream_nb.decoding.roles import Roles
from stream_nb.events import features_of
from stream_nb.limits import MAX_CLASSES, MAX_FIELDS, MAX_NESTING


def decode(records, decoder=None, **roles):
    texts = [json.dumps(record).encode() if isinstance(record, dict) else record for record in records]
    batch = Batch(texts, pl.Series(range(len(texts))), lambda index: {"offset": index}, None)
    return (decoder or Decoder(Roles(label="y", **roles))).events(batch)


def features(decoded):
    rows = features_of(decoded.rows).to_dicts() or [{}] * decoded.rows.height
    return [{name: value for name, value in row.items() if value is not None} for row in rows]


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def test_objects_flatten_and_lists_are_sets():
    record = {
        "a": {"b": 1, "c": {"d": "x"}},
        "tags": ["q", "p", "q", 7.0, None],
        "cart": [{"sku": "k"}],
        "e": [],
    }
    assert features(decode([record])) == [
        {"n:a.b": 1, "c:a.c.d": "x", "t:tags": ["7", "p", "q"], "t:cart": ["sku=k"]}
    ]


def test_roles_are_never_features():
    record = {"y": "a", "Id": 17, "at": "2026-03-01", "user": {"name": "x", "age": 3}, "zip": 7995.0, "v": 1}
    decoded = decode([record], id="id", time="at", ignore=("user",), categorical=("zip",))
    assert features(decoded) == [{"c:zip": "7995", "n:v": 1}]
    assert decoded.rows.select("id", "label").row(0) == ("17", "a")


@pytest.mark.parametrize("labels", [[True, "True", "TRUE", "true"], [1, 1.0, "1", "1.00"], ["Spam", "spam "]])
def test_spellings_of_a_label_are_one_class(labels):
    assert decode([{"y": label} for label in labels]).rows["label"].n_unique() == 1


SCALARS = st.sampled_from(
    [None, True, 0, 7995, "7995", 12.5, "12.50", 2**70, 10**17, -(10**17), 1e300, "007", "x", ""]
)
KEYS = st.sampled_from(["a", "b", "y", "^a$", "*", ""])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=4
)


@given(st.lists(st.dictionaries(KEYS, VALUES), min_size=1, max_size=6))
def test_a_record_decodes_alike_in_any_company(records):
    together, alone = decode(records), [decode([record]) for record in records]
    assert features(together) == [row for decoded in alone for row in features(decoded)]
    assert together.rows["label"].to_list() == [label for decoded in alone for label in decoded.rows["label"]]


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (b'{"y": "a", "x"', "not valid JSON"),
        (b'{"y": "\xff"}', "--encoding"),
        (None, "tombstone"),
        (b"[1, 2]", "a list, not a JSON object"),
        (b"12", "a number, not a JSON object"),
        (json.dumps(nested(MAX_NESTING + 1)).encode(), "nested deeper"),
        (b"[" * 100_000, "nested deeper"),
        (json.dumps({str(n): n for n in range(MAX_FIELDS + 1)}).encode(), "field names"),
        (json.dumps({"y": "a" * 2000}).encode(), "label is longer"),
        (b'{"y": ["a", "b"]}', "is a list"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_rejected_and_its_neighbours_go_on(record, reason):
    decoded = decode([{"y": "a", "x": 1}, record, {"y": "b", **nested(MAX_NESTING)}])
    assert decoded.rows["label"].to_list() == ["a", "b"]
    (rejected,) = decoded.rejected
    assert (rejected.place, rejected.fault.raw) == ({"offset": 1}, record)
    assert reason in rejected.fault.reason


def test_faults_late_fields_and_the_limit_on_names_hold_across_a_long_batch():
    records = [{"y": "a", f"key {n}": n, f"blank {n}": None} for n in range(MAX_FIELDS + 2)]
    records[RECORDS_AT_ONCE + 1] = b"broken"
    decoded = decode([*records, {"y": "b", "key 0": "word"}])
    assert sorted(decoded.faults) == [RECORDS_AT_ONCE + 1, MAX_FIELDS, MAX_FIELDS + 1]
    assert decoded.rows.filter(record=3000)["n:key 3000"].item() == 3000
    assert decoded.rows.select("label", "n:key 0", "c:key 0").row(-1) == ("b", None, "word")


def test_classes_past_the_limit_are_rejected_also_after_a_restart():
    decoder = Decoder(Roles(label="y"))
    assert not decode([{"y": f"class {n}"} for n in range(MAX_CLASSES)], decoder).faults
    decoded = decode([{"y": "one more"}, {"y": "class 7"}], Decoder(decoder.roles, decoder.state()))
    assert decoded.rows["label"].to_list() == ["class 7"]
    assert "limit of 1,000 classes" in decoded.faults[0]
