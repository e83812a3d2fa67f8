"""What the user said about fields."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

KIND_NAMES = {"n": "number", "c": "category", "t": "tags"}


@dataclass(frozen=True)
class Roles:
    """The fields that are no features, and the features of a declared kind."""

    LISTS: ClassVar = ("categorical", "numeric", "text", "ignore")

    label: str | None = None
    id: str | None = None
    time: str | None = None
    label_time: str | None = None
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    time_format: str | None = None
    expired_label: str | None = None
    joined: bool = False
    """Whether labels come from a second source, so that every record needs an id and its time counts."""
    are_required: bool = True
    """False where events are only scored, and so may lack a label, an id or a time."""

    @property
    def named(self) -> dict[str, str]:
        """Each named field, and the option that names it."""
        lists = {name: kind for kind in self.LISTS for name in getattr(self, kind)}
        singles = {self.label_time: "label-time", self.time: "time", self.id: "id", self.label: "label"}
        return lists | {name: option for name, option in singles.items() if name}

    @property
    def in_events(self) -> list[str]:
        """The fields that a source of events must have."""
        label = None if self.joined else self.label
        return [name for name in (label, self.id, self.time) if name and self.are_required]

    @property
    def in_labels(self) -> list[str]:
        """The fields that a source of late labels must have."""
        return [name for name in (self.label, self.id, self.label_time or self.time) if name]

    def describe(self, fields: Mapping[str, str]) -> dict[str, str]:
        """Say in a word or two how each of a decoder's fields is read."""
        read = {name: " and ".join(KIND_NAMES[kind] for kind in kinds) for name, kinds in fields.items()}
        words = {"categorical": "category", "numeric": "number", "ignore": "ignored"}
        return read | {name: words.get(option, option) for name, option in self.named.items()}
