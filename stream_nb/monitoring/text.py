"""Users' text and numbers, made fit to show."""

import unicodedata

UNKNOWN = "-"


def printable(text: str) -> str:
    """Spell out every character that could move the cursor, start a line or reorder the text."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or unicodedata.category(char) == "Zs" else repr(char)[1:-1]
        for char in text
    )


def percent(rate: float | None) -> str:
    return UNKNOWN if rate is None else f"{rate:.2%}"


def decimal(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.3f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.0f} kB"
