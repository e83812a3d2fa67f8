"""The kernel that carries out the rules of `JoinById`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_nb.compiling import inlined, kernel
from stream_nb.join.window import Window, add, find, settle

COUNTED = ("labels_early", "labels_repeated", "labels_unmatched", "events_expired")
_EARLY, _REPEATED, _UNMATCHED, _EXPIRED, STEPS = range(len(COUNTED) + 1)


class Rules(NamedTuple):
    most: int
    event_timeout: float
    label_timeout: float
    expired_label: int


class Plan(NamedTuple):
    """Room for the steps, as `Schedule` has them."""

    event: NDArray[Any]
    predict: NDArray[Any]
    label: NDArray[Any]
    counts: NDArray[Any]
    """Those of `COUNTED`, then the steps so far."""

    @staticmethod
    def with_room(steps: int) -> Plan:
        counts = np.zeros(STEPS + 1, np.int64)
        return Plan(np.empty(steps, np.int64), np.empty(steps, bool), np.empty(steps, np.int32), counts)


@inlined
def _plan(plan: Plan, event: Any, predict: bool, label: int) -> None:
    step = plan.counts[STEPS]
    plan.event[step], plan.predict[step], plan.label[step] = event["number"], predict, label
    plan.counts[STEPS] += 1


@inlined
def _waits(window: Window, at: int) -> bool:
    return bool(at >= 0 and window.entries[at]["is_waiting"])


@inlined
def _take_event(events: Window, early: Window, event: Any, plan: Plan) -> None:
    label, at = event["label"], find(early, event)
    if _waits(early, at):
        plan.counts[_EARLY] += 1
        plan.counts[_UNMATCHED] -= 1
        plan.counts[_REPEATED] += label >= 0
        label = settle(early, at)["label"]
    event["is_waiting"] = label < 0
    add(events, event)
    _plan(plan, event, True, label)


@inlined
def _take_label(events: Window, early: Window, label: Any, rules: Rules, plan: Plan) -> None:
    event = find(events, label)
    if _waits(events, event):
        _plan(plan, settle(events, event), False, label["label"])
    elif event >= 0 or _waits(early, find(early, label)):
        plan.counts[_REPEATED] += 1
    else:
        plan.counts[_UNMATCHED] += 1
        label["is_waiting"] = True
        add(early, label)
        while early.ends[0]["waiting"] > rules.most:
            _drop_oldest(early)


@inlined
def _drop_oldest(window: Window) -> None:
    settle(window, window.ends[0]["start"])
    window.ends[0]["start"] += 1


@inlined
def _is_overdue(entry: Any, event: Any, most: int, timeout: float) -> bool:
    return bool(event["number"] - entry["number"] >= most or entry["time"] < event["time"] - timeout)


@inlined
def _make_room(events: Window, early: Window, event: Any, rules: Rules, plan: Plan) -> None:
    while events.ends[0]["start"] < events.ends[0]["end"]:
        oldest = events.entries[events.ends[0]["start"]]
        if not _is_overdue(oldest, event, rules.most, rules.event_timeout):
            break
        plan.counts[_EXPIRED] += oldest["is_waiting"]
        if oldest["is_waiting"] and rules.expired_label >= 0:
            _plan(plan, oldest, False, rules.expired_label)
        _drop_oldest(events)
    while early.ends[0]["start"] < early.ends[0]["end"]:
        oldest = early.entries[early.ends[0]["start"]]
        if oldest["is_waiting"] and not _is_overdue(oldest, event, rules.most, rules.label_timeout):
            break
        _drop_oldest(early)


@kernel(allocates=False)
def match(
    events: Window, early: Window, new: NDArray[Any], labels: NDArray[Any], rules: Rules, plan: Plan
) -> None:
    """Take in `new` events and `labels`, both arrays of entries, in the order of their numbers."""
    row = taken = 0
    while row < len(new) or taken < len(labels):
        if taken < len(labels) and (row == len(new) or labels[taken]["number"] <= new[row]["number"]):
            _take_label(events, early, labels[taken], rules, plan)
            taken += 1
        else:
            _make_room(events, early, new[row], rules, plan)
            _take_event(events, early, new[row], plan)
            row += 1
