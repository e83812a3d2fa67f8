"""Blending the experts' scores into probabilities.

A fast blend follows drift. A slow one takes it as one more expert, and so learns whether to trust it: with
late labels it should not. The answer is a mixture of the slow blend and naive Bayes, by their records,
because a blend pays a little for learning its weights on data that naive Bayes fits exactly.
"""

import numpy as np

from stream_nb.compiling import inlined
from stream_nb.learners.adaptive.kalman import LEAST_CURVATURE, NEGLIGIBLE, narrow, observe, reset
from stream_nb.learners.adaptive.lanes import Singles, filled, load, log, store, total
from stream_nb.learners.adaptive.scores import clip, softmax
from stream_nb.learners.adaptive.tables import (
    COUNTS,
    FAST,
    NAIVE,
    NEARBY,
    RECENT,
    SCORES,
    SLOW,
    SPEEDS,
    Blending,
)
from stream_nb.learners.batch import Job

BLEND_DOUBTS = (0.05, 0.004)
"""The variance of a weight before any event, in the fast and the slow blend."""
BLEND_DRIFTS = (2e-3, 4e-6)
RECENT_RATES = (0.7, 0.1)
LEAD_STEP, LEAST_LEAD, MOST_LEAD = 0.15, -5.0, 100.0
MOST_GAIN = 2.0
"""From one event, so that the rashness of naive Bayes in its first events is soon forgiven."""


@inlined
def blend_scores(own: Blending, opinions: Singles, classes: int) -> None:
    """Add the other experts and the blends to the scores, and fill in every lane's probabilities."""
    blends = own.blend[0]["weights"]
    for label in range(classes):
        scores = own.class_work[label]["scores"]
        store(load(SPEEDS, opinions, label), scores, COUNTS)
        # The prototypes, boxes and recent labels give amounts. The lanes after theirs are set below.
        store(load(2, own.classes[label]["recent"]) + 0.02, scores, RECENT)
        store(log(load(8, scores, NEARBY)), scores, NEARBY)
        scores[NAIVE] = opinions[label, SPEEDS]
        scores[FAST] = scores[SLOW] = 0
    clip(own.class_work, classes)
    for label in range(classes):
        scores = own.class_work[label]["scores"]
        scores[FAST] = total(load(SCORES, scores) * load(SCORES, blends, 0))
    clip(own.class_work, classes)
    for label in range(classes):
        work = own.class_work[label]
        store(load(SCORES, work["scores"]), work["proba"])
        work["proba"][SLOW] = total(load(SCORES, work["scores"]) * load(SCORES, blends, 1))
    softmax(own.class_work, classes)


@inlined
def write_answer(own: Blending, classes: int, job: Job, row: int) -> None:
    odds, summed = np.exp(own.blend[0]["lead"]), 0.0
    for label in range(classes):
        proba = own.class_work[label]["proba"]
        job.proba[row, label] = odds * proba[SLOW] + proba[NAIVE]
        summed += job.proba[row, label]
    for label in range(classes):
        job.proba[row, label] = (
            np.log(job.proba[row, label]) if job.in_logs else job.proba[row, label] / summed
        )
    if job.scores.shape[1]:
        # Only differences between classes matter, so the first class needs no room.
        for label in range(1, classes):
            relative = load(SCORES, own.class_work[label]["scores"]) - load(
                SCORES, own.class_work[0]["scores"]
            )
            store(relative, job.scores, row, (label - 1) * SCORES)


@inlined
def _recall(own: Blending, classes: int, job: Job, row: int) -> int:
    """Fill `late` with the scores that the row was predicted with. Return how many classes they cover."""
    store(filled(SCORES, 0.0), own.class_work[0]["late"])
    for label in range(1, classes):
        work = own.class_work[label]
        if not job.scores.shape[1]:
            store(load(SCORES, work["scores"]) - load(SCORES, own.class_work[0]["scores"]), work["late"])
        elif np.isnan(job.scores[row, (label - 1) * SCORES]):
            return label
        else:
            store(load(SCORES, job.scores, row, (label - 1) * SCORES), work["late"])
    return classes


@inlined
def learn_lead(own: Blending, label: int, weight: float) -> None:
    blend, right = own.blend[0], own.class_work[label]["proba"]
    lead = blend["lead"] + LEAD_STEP * weight * min(np.log(right[SLOW] / right[NAIVE]), MOST_GAIN)
    blend["lead"] = min(max(lead, LEAST_LEAD), MOST_LEAD)


@inlined
def learn_blends(own: Blending, classes: int, job: Job, row: int, label: int, weight: float) -> None:
    """Learn from the scores of prediction time. This overwrites the experts' probabilities."""
    blends, doubts = own.blend[0]["weights"], own.blend[0]["doubts"]
    margins, direction = own.blend_work[0]["margins"], own.blend_work[0]["direction"]
    classes = _recall(own, classes, job, row)
    if label >= classes or classes < 2:
        return
    for other in range(classes):
        late, proba = load(SCORES, own.class_work[other]["late"]), own.class_work[other]["proba"]
        store(late, proba)
        for blend in range(2):
            proba[FAST + blend] = total(late * load(SCORES, blends, blend))
    softmax(own.class_work, classes)
    for blend in range(2):
        # The true class against all the others, each by its probability.
        error, rest = 0.0, filled(SCORES, 0.0)
        for other in range(classes):
            if other != label:
                error += own.class_work[other]["proba"][FAST + blend]
                rest += (
                    load(SCORES, own.class_work[other]["late"]) * own.class_work[other]["proba"][FAST + blend]
                )
        # The slow blend heeds even tiny errors: passing over easy events would overstate a rare class.
        if error < (1e-7 if blend else NEGLIGIBLE):
            continue
        store(load(SCORES, own.class_work[label]["late"]) - rest / error, margins)
        if blend == 0:
            margins[FAST] = 0  # It is no input to itself.
        curvature, doubt = weight * error * max(1 - error, LEAST_CURVATURE), doubts[blend]
        reach = observe(doubt, SCORES, margins, curvature, direction)
        moved = load(SCORES, blends, blend) + load(SCORES, direction) * (weight * error * reach)
        store(moved, blends, blend)
        narrow(doubt, SCORES, direction, curvature * reach, BLEND_DOUBTS[blend], BLEND_DRIFTS[blend])


@inlined
def doubt_blends(own: Blending) -> None:
    for blend in range(2):
        reset(own.blend[0]["doubts"][blend], SCORES, BLEND_DOUBTS[blend])


@inlined
def learn_recent(own: Blending, classes: int, label: int) -> None:
    for other in range(classes):
        recent = own.classes[other]["recent"]
        for speed in range(len(RECENT_RATES)):
            recent[speed] += RECENT_RATES[speed] * (max(other == label, 1e-9) - recent[speed])
