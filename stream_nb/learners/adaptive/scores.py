"""From scores to probabilities, in each lane at once. `work` has a record for each class."""

import numpy as np

from stream_nb.compiling import inlined
from stream_nb.learners.adaptive.lanes import exp, filled, load, most, store
from stream_nb.learners.adaptive.tables import SCORES
from stream_nb.learners.batch import Records

LOWEST_SCORE = -12.0
"""Below an expert's best class. It bounds the say of one that is sure and wrong."""


@inlined
def clip(work: Records, classes: int) -> None:
    """Make each lane's scores relative to its best."""
    best = filled(SCORES, -np.inf)
    for label in range(classes):
        best = most(load(SCORES, work[label]["scores"]), best)
    for label in range(classes):
        scores = work[label]["scores"]
        store(most(load(SCORES, scores) - best, LOWEST_SCORE), scores)


@inlined
def softmax(work: Records, classes: int) -> None:
    """Turn each lane of `proba` from scores into probabilities."""
    best, summed = filled(SCORES, -np.inf), filled(SCORES, 0.0)
    for label in range(classes):
        best = most(load(SCORES, work[label]["proba"]), best)
    for label in range(classes):
        proba = work[label]["proba"]
        odds = exp(most(load(SCORES, proba) - best, -30.0))
        store(odds, proba)
        summed += odds
    for label in range(classes):
        proba = work[label]["proba"]
        store(load(SCORES, proba) / summed, proba)
