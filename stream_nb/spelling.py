"""Matching the names that people type to the names that exist."""

import difflib
import unicodedata
from collections.abc import Iterable


def folded(name: str) -> str:
    """Return `name` without letter case or width. A single letter keeps its case: `t` and `T` differ."""
    name = unicodedata.normalize("NFKC", name).strip()
    return name.casefold() if len(name) > 1 else name


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the known name most like `name`, also as the last part of a dotted name."""
    by_form = {form: other for other in known for form in (other.rpartition(".")[2].lower(), other.lower())}
    matches = difflib.get_close_matches(name.lower(), by_form, n=1, cutoff=cutoff)
    return by_form[matches[0]] if matches else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return the end of a message about a name that does not exist."""
    known = list(known)
    if match := nearest(name, known):
        return f"did you mean {match!r}?"
    shown = ", ".join(repr(other[:40]) for other in known[:20])
    return f"choose from {shown}{', ...' if len(known) > 20 else ''}" if known else "there are none"
