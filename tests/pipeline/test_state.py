"""What a state folder and an output file accept, refuse and survive."""

import errno
import gzip
import resource
import shutil

import pytest

from stream_nb import load
from stream_nb.errors import StreamNbError
from stream_nb_connectors.files.sink import FileSink
from tests.command import read_lines, run_here, stream_nb, wait_until, write_lines
from tests.streams import make_events, write_table

EVENTS = make_events(400)


@pytest.fixture
def log(tmp_path):
    return write_table(tmp_path / "monday.csv", EVENTS[:200])


@pytest.fixture
def kept(tmp_path):
    return {"state": tmp_path / "state", "output": tmp_path / "out.jsonl"}


@pytest.fixture
def unbroken(tmp_path):
    run_here(write_table(tmp_path / "all.csv", EVENTS), output=tmp_path / "all.jsonl")
    return (tmp_path / "all.jsonl").read_bytes()


def test_a_finished_run_adds_nothing_until_its_file_grows(log, kept, unbroken):
    assert [run_here(log, **kept)["events"] for _ in range(2)] == [200, 200]
    write_table(log, EVENTS)
    assert run_here(log, **kept)["events"] == 400
    assert kept["output"].read_bytes() == unbroken


def test_tomorrows_file_needs_its_option_and_keeps_the_model(log, kept, unbroken):
    run_here(log, **kept)
    tuesday = write_table(log.with_name("tuesday.csv"), EVENTS[200:])
    with pytest.raises(StreamNbError, match=r"tuesday\.csv is not the file.*--new-input"):
        run_here(tuesday, **kept)
    assert [run_here(tuesday, new_input=True, **kept)["events"] for _ in range(2)] == [400, 400]
    assert kept["output"].read_bytes() == unbroken


def test_a_longer_list_of_files_goes_on(log, kept, unbroken):
    run_here(log, **kept)
    run_here(log, write_table(log.with_name("tuesday.csv"), EVENTS[200:]), **kept)
    assert kept["output"].read_bytes() == unbroken


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ({"model": "aode"}, "--model 'nb', not 'aode'"),
        ({"categorical": ["items"]}, "--categorical"),
        ({"set": {"alpha": "2"}}, "--set alpha"),
        ({"ignore": ["city"]}, "--ignore"),
        ({"label": "member"}, "--label 'class'"),
    ],
)
def test_other_settings_are_refused_by_name(flags, named, log, kept):
    run_here(log, **kept)
    with pytest.raises(StreamNbError, match=f"{named}.*--new-input"):
        run_here(log, **kept, **flags)


def test_a_threshold_may_change_between_runs(log, kept):
    run_here(log, **kept)
    run_here(write_table(log, EVENTS), **kept, set={"threshold": "0", "positive": "review"})
    assert {line["prediction"] for line in read_lines(kept["output"])[200:]} == {"review"}


def test_a_mistyped_first_command_spoils_nothing(log, kept):
    with pytest.raises(StreamNbError, match=r"monday\.csv has no field 'clas'.*did you mean 'class'"):
        run_here(log, label="clas", **kept)
    assert run_here(log, **kept)["labelled"] == len(read_lines(kept["output"])) == 200


@pytest.mark.parametrize("resumes", [False, True])
def test_a_file_that_is_not_this_runs_is_never_emptied(resumes, log, kept):
    if resumes:
        run_here(log, **kept)
    precious = "precious\n" * 10_000
    kept["output"].write_text(precious)
    with pytest.raises(StreamNbError, match=r"out\.jsonl exists and is not this run's"):
        run_here(log, **kept)
    assert kept["output"].read_text() == precious


def test_a_lost_output_is_named_and_a_new_one_may_follow(log, kept):
    run_here(log, **kept)
    kept["output"].unlink()
    with pytest.raises(StreamNbError, match="has lost some"):
        run_here(log, **kept)
    run_here(write_table(log, EVENTS), state=kept["state"], output=log.with_name("next.jsonl"))
    assert [line["id"] for line in read_lines(log.with_name("next.jsonl"))] == list(range(201, 401))


def test_a_run_can_be_moved_with_its_files(tmp_path, unbroken):
    for name, events in ("here", EVENTS[:200]), ("there", EVENTS):
        folder = tmp_path / name
        folder.mkdir() if name == "here" else shutil.move(tmp_path / "here", folder)
        run_here(write_table(folder / "e.csv", events), state=folder / "state", output=folder / "out")
    assert (folder / "out").read_bytes() == unbroken


@pytest.mark.parametrize("damage", ["flipped", "cut", "empty"])
def test_a_damaged_checkpoint_is_named_and_the_one_before_used(damage, log, kept, unbroken, capsys):
    run_here(log, **kept)
    run_here(write_table(log, EVENTS[:300]), **kept)
    newest = kept["state"] / "checkpoint.zip"
    data = bytearray(newest.read_bytes())
    data[len(data) // 2] ^= 1
    newest.write_bytes({"flipped": data, "cut": data[:-30], "empty": b""}[damage])
    assert load(kept["state"]).classes
    run_here(write_table(log, EVENTS), **kept)
    assert "checkpoint.zip is damaged" in capsys.readouterr().err
    assert kept["output"].read_bytes() == unbroken


def test_two_damaged_checkpoints_never_start_afresh(log, kept):
    run_here(log, **kept)
    for path in kept["state"].glob("checkpoint*"):
        path.write_bytes(b"damaged")
    with pytest.raises(StreamNbError, match="no earlier one opens"):
        run_here(log, **kept)
    assert len(read_lines(kept["output"])) == 200


def test_a_full_disk_leaves_the_last_checkpoint_whole(log, kept, unbroken):
    run_here(log, **kept)
    write_table(log, EVENTS)
    most = (kept["state"] / "checkpoint.zip").stat().st_size // 2
    done = stream_nb(
        *(
            "run",
            log,
            "--label",
            "class",
            "--model",
            "nb",
            "--state",
            kept["state"],
            "--output",
            kept["output"],
        ),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most)),
    )
    assert done.returncode == 1
    assert "cannot write a checkpoint" in done.stderr.splitlines()[-1]
    run_here(log, **kept)
    assert kept["output"].read_bytes() == unbroken


def test_a_slow_sync_holds_back_the_checkpoint_but_no_event(log, kept, unbroken, monkeypatch):
    checkpointed = []

    def sync(_):
        if kept["output"].stat().st_size and not checkpointed:
            wait_until(lambda: kept["output"].read_bytes() == unbroken, 20)
            checkpointed.append(load(kept["state"]).classes)

    monkeypatch.setattr(FileSink, "sync", sync)
    run_here(log, write_table(log.with_name("tuesday.csv"), EVENTS[200:]), checkpoint_every=1e-9, **kept)
    assert not checkpointed[0]
    assert load(kept["state"]).classes


def test_no_checkpoint_covers_output_that_the_disk_lost(log, kept, unbroken, monkeypatch):
    failures = [OSError(errno.EIO, "Input/output error")]

    def sync(_):
        if kept["output"].stat().st_size and failures:
            raise failures.pop()

    monkeypatch.setattr(FileSink, "sync", sync)
    with pytest.raises(OSError, match="Input/output error"):
        run_here(write_table(log, EVENTS), checkpoint_every=1e-9, **kept)
    kept["output"].write_bytes(b"")
    run_here(log, **kept)
    assert kept["output"].read_bytes() == unbroken


def test_what_came_before_a_damaged_file_is_kept(log, kept, unbroken):
    whole = gzip.compress(write_table(log.with_name("b.csv"), EVENTS[200:]).read_bytes())
    log.with_name("b.gz").write_bytes(whole[:-50])
    with pytest.raises(StreamNbError, match=r"b\.gz is cut short"):
        run_here(log, log.with_name("b.gz"), **kept)
    assert len(load(kept["state"]).classes) == 3
    log.with_name("b.gz").write_bytes(whole)
    run_here(log, log.with_name("b.gz"), **kept)
    assert kept["output"].read_bytes() == unbroken


@pytest.mark.parametrize(
    ("records", "flags", "cause"),
    [
        (["no object"] * 95 + EVENTS[:5], {}, "95 of the first 100 events.*line 1: it is a string"),
        ([{"meta": {"class": "a"}}] * 3, {}, "field 'class'.*did you mean 'meta.class'"),
        (EVENTS, {"label": "amount"}, "'amount' has too many values"),
        ([{"class": n} for n in range(1500)], {}, "'class' has too many values"),
        (EVENTS, {"ignore": ["ammount"]}, "did you mean 'amount'"),
    ],
)
def test_a_new_run_that_is_set_up_wrongly_stops_before_it_writes(records, flags, cause, tmp_path, kept):
    with pytest.raises(StreamNbError, match=cause):
        run_here(write_lines(tmp_path / "e.jsonl", records), **kept, **flags)
    assert not kept["output"].read_bytes()


def test_an_established_run_sets_a_burst_aside(tmp_path, kept, capsys):
    log = write_lines(tmp_path / "e.jsonl", EVENTS)
    run_here(log, **kept)
    with log.open("ab") as file:
        file.write(b"\xff broken\n" * 500 + b'{"class": ""}\n')
    figures = run_here(log, **kept)
    assert (figures["events"], figures["labelled"], figures["rejected"]) == (401, 400, 500)
    letter = read_lines(kept["state"] / "rejected.jsonl")[0]
    assert (letter["file"], letter["line"], letter["raw_base64"]) == (str(log), 401, "/yBicm9rZW4=")
    assert "line 401" in capsys.readouterr().err
