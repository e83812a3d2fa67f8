"""Stopping a new run that is plainly set up wrongly, before it learns or writes anything of note."""

import logging
from collections import Counter
from collections.abc import Collection

import polars as pl

from stream_nb.contracts import NOT_TEXT
from stream_nb.decoding.classes import TOO_MANY_CLASSES
from stream_nb.decoding.decoder import Decoded
from stream_nb.decoding.profile import wasted_fields
from stream_nb.decoding.roles import Roles
from stream_nb.errors import StreamNbError
from stream_nb.events import Rejected
from stream_nb.limits import MAX_CLASSES
from stream_nb.spelling import nearest, suggestion

logger = logging.getLogger(__name__)

ENOUGH_RECORDS = 100
MOST_FRACTIONAL_CLASSES = 50
PROFILED_EVENTS = 2_000


class StartCheck:
    """Judges one source once: at its first hundred records, or sooner where it has no more."""

    def __init__(self, roles: Roles, source: str, learned: Collection[str] = ()) -> None:
        """`source` is "events" or "labels". `learned` are the fields that the model already knows."""
        self._roles, self._source, self._learned = roles, source, learned
        self._records = 0
        self._names: dict[str, None] = {}
        self._rejected: list[Rejected] = []
        self._latest: Decoded | None = None
        self._is_done = False

    def inspect(self, decoded: Decoded) -> None:
        """Raise if this batch, with those before it, shows a mistake."""
        batch = decoded.batch
        if self._is_done or not len(batch.ids):
            return
        self._records += len(batch.ids)
        self._names |= dict.fromkeys(decoded.names)
        self._rejected += decoded.rejected
        self._latest = decoded
        if self._records >= ENOUGH_RECORDS or batch.progress == 1:
            self.conclude()

    def conclude(self) -> None:
        """Judge by what has come so far, unless that is done."""
        latest, self._latest = self._latest, None
        if latest is None:
            return
        self._is_done = True
        self._check_labels(latest.rows["label"])
        if self._names:
            self._check_names(is_table=isinstance(latest.batch.records, pl.DataFrame))
        self._check_rejects()
        self._check_overlap()
        self._mention_doubts(latest.rows.head(PROFILED_EVENTS))

    def _check_labels(self, labels: pl.Series) -> None:
        fractions = labels.unique().str.contains(r"^-?[0-9]*\.[0-9]+(e-?[0-9]+)?$").sum()
        if self._count(TOO_MANY_CLASSES) or fractions > MOST_FRACTIONAL_CLASSES:
            raise StreamNbError(
                f"the label {self._roles.label!r} has too many values to be a class (the limit is "
                f"{MAX_CLASSES:,}, or {MOST_FRACTIONAL_CLASSES} with decimals): it looks continuous or like "
                "an id, so give --label a field of categories"
            )

    def _check_names(self, is_table: bool) -> None:
        roles = self._roles
        if self._source == "labels":
            expected = {name: roles.named[name] for name in roles.in_labels}
        else:
            expected = {
                n: o
                for n, o in roles.named.items()
                if n in roles.in_events or (o in roles.LISTS and roles.are_required)
            }
        others = [name for name in self._names if name not in roles.named]
        for name, option in expected.items():
            if any(f"{known}.".startswith(f"{name}.") for known in self._names):
                continue
            message = f"none of the first {self._records:,} {self._source} has a field {name!r} (--{option})"
            # In JSON, a feature may yet appear.
            if is_table or option not in roles.LISTS or nearest(name, others, cutoff=0.8):
                raise StreamNbError(f"{message}: {suggestion(name, others)}")
            logger.warning("%s", message)

    def _check_rejects(self) -> None:
        undecodable = self._count(NOT_TEXT)
        if undecodable >= max(10, 0.05 * self._records):
            count, reason = undecodable, NOT_TEXT
        elif len(self._rejected) >= 0.9 * self._records:
            kinds = Counter(record.fault.reason[:8] for record in self._rejected)
            count, reason = len(self._rejected), kinds.most_common(1)[0][0]
        else:
            return
        example = next(record for record in self._rejected if record.fault.reason.startswith(reason))
        raise StreamNbError(
            f"{count:,} of the first {self._records:,} {self._source} cannot be read, such as {example} "
            "(--no-start-check sets them aside and goes on)"
        )

    def _check_overlap(self) -> None:
        absent = [name for name in self._learned if name not in self._names]
        if absent and len(absent) == len(self._learned):
            raise StreamNbError(
                f"the first {self._records:,} events have none of the fields that the model learned, such "
                f"as {absent[0]!r}: check the source and its header"
            )
        if absent:
            logger.warning(
                "the first events lack %s of the model's fields, such as %r", len(absent), absent[0]
            )

    def _mention_doubts(self, events: pl.DataFrame) -> None:
        for name, doubt in wasted_fields(events).items():
            if name not in self._roles.named:
                logger.warning("field %r: %s; consider --%s %s", name, doubt.reason, doubt.option, name)

    def _count(self, reason: str) -> int:
        return sum(record.fault.reason == reason for record in self._rejected)
