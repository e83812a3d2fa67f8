"""A run's settings: flags win over the environment, which wins over the config file."""

import codecs
import json
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from stream_nb.errors import StreamNbError
from stream_nb.spelling import suggestion
from stream_nb_connectors.kafka.address import Address, is_kafka
from stream_nb_connectors.kafka.settings import KafkaSettings

DEFAULT_STATE = Path("stream-nb-state")


def as_value(text: Any) -> Any:
    """Read a typed-in value as JSON, or else as the text that it is."""
    try:
        return json.loads({"None": "null", "True": "true", "False": "false"}.get(text, text))
    except ValueError, TypeError:
        return text


def _as_list(value: Any) -> Any:
    return (as_value(value) if value.startswith("[") else [value]) if isinstance(value, str) else value


Names = Annotated[list[str], NoDecode, BeforeValidator(_as_list)]


class Settings(BaseSettings):
    """Each is also a flag of `stream-nb run`, and a variable such as STREAM_NB_LABEL."""

    model_config = SettingsConfigDict(
        env_prefix="STREAM_NB_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        hide_input_in_errors=True,
    )

    sources: Names = []
    encoding: str = "utf-8"
    decimal: Literal[".", ","] | None = None
    follow: bool = False
    until_end: bool = False
    start_check: bool = True

    label: str | None = None
    id: str | None = None
    time: str | None = None
    time_format: str | None = None
    categorical: Names = []
    numeric: Names = []
    text: Names = []
    ignore: Names = []

    labels: str | None = None
    label_time: str | None = None
    label_delay: int = Field(0, ge=0)
    max_waiting: int = Field(1_000_000, ge=1)
    label_timeout: float | None = Field(None, gt=0)
    expired_label: str | None = None

    model: Literal["adaptive", "aode", "spode", "nb"] = "adaptive"
    set: dict[str, Annotated[Any, BeforeValidator(as_value)]] = {}

    output: str | None = None
    rejected: str | None = None
    state: Path | None = None
    checkpoint_every: float = Field(5, ge=0)
    new_input: bool = False
    http: str | None = Field(None, coerce_numbers_to_str=True)

    app_id: str | None = None
    shared: bool = False
    kafka_client: Literal["kafka-python", "librdkafka"] = "kafka-python"
    kafka: KafkaSettings = KafkaSettings()

    @property
    def inputs(self) -> dict[str, list[str]]:
        """The names of each source, by role."""
        return {"events": self.sources} | ({"labels": [self.labels]} if self.labels else {})

    @property
    def topics(self) -> list[str]:
        ends = *self.sources, self.labels, self.output, self.rejected
        return [end for end in ends if end and is_kafka(end)]

    @property
    def state_folder(self) -> Path | None:
        """An endless source always checkpoints."""
        is_endless = self.follow or any(is_kafka(names[0]) for names in self.inputs.values())
        return self.state or (DEFAULT_STATE if is_endless else None)

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str) -> str:
        try:
            "".encode(codecs.lookup(name).name)
        except LookupError:
            raise ValueError(f"{name!r} is no text encoding: try utf-8, utf-16 or cp1252") from None
        return name

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for url in self.topics:
            Address.parse(url)
        late = {"label-time": self.label_time, "label-timeout": self.label_timeout}
        late["expired-label"] = self.expired_label
        named = [*self.categorical, *self.numeric, *self.text, *self.ignore]
        roles = [self.label, self.id, self.time]
        mistakes: dict[str, object] = {
            "name a SOURCE: a file, '-' or kafka://HOST:PORT/TOPIC": not self.sources,
            "a topic must be the only SOURCE": len(self.sources) > 1 and any(map(is_kafka, self.sources)),
            "--labels needs --id, the field that joins a label to its event": self.labels and not self.id,
            "--label-delay simulates late labels: leave it out with --labels": self.labels
            and self.label_delay,
            "--labels must be another source than the events": self.labels in self.sources,
            "--output and --rejected must differ": self.output not in (None, "-")
            and self.output == self.rejected,
        }
        for option, value in late.items():
            mistakes[f"--{option} needs --labels"] = value is not None and not self.labels
            mistakes[f"--{option} needs --time"] = value and option != "expired-label" and not self.time
        for name in filter(None, [*named, *roles]):
            kinds = sum(name in names for names in (self.categorical, self.numeric, self.text, self.ignore))
            mistakes[f"the field {name!r} has two roles: keep one"] = kinds > 1 or roles.count(name) > 1
        for mistake, is_made in mistakes.items():
            if is_made:
                raise ValueError(mistake)
        return self


def load_settings(flags: dict[str, Any], config: Path | None = None) -> Settings:
    """Combine the three layers. `flags` holds only those that were given."""
    from_file = _read_config(config) if config else {}

    class Layered(Settings):
        @classmethod
        def settings_customise_sources(cls, *_: Any, **layers: Any) -> tuple[Any, ...]:
            return layers["init_settings"], layers["env_settings"], lambda: from_file

    try:
        return Layered(**flags)
    except SettingsError as error:
        raise StreamNbError(f"in the environment: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        path = [str(part) for part in first["loc"]]
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            cause = f"there is no such setting; {suggestion(path[-1], _settings_in(path[:-1]))}"
        raise StreamNbError(f"{_place(path, flags, from_file, config)}: {cause}" if path else cause) from None


def _read_config(path: Path) -> dict[str, Any]:
    try:
        config = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise StreamNbError(f"cannot read the config {path}: {error.strerror}") from error
    except ValueError as error:
        raise StreamNbError(f"{path} is not TOML in UTF-8: {error}") from error
    config = _as_fields(config)
    if isinstance(config.get("kafka"), dict):
        config["kafka"] = _as_fields(config["kafka"])
    if isinstance(config.get("model"), dict):
        config["set"] = _as_fields(config.pop("model"))
        if "name" in config["set"]:
            config["model"] = config["set"].pop("name")
    return config


def _as_fields(table: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_").lower(): value for key, value in table.items()}


def _settings_in(path: list[str]) -> list[str]:
    model: type[BaseModel] = KafkaSettings if path else Settings
    return list(model.model_fields)


def _place(path: list[str], flags: dict[str, Any], from_file: dict[str, Any], config: Path | None) -> str:
    variable = "STREAM_NB_" + "__".join(path).upper()
    if path[0] in flags and (path[0] != "kafka" or path[-1] in flags["kafka"]):
        return "--" + path[-1].replace("_", "-")
    return f"{config}, {'.'.join(path)}" if path[0] in from_file and variable not in os.environ else variable
