"""One dict at a time as cells, through buffers that are kept for each layout of names and types."""

from collections.abc import Callable, Hashable, Mapping
from operator import call
from typing import Any

import numpy as np

from stream_nb.learners.batch import Cells, Event, Job
from stream_nb.learners.counting import TOKENS
from stream_nb.learners.engine import Engine
from stream_nb.learners.frames import Encoded, append_run
from stream_nb.learners.kinds import Kinds
from stream_nb.learners.marginals import Marginals
from stream_nb.learners.scanning import plan_for, scanner

_KEPT_CELLS = 1 << 15


class Layout:
    """How to read dicts that have the same names, with values of the same types, in the same order."""

    predict: Callable[[], int]
    learn: Callable[[], int]
    """Returns 0, having changed nothing, if the tables need attention first."""

    def __init__(self, x: Mapping[Hashable, Any], kinds: Kinds, marginals: Marginals) -> None:
        readings = [kinds.reading(name, type(value)) for name, value in x.items()]
        self._features = [(name, kind) for name, (kind, _) in zip(x, readings, strict=True)]
        self._converters = [convert for _, convert in readings]
        self._runs = [at for at, (kind, _) in enumerate(readings) if kind == TOKENS]
        self.plan = plan_for(x, [kind for kind, _ in readings])
        self.values = np.empty((len(x), 1))
        self._column = self.values[:, 0]
        self.cells = Cells(self.values, np.empty(0), marginals.columns(self._features))

    def fill(self, x: Mapping[Hashable, Any]) -> bool:
        """Return whether the cells had to be replaced by larger ones."""
        values = list(map(call, self._converters, x.values(), strict=True))
        tokens: list[float] = []
        for at in self._runs:
            values[at] = append_run(tokens, values[at])
        self._column[:] = values
        outgrown = len(tokens) > len(self.cells.tokens)
        if outgrown:
            self.cells = self.cells._replace(tokens=np.empty(2 * len(tokens)))
        if tokens:
            self.cells.tokens[: len(tokens)] = tokens
        return outgrown

    def encoded(self) -> Encoded:
        return Encoded(self._features, self.values, self.cells.tokens)


class Rows:
    """All that the calls for one event reuse. It holds until the engine's tables are replaced."""

    def __init__(self, kinds: Kinds, engine: Engine) -> None:
        self._kinds, self._engine, self._scan = kinds, engine, scanner()
        self._layouts: dict[tuple[Any, ...], Layout] = {}
        self._last: Layout | None = None
        self._kept = 0
        self.classes, self.labels = engine.marginals.classes, tuple(engine.marginals.classes)
        self._event = Event.with_room(0, 0, len(self.classes))
        self._predicting, self._learning = self._job(predict=True), self._job(predict=False)
        # A memoryview reads and writes single items in half the time of an array.
        self.proba = self._predicting.proba[0].data
        self.label, self.weight = self._learning.label.data, self._learning.weight.data

    def read(self, x: Mapping[Hashable, Any]) -> Layout:
        """Return the layout of `x`, filled with its values."""
        layout = self._last
        if layout is not None and type(x) is dict and self._scan(id(x), layout.plan, layout.values):  # type: ignore[arg-type]
            return layout
        signature = (*x, *map(type, x.values()))
        known = self._layouts.get(signature)
        layout = known or Layout(x, self._kinds, self._engine.marginals)
        if layout.fill(x) or not known:
            self._keep(signature, layout)
        self._last = None if layout.plan is None else layout
        return layout

    def _keep(self, signature: tuple[Any, ...], layout: Layout) -> None:
        size = len(layout.values) + len(layout.cells.tokens)
        self._kept += size + 32
        if size > len(self._event.value):
            numbers = min(2 * size, len(self._engine.marginals.features))
            self._event = Event.with_room(2 * size, numbers, len(self.classes))
        if self._kept > _KEPT_CELLS:
            self._layouts, self._kept = {}, 0
        layout.predict = self._engine.bound(layout.cells, self._predicting, self._event)
        layout.learn = self._engine.bound(layout.cells, self._learning, self._event)
        self._layouts[signature] = layout

    def _job(self, *, predict: bool) -> Job:
        classes = len(self.classes)
        step = np.zeros(1, np.int64), np.full(1, predict), np.full(1, -1, np.int32), np.ones(1)
        return Job(*step, np.arange(classes), np.empty((1, classes)), np.empty((1, 0), np.float32), False)
