"""Naive Bayes on a batch of numbers that is only learned or only predicted.

Such a batch can be worked column by column, several times faster than row by row. Each sum still takes
its terms in the same order, so the results are the same to the bit.
"""

import numpy as np
from numpy.typing import NDArray

from stream_nb.compiling import inlined, kernel
from stream_nb.learners.batch import Cells, Event, Floats, Job
from stream_nb.learners.counting import (
    LARGEST_NUMBER,
    Extent,
    Tables,
    count_class,
    count_number,
    count_use,
    lacks_room,
)
from stream_nb.learners.likelihood import FARTHEST, fit_gaussians, spread_of, usual_range

BLOCK = 512
"""Rows at a time, so that what is kept for each stays in the processor's cache."""


@inlined
def _unknown_columns(cells: Cells) -> int:
    """Return how many columns hold features not yet learned. They come first."""
    count = 0
    while count < len(cells.columns) and cells.columns[count, 1] < 0:
        count += 1
    return count


@kernel(allocates=False)
def learn_columns(tables: Tables, cells: Cells, job: Job, weights: Floats, start: int, resumed: bool) -> int:
    """Stop and resume as any kernel does. Step i is row i, and `weights` is room for each."""
    unknown, end = _unknown_columns(cells), start
    while end < len(job.row):
        if job.label[end] >= 0:
            label, novel = job.classes[job.label[end]], False
            for column in range(unknown):
                novel |= abs(cells.values[cells.columns[column, 0], end]) <= LARGEST_NUMBER
            if (end > start or not resumed) and lacks_room(tables, Extent(0, 0, 0, novel), label):
                break
            weights[end] = count_class(tables, label, job.weight[end])
        end += 1
    # Four columns at a time: each update waits for the one before it in its column.
    for first in range(unknown, len(cells.columns), 4):
        for row in range(np.uint64(start), np.uint64(end)):
            if job.label[row] < 0:
                continue
            label, weight = np.uint32(job.classes[np.uint32(job.label[row])]), weights[row]
            for column in range(np.uint64(first), np.uint64(min(first + 4, len(cells.columns)))):
                value = cells.values[np.uint32(cells.columns[column, 0]), row]
                if abs(value) <= LARGEST_NUMBER:
                    feature = np.uint32(cells.columns[column, 1])
                    about, own = tables.features[feature], tables.moments[feature, label]
                    count_use(about, own, label)
                    count_number(about, own, value, weight)
    return end


@kernel(allocates=False)
def _normalise(logs: Floats, spare: Floats, unusual: NDArray[np.bool_]) -> None:
    """Turn [classes, BLOCK] log-likelihoods into probabilities. A row that rules out all is unusual."""
    top = total = spare
    top[:] = -np.inf
    for label in range(len(logs)):
        for row in range(BLOCK):
            top[row] = max(top[row], logs[label, row])
    for row in range(len(unusual)):
        unusual[row] |= top[row] == -np.inf
    for label in range(len(logs)):
        for row in range(BLOCK):
            # exp(0) takes a branch of its own, which would often be mispredicted.
            gap = logs[label, row] - top[row]
            is_top = 1.0 * (gap == 0)
            logs[label, row] = max(np.exp(gap - is_top), is_top)
    total[:] = 0
    for label in range(len(logs)):
        for row in range(BLOCK):
            total[row] += logs[label, row]
    for label in range(len(logs)):
        for row in range(BLOCK):
            logs[label, row] /= total[row]


@kernel(allocates=False)
def predict_columns(tables: Tables, cells: Cells, job: Job, event: Event, room: Floats) -> None:
    """Predict the rows that have every number in its usual range, and leave `job.predict` set for the rest.

    Step i is row i, and `room` is [1 + classes, BLOCK].
    """
    unknown, classes = _unknown_columns(cells), tables.head[0]["classes"]
    numbers, distances = len(cells.columns) - unknown, room[1:]
    for cell in range(numbers):
        event.feature[cell] = cells.columns[unknown + cell, 1]
        event.spread[cell] = spread_of(tables, event.feature[cell])
    fit_gaussians(tables, event, Extent(numbers, numbers, numbers, False), classes)
    for label in range(classes):
        event.peaks[label, 0] = np.log(event.peaks[label, 0])
    for start in range(0, len(job.row), BLOCK):
        unusual = job.predict[start : start + BLOCK]
        unusual[:], distances[:] = False, 0
        for cell in range(numbers):
            values = cells.values[cells.columns[unknown + cell, 0]][start : start + BLOCK]
            low, high = usual_range(tables, event.feature[cell], event.spread[cell])
            for row in range(len(values)):
                unusual[row] |= not ((low < values[row]) & (values[row] < high))
            for label in range(classes):
                mean, precision = event.gaussians[label, cell, 0], event.gaussians[label, cell, 1]
                for row in range(len(values)):
                    distances[label, row] += (values[row] - mean) * (values[row] - mean) * precision
        for label in range(classes):
            peak, logs = event.peaks[label, 0], event.peaks[label, 1]
            for row in range(BLOCK):
                distances[label, row] = 0.5 * (logs - min(distances[label, row], FARTHEST) + peak)
        if not job.in_logs:
            _normalise(distances[:classes], room[0], unusual)
        for label in range(classes):
            proba = job.proba[start : start + BLOCK, label]
            for row in range(len(proba)):
                proba[row] = distances[label, row]
