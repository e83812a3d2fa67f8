"""Naive Bayes, and its forms for one kind of feature."""

from typing import Any, Self

import numpy as np

from stream_nb.compiling import inlined, kernel
from stream_nb.learners.base import Learner
from stream_nb.learners.batch import Cells, Event, Job
from stream_nb.learners.columnwise import BLOCK, learn_columns, predict_columns
from stream_nb.learners.counting import (
    CATEGORY,
    NUMBER,
    Extent,
    Tables,
    count_event,
    lacks_room,
    read_event,
    write_proba,
)
from stream_nb.learners.engine import Engine, Runner
from stream_nb.learners.likelihood import fit_gaussians, naive_logs, weigh_numbers
from stream_nb.learners.merging import add_marginals
from stream_nb.lowering import ShortLoops


@inlined
def _weighed_as_before(event: Event, extent: Extent) -> bool:
    """Whether the row predicted last had the same numeric features, so that its Gaussians may serve again."""
    same = True
    for cell in range(extent.numbers):
        same &= (event.marks[0, cell] == event.feature[cell]) & (event.work[0, cell] == event.spread[cell])
        event.marks[0, cell], event.work[0, cell] = event.feature[cell], event.spread[cell]
    return same


@kernel(allocates=False, pipeline_class=ShortLoops)
def _run(tables: Tables, own: Any, cells: Cells, job: Job, event: Event, start: int, resumed: bool) -> int:
    fitted, classes = -1, tables.head[0]["classes"]
    for step in range(start, len(job.row)):
        fresh = step > start or not resumed
        if not job.predict[step] and job.label[step] < 0:
            continue
        extent = read_event(tables, cells, job.row[step], event)
        if fresh and job.predict[step]:
            weigh_numbers(tables, event, extent)
            if not _weighed_as_before(event, extent) or fitted != extent.numbers:
                fit_gaussians(tables, event, extent, classes)
                fitted = extent.numbers
            naive_logs(tables, event, extent, classes)
            write_proba(tables, event.logs, job, job.row[step])
        if job.label[step] >= 0:
            label = job.classes[job.label[step]]
            if fresh and lacks_room(tables, extent, label):
                return step
            count_event(tables, event, extent, label, job.weight[step])
            fitted = -1
    return len(job.row)


def _in_order(job: Job) -> bool:
    return np.array_equal(job.row, np.arange(len(job.proba)))


class _NaiveEngine(Engine):
    kernel = _run

    def runner(self, cells: Cells, job: Job, event: Event) -> Runner:
        numbers = len(job.row) >= BLOCK and (cells.columns[:, 2] == NUMBER).all()
        if numbers and not job.predict.any() and _in_order(job):
            weights = np.empty(len(job.row))
            return lambda cells, start, resumed: learn_columns(
                self.marginals.tables, cells, job, weights, start, resumed
            )
        if numbers and job.predict.all() and job.label.max() < 0 and _in_order(job):
            job = job._replace(predict=job.predict.copy())
            predict_columns(self.marginals.tables, cells, job, event, np.empty((1 + len(event.logs), BLOCK)))
            if not job.predict.any():
                return lambda *_: len(job.row)
        return super().runner(cells, job, event)

    def merge(self, other: Self) -> None:
        add_marginals(self.marginals, other.marginals)


class NaiveBayes(Learner):
    """Takes the features as independent within a class: a Gaussian for a number, counts for the rest.

    The arguments are those of `Learner`.

    >>> model = NaiveBayes()
    >>> model.learn_one({"amount": 12.5, "country": "PT"}, "good")
    >>> model.learn_one({"amount": 950.0, "country": "AQ"}, "fraud")
    >>> model.predict_one({"amount": 800.0})
    'fraud'
    """

    def _new_engine(self) -> Engine:
        return _NaiveEngine(self._new_marginals(share=1))


class GaussianNB(NaiveBayes):
    """`NaiveBayes` for numbers: a boolean is 0 or 1, and an undeclared string is refused.

    With `var_smoothing=0` it is the maximum-likelihood fit, whose class prior is not smoothed either.

    >>> model = GaussianNB()
    >>> model.learn_one({"length": 1.4}, "setosa")
    >>> model.learn_one({"length": 5.1}, "virginica")
    >>> model.predict_one({"length": 1.9})
    'setosa'
    """

    _default_kind = NUMBER

    def _new_engine(self) -> Engine:
        engine = super()._new_engine()
        if self.var_smoothing == 0:
            engine.marginals.head["prior_alpha"] = 0
        return engine


class CategoricalNB(NaiveBayes):
    """`NaiveBayes` for categories: an undeclared number is a category too.

    >>> model = CategoricalNB()
    >>> model.learn_one({"port": 22}, "ssh")
    >>> model.learn_one({"port": 443}, "web")
    >>> model.predict_one({"port": 443})
    'web'
    """

    _default_kind = CATEGORY
