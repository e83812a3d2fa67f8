"""How fast the run goes: throughput, time left, and their history."""

from collections import deque
from typing import Any, NamedTuple

SMOOTHING_SECONDS = 10
MOST_POINTS = 240


class Reading(NamedTuple):
    clock: float
    """Monotonic seconds."""
    events: int
    progress: float | None


class Pace:
    def __init__(self, first: Reading, timeline: list[list[Any]]) -> None:
        """`timeline` is that of earlier runs on the same state, which this one continues after a gap."""
        self.timeline = [*timeline, [timeline[-1][0], None, None]] if timeline else []
        """Points of [Unix time, events a second, lag], thinned as they age."""
        self.recent_timeline: list[list[Any]] = []
        self._first = self._plotted = first
        self._latest = deque([first])

    def add(self, reading: Reading, now: float, lag: int | None) -> None:
        point = [round(now, 2), _rate(self._latest[-1], reading), lag]
        self.recent_timeline = [*self.recent_timeline, point][-MOST_POINTS:]
        self._latest.append(reading)
        while len(self._latest) > 2 and reading.clock - self._latest[1].clock >= SMOOTHING_SECONDS:
            self._latest.popleft()
        span = now - self.timeline[0][0] if self.timeline else 0
        if reading.clock - self._plotted.clock >= max(span / MOST_POINTS, 0.1):
            # The first stretch gets both its ends, so that even a short run draws a line.
            ends = [now - (reading.clock - self._first.clock), now] if self._plotted is self._first else [now]
            rate = _rate(self._plotted, reading)
            self.timeline = [*self.timeline, *([round(end, 2), rate, lag] for end in ends)]
            self._plotted = reading
        if len(self.timeline) > MOST_POINTS:
            self.timeline = _halved(self.timeline)

    def figures(self, ended: bool) -> dict[str, float | None]:
        """The throughput is that of the last seconds, or of the whole process once it has ended."""
        start, end = self._first if ended else self._latest[0], self._latest[-1]
        return {
            "seconds": end.clock - self._first.clock,
            "events_per_second": _rate(start, end),
            "seconds_left": None if ended else self._seconds_left(),
        }

    def _seconds_left(self) -> float | None:
        known = [(clock, progress) for clock, _, progress in self._latest if progress is not None]
        if not known or known[-1][1] <= known[0][1]:
            return None
        (start, before), (end, after) = known[0], known[-1]
        return (1 - after) / (after - before) * (end - start)


def _rate(start: Reading, end: Reading) -> float | None:
    # The count goes back when a run recovers from its checkpoint.
    seconds = end.clock - start.clock
    return round(max(end.events - start.events, 0) / seconds, 2) if seconds > 0 else None


def _halved(timeline: list[list[Any]]) -> list[list[Any]]:
    """Merge the points that fall in one of half as many equal spans: their mean rate and highest lag."""
    start, span = timeline[0][0], timeline[-1][0] - timeline[0][0]
    groups: dict[int, list[list[Any]]] = {}
    for point in timeline:
        groups.setdefault(int((point[0] - start) / (span or 1) * MOST_POINTS / 2), []).append(point)
    merged: list[list[Any]] = []
    for group in groups.values():
        times, rates, lags = (
            [value for value in column if value is not None] for column in zip(*group, strict=True)
        )
        mean = round(sum(rates) / len(rates), 2) if rates else None
        merged.append([times[-1] if merged else start, mean, max(lags, default=None)])
    return merged
