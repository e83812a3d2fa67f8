"""The subcommands."""

import json
from pathlib import Path
from typing import Annotated

import typer

from stream_nb.cli import options as o
from stream_nb.cli.stopping import stopping_on_signals
from stream_nb.errors import StreamNbError

app = typer.Typer(
    help="Predict each event of a stream, then learn from it.",
    add_completion=False,
    pretty_exceptions_enable=False,  # Its tracebacks would show local variables, such as passwords.
)


@app.command()
def run(
    context: typer.Context,
    sources: o.Sources = None,
    label: o.Label = None,
    id: o.Id = None,
    time: o.Time = None,
    time_format: o.TimeFormat = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
    text: o.Text = None,
    ignore: o.Ignore = None,
    model: o.Model = None,
    set: o.Set = None,
    output: o.Output = None,
    rejected: o.Rejected = None,
    state: o.State = None,
    checkpoint_every: o.CheckpointEvery = None,
    new_input: o.NewInput = None,
    http: o.Http = None,
    as_json: o.Json = False,
    config: o.Config = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    follow: o.Follow = None,
    until_end: o.UntilEnd = None,
    start_check: o.StartCheck = None,
    labels: o.Labels = None,
    label_time: o.LabelTime = None,
    label_delay: o.LabelDelay = None,
    max_waiting: o.MaxWaiting = None,
    label_timeout: o.LabelTimeout = None,
    expired_label: o.ExpiredLabel = None,
    app_id: o.AppId = None,
    shared: o.Shared = None,
    kafka_client: o.KafkaClient = None,
    start: o.Start = None,
    skip_gaps: o.SkipGaps = None,
    last_batch: o.LastBatch = None,
) -> None:
    """Predict each event, then learn from it."""
    with stopping_on_signals() as stop:
        settings = o.settings_from(context)
        from stream_nb.wiring.run import run

        summary = run(settings, stop)
        if as_json:
            print(json.dumps(summary))


@app.command()
def init(
    context: typer.Context,
    sources: o.Sources = None,
    label: o.Label = None,
    id: o.Id = None,
    time: o.Time = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
    text: o.Text = None,
    ignore: o.Ignore = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    kafka_client: o.KafkaClient = None,
    target: Annotated[
        Path, typer.Option("--config", "--output", metavar="FILE", help="The config to write.")
    ] = Path("stream-nb.toml"),
) -> None:
    """Show how each field would be read, and write a config."""
    settings = o.settings_from(context)
    from stream_nb.cli.fields import print_fields
    from stream_nb.wiring.sample import config_text, sample

    found = sample(settings)
    print_fields(found)
    if target.exists():
        raise StreamNbError(f"{target} exists and was left alone: remove it, or name another with --config")
    target.write_text(config_text(found), encoding="utf-8")
    missing = "" if found.settings.label else " --label FIELD"
    print(f"Wrote {target}. Next: stream-nb run --config {target}{missing}")


@app.command()
def predict(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A --state folder, or a saved model.")],
    sources: o.Sources = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add how far each feature moved it.")] = False,
    id: o.Id = None,
    target: Annotated[str, typer.Option("--output", metavar="FILE", help="Where predictions go.")] = "-",
    letters: Annotated[str | None, typer.Option("--rejected", metavar="FILE", help="Dead letters.")] = None,
    config: o.Config = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    start_check: o.StartCheck = None,
    kafka_client: o.KafkaClient = None,
) -> None:
    """Score events without learning from them."""
    with stopping_on_signals() as stop:
        # Never the run's own targets, which its config may name.
        settings = o.settings_from(context).model_copy(update={"output": target, "rejected": letters})
        from stream_nb.wiring.predict import predict

        predict(folder, settings, explain, stop)


@app.command()
def status(folder: o.Folder, as_json: o.Json = False) -> None:
    """Show the figures of a run, while it goes on or after it."""
    from stream_nb.monitoring.status import print_status, read_status, summary_of

    if as_json:
        print(json.dumps(summary_of(read_status(folder))))
    else:
        print_status(read_status(folder))


@app.command()
def report(
    folder: o.Folder,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write it. Default: DIR/report.html.")
    ] = None,
) -> None:
    """Write the dashboard as one HTML file."""
    from stream_nb.monitoring.page import render_report
    from stream_nb.monitoring.status import read_status

    page, path = render_report(read_status(folder)), output or folder / "report.html"
    path.write_text(page, encoding="utf-8")
    print(path)


@app.command()
def publish(
    context: typer.Context,
    sources: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files in order, or '-'.")],
    topic: Annotated[str, typer.Argument(metavar="kafka://HOST:PORT/TOPIC")],
    rate: Annotated[float | None, typer.Option(min=1e-6, help="Events a second. Default: no limit.")] = None,
    key: Annotated[str | None, typer.Option(metavar="FIELD", help="The field to key records by.")] = None,
    config: o.Config = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    follow: o.Follow = None,
    kafka_client: o.KafkaClient = None,
) -> None:
    """Replay a log into a topic."""
    settings = o.settings_from(context)
    from stream_nb.monitoring.terminal import Terminal
    from stream_nb.wiring.ends import Ends
    from stream_nb.wiring.kafka import publish

    with Terminal(live=False), Ends(settings) as ends:
        sent = publish(ends.source("events"), topic, settings, rate=rate, key=key)
    print(f"Published {sent:,} events to {topic}")
