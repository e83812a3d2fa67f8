"""The labels that count as classes."""

import logging
from collections.abc import Iterable

import polars as pl

from stream_nb.distinct import factorize
from stream_nb.limits import MAX_CLASSES
from stream_nb.spelling import folded

logger = logging.getLogger(__name__)

TOO_MANY_CLASSES = f"its label is past the limit of {MAX_CLASSES:,} classes"


class Classes:
    """Gives labels that differ only in letter case or a last full stop the spelling that came first."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names: list[str] = []
        """Replaced, never changed in place."""
        self._spellings: dict[str, str] = {}
        self._mentioned: set[str] = set()
        self.add(names)

    def add(self, labels: Iterable[str]) -> dict[str, str | None]:
        """Return each label's class, or None past the limit."""
        classes = {}
        for label in labels:
            key = folded(label.removesuffix(".") or label)
            if len(self._spellings) < MAX_CLASSES:
                self._spellings.setdefault(key, label)
            name = classes[label] = self._spellings.get(key)
            if name and name != label and name not in self._mentioned:
                logger.warning("the labels %r and %r are read as one class", name, label)
                self._mentioned.add(name)
        if len(self._spellings) > len(self.names):
            self.names = list(self._spellings.values())
        return classes

    def admit(self, labels: pl.Series) -> tuple[pl.Series, pl.Series]:
        """Return the labels as classes, and the rows of those past the limit."""
        classes = self.add(factorize([labels])[0].drop_nulls())
        if all(label == name for label, name in classes.items()):
            return labels, pl.Series(dtype=pl.UInt32)
        spelled = labels.replace_strict(classes, return_dtype=pl.String)
        return spelled, (spelled.is_null() & labels.is_not_null()).arg_true()
