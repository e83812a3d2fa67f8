"""Checkpoints that a release wrote keep opening. Never rewrite those here: add a folder for a new format.

Each was made by `stream-nb run` with `FLAGS` on the first 150 events and 100 labels, and then deflated.
"""

import json
import shutil
from pathlib import Path

import pytest

from stream_nb import load
from tests.command import run_here

FLAGS = {"id": "id", "time": "time", "text": ["note"], "rejected": "-"}
EVENT = {"amount": 1400.0, "items": 5, "city": "Köln", "tags": ["night"], "note": "urgent refund"}
STORED = sorted(Path(__file__).parent.glob("format-*/*.zip"))


def test_there_is_one_of_each_learner():
    assert {path.stem for path in STORED} == {"adaptive", "aode", "spode", "nb"}


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_checkpoint_answers_as_it_did_and_resumes(path, tmp_path):
    expected = json.loads(path.with_name("expected.json").read_text())[path.stem]
    shutil.copy(path, tmp_path / "checkpoint.zip")
    assert load(tmp_path).predict_proba_one(EVENT) == pytest.approx(expected["proba"], abs=1e-4)
    events, labels = path.with_name("events.jsonl"), path.with_name("labels.jsonl")
    figures = run_here(events, labels=labels, model=path.stem, state=tmp_path, **FLAGS)
    assert (figures["events"], figures["labelled"], figures["labels_unmatched"]) == (200, 200, 0)
    assert figures["log_loss"] == pytest.approx(expected["log_loss"], abs=1e-3)
