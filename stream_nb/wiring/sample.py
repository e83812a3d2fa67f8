"""`stream-nb init`: how the start of a source would be read, and a config that says so."""

import json
from dataclasses import dataclass

import polars as pl

from stream_nb.decoding.decoder import Decoder
from stream_nb.decoding.profile import FieldProfile, profile_fields
from stream_nb.errors import StreamNbError
from stream_nb.pipeline.start_check import StartCheck
from stream_nb.settings import Settings
from stream_nb.spelling import folded
from stream_nb.wiring.ends import Ends
from stream_nb.wiring.stages import roles_of

SAMPLED_EVENTS = 20_000
LABEL_NAMES = ("label", "class", "target", "y")


@dataclass(frozen=True)
class Sample:
    settings: Settings
    events: int
    rejected: int
    kinds: dict[str, str]
    fields: list[FieldProfile]


def sample(settings: Settings) -> Sample:
    """Read the first events. Without --label, a field with a telling name is taken for it."""
    roles = roles_of(settings)
    decoder, check = Decoder(roles), StartCheck(roles, "events")
    frames: list[pl.DataFrame] = []
    rejected = 0
    with Ends(settings.model_copy(update={"until_end": True, "follow": False})) as ends:
        source = ends.source("events")
        while sum(map(len, frames)) < SAMPLED_EVENTS and (batch := source.read()):
            decoded = decoder.events(batch)
            check.inspect(decoded)
            frames += [decoded.rows] if decoded.rows.height else []
            rejected += len(decoded.faults)
    if not frames:
        raise StreamNbError(f"{settings.sources[0]} holds no events to sample")
    events = pl.concat(frames, how="diagonal").head(SAMPLED_EVENTS)
    kinds = roles.describe(decoder.fields)
    guess = next((name for name in decoder.fields if folded(name).lower() in LABEL_NAMES), None)
    if guess and not settings.label:
        columns = [name for name in (f"c:{guess}", f"n:{guess}") if name in events.columns]
        label = pl.coalesce(events[name].cast(pl.String) for name in columns)
        events, kinds[guess] = events.with_columns(label=label).drop(columns), "label"
        settings = settings.model_copy(update={"label": guess})
    return Sample(settings, events.height, rejected, kinds, profile_fields(events))


def config_text(found: Sample) -> str:
    """Return a commented TOML config. A doubtful guess is offered in a comment, never made."""
    settings = found.settings
    lines = ["# For `stream-nb run --config FILE`. Flags and STREAM_NB_* variables win over it.", ""]
    lines += [f"sources = {_toml(settings.sources)}"]
    lines += [f"encoding = {_toml(settings.encoding)}"] if settings.encoding != "utf-8" else []
    lines += [f"decimal = {_toml(settings.decimal)}"] if settings.decimal else []
    lines += ["", "# The field to predict, then those that name and date an event. None is a feature."]
    for role in ("label", "id", "time"):
        name = getattr(settings, role)
        lines.append(f"{role} = {_toml(name)}" if name else f'# {role} = "FIELD"')
    lines += ["", "# Each value is typed alone unless its field is listed here."]
    for option in ("categorical", "numeric", "text", "ignore"):
        lines += [f"{option} = [", *(f"    {_toml(name)}," for name in getattr(settings, option))]
        for field in found.fields:
            if field.doubt and field.doubt.option == option and field.name not in getattr(settings, option):
                lines.append(f"    # {_toml(field.name)},  # {field.doubt.reason}")
        lines.append("]")
    lines += ["", '# output = "predictions.jsonl"', '# state = "state"', "", "[model]"]
    lines += ['name = "adaptive"  # Or aode, spode or nb. Further keys are the arguments of the learner.']
    return "\n".join(lines) + "\n"


def _toml(value: str | list[str]) -> str:
    """A JSON string is a TOML string, but for a raw DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
