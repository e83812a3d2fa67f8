import json
import random
import tomllib

import pytest

from stream_nb import NaiveBayes, load
from tests.command import read_lines, run_here, stream_nb, summary, write_lines
from tests.streams import make_events, write_table

EVENTS = make_events(300)


@pytest.fixture
def log(tmp_path):
    return write_table(tmp_path / "events.csv", EVENTS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "absent.csv", "--label", "class"), "absent.csv does not exist"),
        (("run", "events.csv"), "--label"),
        (("run", "events.csv", "--label", "clas\x1b[2J"), r"'clas\x1b[2J'"),
        (("run", "events.csv", "--label", "class", "--set", "max_value=1"), "did you mean 'max_values'"),
        (("run", "events.csv", "--label", "class", "--model", "nb", "--set", "alpha=-1"), "alpha"),
        (("run", "events.csv", "--label", "class", "--label-delay", "-1"), "--label-delay"),
        (("run", "events.csv", "--label", "class", "--output", "events.csv"), "is not this run's"),
        (("run", "events.csv", "--label", "class", "--output", "."), "Is a directory"),
        (("run", "events.csv", "--lable", "class"), "--label"),
        (("status", "nowhere"), "nowhere holds no status"),
        (("predict", "nowhere", "events.csv"), "nowhere holds no checkpoint"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_gets_one_line(arguments, message, log):
    done = stream_nb(*arguments, cwd=log.parent)
    assert done.returncode
    (line,) = done.stderr.splitlines()
    assert message in line


def test_status_and_report_show_what_the_run_printed(log, tmp_path):
    figures = summary(log, "--label", "class", "--model", "spode", "--state", tmp_path / "s")
    status = json.loads(stream_nb("status", tmp_path / "s", "--json").stdout)
    assert status.pop("run")["model"] == "spode"
    assert status == figures
    assert f"{figures['accuracy']:.2%}" in stream_nb("status", tmp_path / "s").stdout
    assert stream_nb("report", "s", "--output", "page.html", cwd=tmp_path).returncode == 0
    assert "fraud" in (tmp_path / "page.html").read_text()


def test_predict_scores_and_explains_without_learning(log, tmp_path):
    run_here(log, state=tmp_path / "s", categorical=["items"], ignore=["zip"])
    before, model = (tmp_path / "s" / "checkpoint.zip").read_bytes(), load(tmp_path / "s")
    events = [{name: value for name, value in event.items() if name != "class"} for event in EVENTS[:5]]
    done = stream_nb("predict", tmp_path / "s", write_table(tmp_path / "new.csv", events), "--explain")
    for event, line in zip(events, map(json.loads, done.stdout.splitlines()), strict=True):
        assert line["proba"] == model.predict_proba_one(event)
        assert line["explanation"] == pytest.approx(
            {name: move for name, move in model.explain_one(event).items() if name in line["explanation"]}
        )
        assert "city" in line["explanation"]
    assert (tmp_path / "s" / "checkpoint.zip").read_bytes() == before
    other = stream_nb("predict", tmp_path / "s", write_lines(tmp_path / "other.jsonl", [{"x": 1}]))
    assert "none of the fields that the model learned" in other.stderr


def test_predict_takes_a_model_that_the_library_saved(tmp_path):
    model = NaiveBayes()
    model.learn_one({"x": "a"}, 0)
    model.learn_one({"x": "b"}, 1)
    model.save(tmp_path / "model")
    done = stream_nb("predict", tmp_path / "model", "-", input='{"x": "b"}')
    assert json.loads(done.stdout)["prediction"] == "1"


def test_costs_reach_the_learner(log, tmp_path):
    run_here(log, output=tmp_path / "out", set={"costs": '{"fraud": {"good": 1e6, "review": 1e6}}'})
    assert {line["prediction"] for line in read_lines(tmp_path / "out")[100:]} == {"fraud"}


def test_a_misspelt_class_is_pointed_out(log):
    figures = run_here(log, output="/dev/null", set={"positive": "fruad", "threshold": "0.2"})
    assert "did you mean 'fraud'" in figures["run"]["notes"][0]


def test_init_marks_doubts_and_writes_a_config_that_runs(tmp_path):
    rng = random.Random(0)
    events = [
        event
        | {
            "row": number,
            "postcode": rng.choice([10115, 20095, 80331]),
            'refund "[red]\n': event["class"][0],
            "note": " ".join(rng.choices(["one", "two", "three", "four", "five", "six"], k=8)),
        }
        for number, event in enumerate(EVENTS)
    ]
    write_lines(tmp_path / "e.jsonl", events)
    shown = stream_nb("init", "e.jsonl", cwd=tmp_path).stdout
    assert "[red]" in shown
    text = (tmp_path / "stream-nb.toml").read_text()
    assert tomllib.loads(text)["label"] == "class"
    offered = tomllib.loads(text.replace('    # "', '    "'))
    assert offered["categorical"] == ["postcode"]
    assert (offered["ignore"], offered["text"]) == (['refund "[red]\n', "row"], ["note"])
    assert summary("--config", "stream-nb.toml", cwd=tmp_path)["labelled"] == 300
    assert "left alone" in stream_nb("init", "e.jsonl", cwd=tmp_path).stderr


def test_undeclared_ids_times_and_free_text_do_no_harm(tmp_path, capsys):
    rng, events = random.Random(0), make_events(5000)
    extras = [
        {
            "row": number,
            "uuid": f"{rng.getrandbits(64):x}z",
            "epoch": 1_772_368_200 + 7 * number,
            "at": f"2026-03-01T00:00:00.{number:06}",
            "note": " ".join(rng.choices(["one", "two", "three", "four", "five", "six"], k=9)),
        }
        for number in range(len(events))
    ]
    clean = write_lines(tmp_path / "clean", events)
    noisy = write_lines(tmp_path / "noisy", map(dict.__or__, events, extras, strict=True))
    for model in "nb", "aode", "adaptive":
        assert run_here(noisy, model=model)["accuracy"] > run_here(clean, model=model)["accuracy"] - 0.01
    assert "--text note" in capsys.readouterr().err
