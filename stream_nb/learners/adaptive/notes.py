"""What the counting half of the kernel writes down for the blending half."""

from typing import Any

import numpy as np

from stream_nb.compiling import inlined
from stream_nb.learners.adaptive.lanes import load, store
from stream_nb.learners.adaptive.scores import LOWEST_SCORE
from stream_nb.learners.adaptive.tables import MOVES_A_STEP, PLACE, SPEEDS, STANDARD, WIDE, Own
from stream_nb.learners.batch import Event


@inlined
def is_page_full(own: Own) -> bool:
    page = own.page[0]
    moves = page["moves"] + MOVES_A_STEP * len(own.features)
    return bool(page["steps"] == len(own.places) or moves > len(own.moves))


@inlined
def note_place(own: Own, note: int, when: int) -> None:
    for block in range(0, own.places.shape[3], WIDE):
        store(load(WIDE, own.work[0]["standard"], block), own.places, note, when, STANDARD, block)
        store(load(WIDE, own.work[0]["place"], block), own.places, note, when, PLACE, block)


@inlined
def note_opinions(own: Own, note: int, event: Event, classes: int) -> None:
    best = -np.inf
    for label in range(classes):
        best = max(best, event.logs[label])
    for label in range(classes):
        store(load(SPEEDS, own.count_work[label]["scores"]), own.opinions, note, label)
        is_near = event.logs[label] > best + LOWEST_SCORE
        own.opinions[note, label, SPEEDS] = event.logs[label] - best if is_near else LOWEST_SCORE


@inlined
def rescale(own: Own, feature: int, centre: float, scale: float) -> Any:
    """Change a number's centre and scale. Return the note of it."""
    page, about = own.page[0], own.features[feature]
    move = own.moves[page["moves"]]
    page["moves"] += 1
    move["note"], move["feature"], move["step"] = page["steps"] - 1, feature, 0
    move["old_centre"], move["old_scale"] = about["centre"], about["scale"]
    about["centre"] = move["centre"] = centre
    about["scale"] = move["scale"] = scale
    return move
