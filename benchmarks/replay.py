"""The whole `run` process beside its peers, on every shape of data, and how soon it starts."""

import csv
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl
from river.naive_bayes import GaussianNB

from benchmarks.harness import DATA, best_in_turns, print_table
from benchmarks.processes import Log, cost_of, rate, repeated, run_cost

MODELS = ("adaptive", "nb", "aode", "spode")
SHAPES = {
    "weather": ("narrow", 1_000_000),
    "kdd99": ("wide", 200_000),
    "gas-drift-b1-6": ("wide", 30_000),
    "outdoor": ("40 classes", 100_000),
    "sms-spam": ("text", 500_000),
}


def vowpal_wabbit_command(name: str, times: int, folder: Path) -> tuple[object, ...]:
    """Logistic regression that writes its predictions, on a file already in its own format."""
    table = pl.read_csv(DATA / f"{name}.csv.gz", infer_schema_length=None)
    *features, label = table.get_columns()
    cells = [
        f"f{number}{':' if column.dtype.is_numeric() else '='}" + column.cast(pl.String)
        for number, column in enumerate(features)
    ]
    sign = pl.when(label == label[0]).then(pl.lit("1 |")).otherwise(pl.lit("-1 |"))
    lines = pl.select(pl.concat_str(sign, *cells, separator=" ", ignore_nulls=True)).to_series()
    path = folder / f"{name}.vw"
    with path.open("w") as file:
        file.writelines(["\n".join(lines) + "\n"] * times)
    flags = "--loss_function", "logistic", "--link", "logistic", "--predictions", "out", "--quiet"
    return "-m", "vowpalwabbit", "--data", path, *flags


def beside_vowpal_wabbit(folder: Path) -> Iterator[list[object]]:
    for name in "elec2", "adult":
        log = repeated(name, 100 * pl.read_csv(DATA / f"{name}.csv.gz", infer_schema=False).height, folder)
        command = vowpal_wabbit_command(name, 100, folder)
        runs = (partial(run_cost, log, "--model", model) for model in MODELS)
        peer, *times = (cost.seconds for cost in best_in_turns(partial(cost_of, *command), *runs))
        yield [
            name,
            rate(log.events, peer),
            *(f"{rate(log.events, own)} ({peer / own:.1f}x)" for own in times),
        ]


def river_seconds_an_event(log: Log, events: int = 50_000) -> float:
    model, start = GaussianNB(), time.perf_counter()
    with log.path.open() as file:
        for row in islice(csv.DictReader(file), events):
            label = row.pop(log.label)
            features = {name: float(value) for name, value in row.items()}
            model.predict_proba_one(features)
            model.learn_one(features, label)
    return (time.perf_counter() - start) / events


def beside_river(folder: Path) -> Iterator[list[object]]:
    for events in 2_000_000, 20_000_000:
        log = repeated("elec2", events, folder)
        models = "nb", "adaptive"
        peer, *costs = best_in_turns(
            partial(river_seconds_an_event, log),
            *(partial(run_cost, log, "--model", each) for each in models),
        )
        for model, (seconds, megabytes) in zip(models, costs, strict=True):
            ratio = f"{peer * events / seconds:.0f}x"
            yield [f"{events:,}", model, rate(events, seconds), rate(1, peer), ratio, f"{megabytes:.0f}"]
        log.path.unlink()


def shapes(folder: Path) -> Iterator[list[object]]:
    for name, (shape, most) in SHAPES.items():
        flags = ("--text", "text") if shape == "text" else ()
        for events in most // 10, most:
            log = repeated(name, events, folder)
            times = [run_cost(log, "--model", model, *flags).seconds for model in MODELS]
            yield [f"{name} ({shape})", f"{events:,}", *(rate(events, seconds) for seconds in times)]


def start_up(folder: Path) -> Iterator[list[object]]:
    small, state = repeated("adult", 1000, folder), folder / "state"
    yield "first run, compiling", f"{run_cost(small, NUMBA_CACHE_DIR=str(folder / 'cache')).seconds:.1f}"
    yield "replay of 1,000 events", f"{run_cost(small, repeats=3).seconds:.2f}"
    cost_of("-m", "stream_nb", "run", small.path, "--label", small.label, "--state", state)
    for command in ["--help"], ["run", "--help"], ["status", state]:
        seconds = min(cost_of("-m", "stream_nb", *command).seconds for _ in range(3))
        yield f"`{' '.join(map(str, command)).replace(str(state), 'DIR')}`", f"{seconds:.2f}"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for model in MODELS:  # Compiles the kernels.
            run_cost(repeated("adult", 1000, folder), "--model", model)
        print_table(["Events a second", "Vowpal Wabbit", *MODELS], beside_vowpal_wabbit(folder))
        print_table(
            ["elec2 events", "Model", "Events a second", "river", "Ratio", "Peak MB"], beside_river(folder)
        )
        print_table(["Events a second", "Events", *MODELS], shapes(folder))
        print_table(["Start", "Seconds"], start_up(folder))


if __name__ == "__main__":
    main()
