"""The flags. Each has the name of its setting and defaults to None, which leaves it to the other layers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stream_nb.errors import StreamNbError

if TYPE_CHECKING:
    from stream_nb.settings import Settings


def _option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


Sources = Annotated[
    list[str] | None,
    typer.Argument(metavar="SOURCE...", help="Files in order, '-', or kafka://HOST:PORT/TOPIC."),
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The --state folder of a run.")]

Config = Annotated[Path | None, _option("Input", "FILE", "A TOML file of the same settings.")]
Encoding = Annotated[str | None, _option("Input", "NAME", "The files' text encoding. Default: UTF-8.")]
Decimal = Annotated[str | None, _option("Input", "MARK", "A table's decimal mark, where it does not show.")]
Follow = Annotated[bool | None, _option("Input", None, "Keep reading a growing or rotated file.", "--follow")]
UntilEnd = Annotated[bool | None, _option("Input", None, "Stop at a topic's present end.", "--until-end")]
StartCheck = Annotated[bool | None, _option("Input", None, "Stop a new run whose first records look wrong.")]

Label = Annotated[str | None, _option("Fields", "FIELD", "The field to predict.", "--label")]
Id = Annotated[str | None, _option("Fields", "FIELD", "Names an event. Default: its row or offset.", "--id")]
Time = Annotated[str | None, _option("Fields", "FIELD", "Dates an event: ISO 8601 or epoch.", "--time")]
TimeFormat = Annotated[str | None, _option("Fields", "FORMAT", "For other times, such as '%d/%m/%Y %H:%M'.")]
Categorical = Annotated[list[str] | None, _option("Fields", "FIELD", "Read as categories, even its numbers.")]
Numeric = Annotated[list[str] | None, _option("Fields", "FIELD", "Read as numbers; words are missing.")]
Text = Annotated[list[str] | None, _option("Fields", "FIELD", "Learn from its words.", "--text")]
Ignore = Annotated[list[str] | None, _option("Fields", "FIELD", "Leave out, with all that is nested in it.")]

Labels = Annotated[str | None, _option("Late labels", "SOURCE", "Labels to join to events by --id.")]
LabelTime = Annotated[str | None, _option("Late labels", "FIELD", "Dates a label. Default: as --time.")]
LabelDelay = Annotated[int | None, _option("Late labels", "N", "Simulate labels that come N events late.")]
MaxWaiting = Annotated[
    int | None, _option("Late labels", "N", "Events expire after N more. Default: 1000000.")
]
LabelTimeout = Annotated[float | None, _option("Late labels", "SECONDS", "Or after this much event time.")]
ExpiredLabel = Annotated[str | None, _option("Late labels", "CLASS", "Learn expired events as this class.")]

Model = Annotated[str | None, _option("Model", "NAME", "adaptive (the default), aode, spode or nb.")]
Set = Annotated[list[str] | None, _option("Model", "NAME=VALUE", "An argument of the learner.", "--set")]

Output = Annotated[str | None, _option("Output", "TARGET", "Predictions: a JSON Lines file, '-' or a topic.")]
Rejected = Annotated[str | None, _option("Output", "TARGET", "Dead letters. Default: in the state folder.")]
State = Annotated[Path | None, _option("Output", "DIR", "Checkpoint here; the same command resumes.")]
CheckpointEvery = Annotated[float | None, _option("Output", "SECONDS", "Default: 5.")]
NewInput = Annotated[
    bool | None, _option("Output", None, "Keep the model, start another input.", "--new-input")
]
Http = Annotated[str | None, _option("Output", "[HOST:]PORT", "Serve the dashboard, /metrics and /healthz.")]
Json = Annotated[bool, _option("Output", None, "Print the summary as one JSON object.", "--json")]

AppId = Annotated[str | None, _option("Kafka", "NAME", "Names the group and the transactions.")]
Shared = Annotated[
    bool | None, _option("Kafka", None, "Be one of several workers with one model.", "--shared")
]
KafkaClient = Annotated[str | None, _option("Kafka", "NAME", "kafka-python (the default) or librdkafka.")]
Start = Annotated[
    str | None, _option("Kafka", "WHERE", "A new app starts at earliest (the default) or latest.")
]
SkipGaps = Annotated[bool | None, _option("Kafka", None, "Go on past deleted events.", "--skip-gaps")]
LastBatch = Annotated[
    str | None, _option("Kafka", "OUTCOME", "published or unpublished, if a run stops to ask.")
]


def settings_from(context: typer.Context, **overrides: Any) -> Settings:
    """Return the settings that the command's flags, the environment and its --config give."""
    from stream_nb.settings import Settings, load_settings

    given = {
        name: value for name, value in (context.params | overrides).items() if value not in (None, (), [])
    }
    flags = {name: value for name, value in given.items() if name in Settings.model_fields}
    if kafka := {name: given[name] for name in ("start", "skip_gaps", "last_batch") if name in given}:
        flags["kafka"] = kafka
    if "set" in flags:
        flags["set"] = dict(map(_assignment, flags["set"]))
    return load_settings(flags, Path(given["config"]) if "config" in given else None)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise StreamNbError(f"--set {text}: write NAME=VALUE, such as half_life=1000")
    return name.strip().replace("-", "_"), value.strip()
