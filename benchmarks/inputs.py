"""Each file format, `predict`, late labels and checkpoints, for every learner."""

import gzip
import runpy
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import best_seconds, print_table
from benchmarks.processes import Log, cost_of, rate, repeated, run_cost
from benchmarks.replay import MODELS
from stream_nb.pipeline.folder import StateFolder
from stream_nb.settings import load_settings
from stream_nb.wiring.stages import new_engine

EVENTS = 2_000_000
WAITING = 1_000_000
EXAMPLE = Path(__file__).parents[1] / "docs" / "examples" / "fraud_log.py"


def with_broken_lines(source: Path, target: Path) -> None:
    with source.open("rb") as lines, target.open("wb") as file:
        file.writelines(line[:20] + b"\n" if n % 1000 == 999 else line for n, line in enumerate(lines))


def rates(log: Log, *flags: object) -> list[str]:
    return [rate(log.events, run_cost(log, *flags, "--model", model).seconds) for model in MODELS]


def formats(log: Log) -> Iterator[list[object]]:
    table, folder = pl.read_csv(log.path), log.path.parent
    writers = {
        "CSV": table.write_csv,
        "CSV, 1 line in 1,000 broken": partial(with_broken_lines, log.path),
        "CSV, quoted": partial(table.write_csv, quote_style="non_numeric"),
        "CSV, gzip": lambda path: path.write_bytes(gzip.compress(log.path.read_bytes(), 1)),
        "JSON Lines": table.write_ndjson,
        "JSON Lines, 1 line in 1,000 broken": partial(with_broken_lines, folder / "JSON Lines"),
        "JSON array": table.write_json,
        "Parquet": table.write_parquet,
    }
    for name, write in writers.items():
        write(folder / name)
        yield [name, *rates(log._replace(path=folder / name))]


def measurements(log: Log) -> Iterator[list[object]]:
    """A repeated data set has few distinct values, which makes typing them cheap. These seldom repeat."""
    numbers = np.random.default_rng(0).normal(size=(log.events, 14)).round(6)
    labels = pl.Series(log.label, numbers[:, 0] + numbers[:, 1] * numbers[:, 2] > 0)
    saved = log._replace(path=log.path.with_name("measurements.csv"))
    pl.DataFrame(numbers).with_columns(labels).write_csv(saved.path)
    yield ["CSV of 14 random measurements", *rates(saved)]


def predicting(log: Log) -> Iterator[list[object]]:
    small, states = repeated("adult", 50_000, log.path.parent), [log.path.parent / name for name in MODELS]
    for state in states:
        cost_of(
            "-m",
            "stream_nb",
            "run",
            small.path,
            "--label",
            log.label,
            "--model",
            state.name,
            "--state",
            state,
        )
    for name, source, flags in (
        ("`predict`", log, []),
        ("`predict --explain`, 50,000 events", small, ["--explain"]),
    ):
        costs = (
            cost_of("-m", "stream_nb", "predict", s, source.path, "--output", "out", *flags) for s in states
        )
        yield [name, *(rate(source.events, cost.seconds) for cost in costs)]


def late_labels(log: Log) -> Iterator[list[object]]:
    folder = log.path.parent
    table = pl.read_csv(log.path).with_row_index("id").with_columns(time="id")
    table.drop(log.label).write_csv(folder / "events.csv")
    table.select("id", log.label, pl.col("time") + (WAITING - 1)).write_csv(folder / "labels.csv")
    runpy.run_path(str(EXAMPLE))["write_log"](folder, 500_000)
    joined = "--id", "id", "--time", "time", "--labels"
    cases = {
        "`--label-delay 1000`": (log, "--label-delay", 1000),
        "`--labels`, a million events waiting": (
            log._replace(path=folder / "events.csv"),
            *joined,
            folder / "labels.csv",
        ),
        "`--labels`, the nested fraud log": (
            Log(folder / "events.jsonl", "fraud", 500_000),
            *joined,
            folder / "labels.jsonl",
        ),
    }
    run_cost(*cases["`--labels`, the nested fraud log"])  # Compiles the join.
    for name, case in cases.items():
        yield [name, *rates(*case)]


def checkpoint_costs(name: str, log: Log, **flags: str) -> list[object]:
    state = log.path.parent / name
    options = [part for option, value in flags.items() for part in (f"--{option}", value)]
    cost_of("-m", "stream_nb", "run", log.path, "--label", log.label, "--state", state, *options)
    restore = partial(new_engine, load_settings({"sources": ["-"], **flags}))
    with StateFolder(state) as folder:
        loading, engine = best_seconds(partial(folder.read, restore), 2), folder.read(restore)
        start = time.perf_counter()
        folder.save(engine.state())
        held = time.perf_counter() - start
        folder.wait()
        saving = time.perf_counter() - start
    size = (state / "checkpoint.zip").stat().st_size / 1e6
    return [name, f"{size:.1f}", *(f"{1000 * seconds:,.0f}" for seconds in (held, saving, loading))]


def checkpoints(folder: Path) -> Iterator[list[object]]:
    for name in "adult", "kdd99":
        log = repeated(name, 500_000, folder)
        for model in MODELS:
            yield checkpoint_costs(f"{model}, {name}", log, model=model)
    log = repeated("adult", WAITING, folder)
    pl.read_csv(log.path).drop(log.label).with_row_index("id").write_csv(log.path)
    (folder / "one label").write_text(f"id,{log.label}\n0,a\n")
    yield checkpoint_costs(
        "adaptive, a million events waiting", log, id="id", labels=str(folder / "one label")
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        log = repeated("adult", EVENTS, Path(name))
        rows = (row for table in (formats, measurements, predicting, late_labels) for row in table(log))
        print_table(["Events a second", *MODELS], rows)
        print_table(["Checkpoint", "MB", "Loop held, ms", "Save, ms", "Load, ms"], checkpoints(Path(name)))


if __name__ == "__main__":
    main()
