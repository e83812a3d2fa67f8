"""The kernel of AODE and SPODE: each parent gives a joint likelihood, and all are summed or one is chosen."""

from typing import NamedTuple

import numpy as np

from stream_nb.compiling import inlined, kernel
from stream_nb.learners.batch import Cells, Event, Floats, Job
from stream_nb.learners.bins import BINS
from stream_nb.learners.counting import Extent, Tables, count_event, lacks_room, read_event, write_proba
from stream_nb.learners.likelihood import (
    Likelihood,
    fit_gaussians,
    naive_logs,
    times,
    times_gaussian,
    times_value,
    weigh_numbers,
)
from stream_nb.learners.pair_counting import COLUMN, ROW, Pairs, count_pairs, lacks_places, place_cells
from stream_nb.lowering import ShortLoops

BORROWED = 10.0
"""How many events' worth of its class's Gaussian a number's Gaussian under a parent starts from."""

# Further rows of `Event.marks`.
_PARENT, _GUESS = 2, 3  # By parent: its cell, and the class that it alone would predict.
_CHILD, _TOTAL = 4, 5  # By child: a number's cell or a category's column, and its feature's first column.
# Rows of `Event.work`.
_SMOOTHING, _VARIANCE = 0, 1  # By cell.
_CHILD_SMOOTHING = 2  # By child.
_BEST = 3  # By parent: the log-likelihood of its guess.


class _Family(NamedTuple):
    """The lengths of the lists of parents and of children. The children that are numbers come first."""

    parents: int
    numbers: int
    children: int


@inlined
def _is_child(tables: Tables, event: Event, extent: Extent, cell: int) -> bool:
    # A feature that some older class has not had yet would speak against that class in every pair.
    if cell >= extent.categories or tables.features[event.feature[cell]]["awaited"] > 0:
        return False
    return bool(event.marks[COLUMN, cell] >= 0 and (cell >= extent.numbers or event.spread[cell] > 0))


@inlined
def _support(tables: Tables, pairs: Pairs, event: Event, extent: Extent, cell: int, label: int) -> float:
    """Return n(class, parent's value)."""
    if cell < extent.numbers:
        return float(pairs.table[event.marks[ROW, cell], label, event.marks[COLUMN, cell]])
    return float(tables.counts[event.slot[cell], label])


@inlined
def _list_family(tables: Tables, pairs: Pairs, event: Event, extent: Extent) -> _Family:
    head = tables.head[0]
    parents = numbers = children = 0
    for cell in range(extent.categories):
        if not _is_child(tables, event, extent, cell):
            continue
        feature = event.feature[cell]
        event.marks[_CHILD, children] = cell if cell < extent.numbers else event.marks[COLUMN, cell]
        event.marks[_TOTAL, children] = pairs.roles[feature]["column"]
        values = BINS if cell < extent.numbers else tables.features[feature]["distinct"]
        event.work[_SMOOTHING, cell] = head["alpha"] * head["unit"] * values
        event.work[_CHILD_SMOOTHING, children] = max(event.work[_SMOOTHING, cell], 1e-300)  # Never 0 / 0.
        numbers, children = numbers + (cell < extent.numbers), children + 1
        if event.marks[ROW, cell] >= 0:
            support = 0.0
            for label in range(head["classes"]):
                support += _support(tables, pairs, event, extent, cell, label)
            if support > 0 and support >= pairs.head[0]["min_parent_count"] * head["unit"]:
                event.marks[_PARENT, parents] = cell
                parents += 1
    return _Family(parents, numbers, children)


@inlined
def _given_class(tables: Tables, event: Event, extent: Extent, label: int) -> tuple[float, Likelihood]:
    """Return the log-likelihood of the cells that are no children, and the likelihood of numeric children."""
    others = numbers = 1.0, 0.0
    for cell in range(extent.numbers):
        if event.spread[cell] > 0:
            gap, precision = (
                event.value[cell] - event.gaussians[label, cell, 0],
                event.gaussians[label, cell, 1],
            )
            if _is_child(tables, event, extent, cell):
                event.work[_VARIANCE, cell] = 1 / precision
                numbers = times_gaussian(numbers[0], numbers[1], gap, precision, event.spread[cell])
            else:
                others = times_gaussian(others[0], others[1], gap, precision, event.spread[cell])
    for cell in range(extent.numbers, extent.cells):
        if not _is_child(tables, event, extent, cell):
            others = times_value(others[0], others[1], tables, event, cell, label)
    return 0.5 * (others[1] + np.log(others[0])), numbers


@inlined
def _numbers_under(tables: Tables, line: Floats, event: Event, family: _Family, label: int) -> Likelihood:
    """Return the likelihood of the numeric children, given a parent's line of the table.

    A numeric parent is also its own child, within its bin: so every parent's result has the same units.
    """
    product, logs, per_unit = 1.0, 0.0, 1 / tables.head[0]["unit"]
    for child in range(family.numbers):
        # Unsigned indices spare the checks for negative ones.
        cell, at = np.uint32(event.marks[_CHILD, child]), np.uint32(event.marks[_TOTAL, child])
        weight, mean = line[at] * per_unit, event.gaussians[label, cell, 0]
        shift = line[at + 1] - mean
        pull = shift * weight / (weight + BORROWED)
        squares = line[at + 2] * per_unit + BORROWED * (event.work[_VARIANCE, cell] + pull * shift)
        gap = event.value[cell] - mean - pull
        product, logs = times_gaussian(product, logs, gap, (weight + BORROWED) / squares, event.spread[cell])
    return product, logs


@inlined
def _under_parent(
    tables: Tables,
    pairs: Pairs,
    event: Event,
    extent: Extent,
    family: _Family,
    parent: int,
    label: int,
    numbers: Likelihood,
) -> Likelihood:
    """Return P(class, parent) times P(child | class, parent) for each child.

    `numbers` is the numeric children's likelihood given the class, which stands if it never had the parent.
    """
    head, line = tables.head[0], pairs.table[event.marks[ROW, parent], label]
    alpha, support = head["alpha"] * head["unit"], _support(tables, pairs, event, extent, parent, label)
    product, logs = _numbers_under(tables, line, event, family, label) if support > 0 else numbers
    smoothing = head["classes"] * event.work[_SMOOTHING, parent]
    joint = (support + alpha) / (tables.features[event.feature[parent]]["weight"] + smoothing)
    product, logs = times(product, logs, joint * joint)
    chance, own = 1.0, event.marks[COLUMN, parent]
    for child in range(np.uint32(family.numbers), np.uint32(family.children)):
        column, total = np.uint32(event.marks[_CHILD, child]), np.uint32(event.marks[_TOTAL, child])
        if column != own:
            chance *= (line[column] + alpha) / (line[total] + event.work[_CHILD_SMOOTHING, child])
            if chance < 1e-40:
                product, logs = times(product, logs, chance * chance)
                chance = 1.0
    return times(product, logs, chance * chance)


@inlined
def _sum_parents(
    tables: Tables, pairs: Pairs, event: Event, extent: Extent, family: _Family, only: int
) -> None:
    """Fill `event.logs` from all parents, or from the one listed at `only` while noting each one's guess."""
    for label in range(tables.head[0]["classes"]):
        common, numbers = _given_class(tables, event, extent, label)
        top, total = -np.inf, 0.0
        for listed in range(family.parents):
            parent = event.marks[_PARENT, listed]
            product, logs = _under_parent(tables, pairs, event, extent, family, parent, label, numbers)
            if only >= 0:
                own = common + 0.5 * (logs + np.log(product))
                if label == 0 or own > event.work[_BEST, listed]:
                    event.work[_BEST, listed], event.marks[_GUESS, listed] = own, label
                if listed != only:
                    continue
            if logs > top:
                top, total = logs, total * np.exp(0.5 * (top - logs)) if total > 0 else 0.0
            total += np.sqrt(product) * (1.0 if logs == top else np.exp(0.5 * (logs - top)))
        event.logs[label] = common + 0.5 * top + np.log(total)


@inlined
def _best_parent(pairs: Pairs, event: Event, family: _Family) -> int:
    best, record = 0, -np.inf
    for listed in range(family.parents):
        own = pairs.roles[event.feature[event.marks[_PARENT, listed]]]["record"]
        if own > record:
            best, record = listed, own
    return best


@inlined
def _keep_records(pairs: Pairs, event: Event, family: _Family, label: int, naive: int, weight: float) -> None:
    for listed in range(family.parents):
        lead = int(event.marks[_GUESS, listed] == label) - int(naive == label)
        pairs.roles[event.feature[event.marks[_PARENT, listed]]]["record"] += weight * lead


@inlined
def _predict(tables: Tables, pairs: Pairs, event: Event, extent: Extent) -> tuple[_Family, int]:
    """Fill `event.logs`. Return the family and, if a parent is being chosen, naive Bayes's guess."""
    choosing, classes, naive = pairs.head[0]["choosing"] > 0, tables.head[0]["classes"], 0
    weigh_numbers(tables, event, extent)
    fit_gaussians(tables, event, extent, classes)
    family = _list_family(tables, pairs, event, extent)
    if choosing or family.parents == 0:
        naive_logs(tables, event, extent, classes)
        for label in range(classes):
            naive = label if event.logs[label] > event.logs[naive] else naive
    if family.parents > 0:
        _sum_parents(
            tables, pairs, event, extent, family, _best_parent(pairs, event, family) if choosing else -1
        )
    return family, naive


@kernel(allocates=False, pipeline_class=ShortLoops)
def run_pairs(
    tables: Tables, pairs: Pairs, cells: Cells, job: Job, event: Event, start: int, resumed: bool
) -> int:
    for step in range(start, len(job.row)):
        fresh = step > start or not resumed
        answering, learning = fresh and job.predict[step], job.label[step] >= 0
        extent = read_event(tables, cells, job.row[step], event)
        place_cells(pairs, event, extent)
        family, naive = _Family(0, 0, 0), 0
        if answering or (learning and pairs.head[0]["choosing"] > 0):
            family, naive = _predict(tables, pairs, event, extent)
        if answering:
            write_proba(tables, event.logs, job, job.row[step])
        if learning:
            label = job.classes[job.label[step]]
            if fresh and (lacks_room(tables, extent, label) or lacks_places(pairs, event, extent)):
                return step
            weight = count_event(tables, event, extent, label, job.weight[step])
            if pairs.head[0]["choosing"] > 0:
                _keep_records(pairs, event, family, label, naive, weight)
            count_pairs(pairs, event, extent, label, weight)
    return len(job.row)
