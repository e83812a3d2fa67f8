"""What a sample says about each field, and which guesses a person should check."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from stream_nb.events import features_of

FEWEST_VALUES = 30
"""Fewer values than this raise no doubt."""


@dataclass(frozen=True)
class Doubt:
    """A way in which a field may be misread, and the option that would mend it."""

    reason: str
    option: str


@dataclass(frozen=True)
class FieldProfile:
    name: str
    missing: float
    distinct: int
    doubt: Doubt | None


def profile_fields(events: pl.DataFrame) -> list[FieldProfile]:
    """Describe each feature of a sample of events."""
    columns: dict[str, dict[str, pl.Series]] = {}
    for column in features_of(events):
        kind, _, name = column.name.partition(":")
        columns.setdefault(name, {})[kind] = column
    return [_profile(name, by_kind, events["label"]) for name, by_kind in columns.items()]


def _profile(name: str, columns: dict[str, pl.Series], labels: pl.Series) -> FieldProfile:
    filled = {kind: column.drop_nulls() for kind, column in columns.items()}
    distinct = sum(
        (values.explode() if kind == "t" else values).n_unique() for kind, values in filled.items()
    )
    numbers = filled.get("n", pl.Series(dtype=pl.Float64))
    words = filled.get("c", pl.Series(dtype=pl.String))
    doubts = [*_word_doubts(words, numbers), *_leaks(columns, labels), *_number_doubts(name, numbers)]
    missing = 1 - sum(map(len, filled.values())) / len(labels)
    return FieldProfile(name, missing, distinct, doubts[0] if doubts else None)


def wasted_fields(events: pl.DataFrame) -> dict[str, Doubt]:
    """Find the fields that are of no use as categories, and would be with a declared kind."""
    words = {column.name[2:]: column.drop_nulls() for column in events if column.name.startswith("c:")}
    return {name: doubt for name, values in words.items() for doubt in _waste(values)}


def _waste(words: pl.Series) -> Iterator[Doubt]:
    distinct = words.n_unique()
    if distinct < 10:
        return
    measures = words.filter(words.str.contains(r"^-?[0-9][0-9.,]* ?[\p{L}°][\p{L}°/²³]{0,7}$"))
    if 2 * len(measures) > len(words):
        yield Doubt(f"numbers with a unit, such as {measures[0]!r}, are read as categories", "numeric")
    elif 2 * min(distinct, words.str.contains(r"\p{L}\s+\S+\s+\S+\s+\S").sum()) > len(words):
        yield Doubt("it looks like free text, whose words are not learned", "text")


def _word_doubts(words: pl.Series, numbers: pl.Series) -> Iterator[Doubt]:
    yield from _waste(words)
    if len(numbers) and words.str.contains("^0[0-9]+$").any():
        yield Doubt("it has leading zeros, like a zip code", "categorical")
    if len(words) >= FEWEST_VALUES and words.n_unique() > 0.9 * len(words):
        yield Doubt("nearly every value differs, like an id or a time", "ignore")


def _number_doubts(name: str, numbers: pl.Series) -> Iterator[Doubt]:
    if len(numbers) < FEWEST_VALUES or not (numbers == numbers.floor()).all():
        return
    values, distinct = numbers.to_numpy(), numbers.n_unique()
    same_length = values.min() >= 1000 and len(str(int(values.min()))) == len(str(int(values.max())))
    is_named_code = name.lower().endswith(("zip", "code", "_id", ".id", "mcc", "type"))
    if distinct > 0.9 * len(values) and numbers.is_sorted():
        yield Doubt("it only ever rises, like an id or a time", "ignore")
    elif distinct > 2 and (is_named_code or (same_length and 2 * distinct < len(values))):
        yield Doubt("its whole numbers may be codes, like zip codes, rather than amounts", "categorical")


def _leaks(columns: dict[str, pl.Series], labels: pl.Series) -> Iterator[Doubt]:
    """Doubt a field whose values, or whose mere presence, all but fix the label."""
    values = {kind: column for kind, column in columns.items() if kind != "t"}
    table = pl.DataFrame({**values, "label": labels}).drop_nulls("label")
    if not values or table.height < FEWEST_VALUES:
        return
    majority_errors = table.height - int(table["label"].unique_counts().to_numpy().max())
    present = table.select(pl.any_horizontal(pl.col(*values).is_not_null()).alias("present"), "label")
    errors = [_errors_by_group(present), _errors_by_group(table)]
    if "n" in values and not table["n"].has_nulls():
        ordered = table.sort("n", pl.int_range(pl.len()).hash())["label"]
        errors.append(ordered.rle().len() - ordered.n_unique())
    if majority_errors >= 5 and min(errors) <= 0.02 * majority_errors:
        yield Doubt("it gives the label away: is it known when the event is predicted?", "ignore")


def _errors_by_group(table: pl.DataFrame) -> float:
    """Count the labels that differ from the commonest in their group, if groups are large enough to tell."""
    groups = table.group_by(pl.all()).len().group_by(pl.exclude("label", "len")).agg(best=pl.max("len"))
    return table.height - int(groups["best"].sum()) if 5 * groups.height <= table.height else np.inf
