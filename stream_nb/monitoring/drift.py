"""The alarm for a rising error: river's ADWIN, fed the errors of fixed blocks of labelled events."""

import math
from itertools import compress, count
from typing import Any

import numpy as np

# The engine of `river.drift.ADWIN`. That package imports scipy.stats, which would double a small run's time.
from river._river_rust.drift import AdaptiveWindowing

from stream_nb.archive import State
from stream_nb.monitoring.tally import BLOCK

SETTINGS: dict[str, Any] = {
    "delta": 1e-3,
    "clock": 4,
    "max_buckets": 3,
    "min_window_length": 1,
    "grace_period": 3,
}
SMALLEST_CHANGE = 0.16
"""As Cohen's h. The error of a learner that forgets wanders a little even on a steady stream."""
MOST_BLOCKS = 100_000 // BLOCK
KEPT_BLOCKS = 20_000 // BLOCK
KEPT_ALARMS = 20


class DriftAlarm:
    """Its state is the blocks that the detector has seen, so nothing stored depends on river's insides."""

    def __init__(self, state: State | None = None) -> None:
        self.alarms: int = state["alarms"] if state else 0
        self.latest: list[dict[str, Any]] = list(state["latest"]) if state else []
        # The blocks since the last large change that the detector no longer holds.
        self._past_errors: int = state["past_errors"] if state else 0
        self._past_blocks: int = state["past_blocks"] if state else 0
        self._restart(list(state["blocks"]) if state else [])

    def state(self) -> State:
        return {
            "alarms": self.alarms,
            "latest": list(self.latest),
            "past_errors": self._past_errors,
            "past_blocks": self._past_blocks,
            "blocks": list(self._blocks),
        }

    def watch(self, errors: list[int], first_end: int) -> list[int]:
        """Take the error counts of consecutive blocks, and return the labelled counts at which it fired."""
        fired, done = [], 0
        while done < len(errors):
            room = errors[done : done + MOST_BLOCKS - len(self._blocks)]
            # Feeds the detector up to its first change, with no Python run for each block.
            change = next(compress(count(1), map(self._detector.update, room)), None)
            self._blocks += room[:change]
            done += change or len(room)
            # A full window is judged too, which catches a rise too slow for the detector.
            if change or len(self._blocks) == MOST_BLOCKS:
                split = _likeliest_split(self._blocks) if change else MOST_BLOCKS - KEPT_BLOCKS
                if self._judge(split, end := first_end + (done - 1) * BLOCK):
                    fired.append(end)
        return fired

    def _judge(self, split: int, end: int) -> bool:
        """Go on from the block at `split`, and raise the alarm if the error since then is far higher."""
        older, newer = self._blocks[:split], self._blocks[split:]
        before, after = (sum(blocks) / (len(blocks) * BLOCK) for blocks in (older, newer))
        self._past_errors += sum(older)
        self._past_blocks += len(older)
        self._restart(newer)
        if after > before:  # Against the longer past, small rises add up.
            before = min(before, self._past_errors / (self._past_blocks * BLOCK))
        if 2 * abs(math.asin(math.sqrt(after)) - math.asin(math.sqrt(before))) < SMALLEST_CHANGE:
            return False
        self._past_errors = self._past_blocks = 0
        if after > before:
            self.alarms += 1
            alarm = {"labelled": end, "error_before": before, "error_after": after}
            self.latest = [*self.latest, alarm][-KEPT_ALARMS:]
        return after > before

    def _restart(self, blocks: list[int]) -> None:
        self._blocks = blocks
        self._detector = AdaptiveWindowing(**SETTINGS)
        for errors in blocks:
            self._detector.update(errors)


def _likeliest_split(blocks: list[int]) -> int:
    """Return the index with the most significant difference between the errors before it and from it on."""
    sums = np.cumsum(blocks)
    left = np.arange(1, len(blocks))
    right = left[::-1]
    difference = (sums[-1] - sums[:-1]) / right - sums[:-1] / left
    return int(np.argmax(difference**2 * left * right)) + 1
