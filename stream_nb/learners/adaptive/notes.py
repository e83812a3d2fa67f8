"""What the counting half of the kernel writes down for the blending half."""

from typing import Any

import numpy as np

from stream_nb.compiling import inlined
from stream_nb.learners.adaptive.lanes import load, store
from stream_nb.learners.adaptive.scores import LOWEST_SCORE
from stream_nb.learners.adaptive.tables import MOVES_A_STEP, PLACE, SPEEDS, STANDARD, WIDE, Counting, Page
from stream_nb.learners.batch import Event


@inlined
def is_page_full(own: Counting, page: Page) -> bool:
    marks = page.marks[0]
    moves = marks["moves"] + MOVES_A_STEP * len(own.features)
    return bool(marks["steps"] == len(page.places) or moves > len(page.moves))


@inlined
def note_place(own: Counting, page: Page, note: int, when: int) -> None:
    for block in range(0, page.places.shape[3], WIDE):
        store(load(WIDE, own.work[0]["standard"], block), page.places, note, when, STANDARD, block)
        store(load(WIDE, own.work[0]["place"], block), page.places, note, when, PLACE, block)


@inlined
def note_opinions(own: Counting, page: Page, note: int, event: Event, classes: int) -> None:
    best = -np.inf
    for label in range(classes):
        best = max(best, event.logs[label])
    for label in range(classes):
        store(load(SPEEDS, own.count_work[label]["scores"]), page.opinions, note, label)
        is_near = event.logs[label] > best + LOWEST_SCORE
        page.opinions[note, label, SPEEDS] = event.logs[label] - best if is_near else LOWEST_SCORE


@inlined
def rescale(own: Counting, page: Page, feature: int, centre: float, scale: float) -> Any:
    """Change a number's centre and scale. Return the note of it."""
    marks, about = page.marks[0], own.features[feature]
    move = page.moves[marks["moves"]]
    marks["moves"] += 1
    move["note"], move["feature"], move["step"] = marks["steps"] - 1, feature, 0
    move["old_centre"], move["old_scale"] = about["centre"], about["scale"]
    about["centre"] = move["centre"] = centre
    about["scale"] = move["scale"] = scale
    return move
