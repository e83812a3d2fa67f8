"""The default learner."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stream_nb.learners.adaptive.lanes import Singles
from stream_nb.learners.adaptive.upkeep import AdaptiveEngine
from stream_nb.learners.arguments import check_number
from stream_nb.learners.base import HEAVIEST, LIGHTEST, Learner
from stream_nb.learners.batch import Steps
from stream_nb.learners.engine import Engine
from stream_nb.learners.kinds import is_missing

_NAIVE_HALF_LIFE = 1e6


class AdaptiveAODE(Learner):
    """Blends, online, one-dependence estimators that forget at several speeds with other simple experts.

    It follows drift, gives calibrated probabilities and needs no tuning. Of the arguments of `Learner`,
    `alpha` and `var_smoothing` apply to its naive Bayes expert alone, and `half_life` shortens the memory
    of every count that would be kept longer.

    >>> model = AdaptiveAODE()
    >>> for a, b in [(0, 0), (0, 1), (1, 0), (1, 1), (1, 1), (0, 1), (0, 0)] * 20:
    ...     model.learn_one({"a": a, "b": b}, "same" if a == b else "different")
    >>> model.predict_one({"a": 1, "b": 0})
    'different'
    """

    def _new_engine(self) -> Engine:
        # The engine's counts of each value take at most as much again as the marginals.
        marginals = self._new_marginals(share=0.3)
        marginals.head["growth"] = 2 ** (1 / min(self.half_life or np.inf, _NAIVE_HALF_LIFE))
        return AdaptiveEngine(marginals, 0.4 * self.memory_mb * 2**20, self.half_life)

    def scores_one(self, x: Mapping[Any, Any]) -> Singles:
        """Return what each expert says of an event now. Keep it for `learn_late`."""
        steps = Steps(1, np.zeros(1, np.int64), np.ones(1, bool), np.full(1, -1, np.int32), ())
        return self._step(x, steps, scores=np.empty((0, 0), np.float32))

    def learn_late(self, x: Mapping[Any, Any], y: Hashable, scores: ArrayLike, w: float = 1.0) -> None:
        """Learn an event whose label came after other events were learned.

        `scores` is what `scores_one` gave when the event was predicted. `learn_one` would judge the experts
        with hindsight, and come to trust those that only know the latest labels.
        """
        check_number("w", float(w), 0, HEAVIEST)
        kept, engine = np.asarray(scores, np.float32), self._engine
        widths = map(engine.score_width, range(len(engine.marginals.classes) + 1))
        if kept.ndim != 1 or len(kept) not in widths or not np.all(np.abs(kept) < 100):
            raise ValueError("scores must be what this model's scores_one returned for the event")
        if w >= LIGHTEST and not is_missing(y):
            steps = Steps(1, np.zeros(1, np.int64), np.zeros(1, bool), np.zeros(1, np.int32), [y])
            self._step(x, steps, scores=kept[None], weights=np.full(1, w, float))

    def _step(self, x: Mapping[Any, Any], steps: Steps, **options: Any) -> Singles:
        with self._lock:
            encoded, tables = (
                (self._rows or self._new_rows()).read(x).encoded(),
                self._engine.marginals.tables,
            )
            scores: Singles = self._engine.run(encoded, steps, **options)[1][0]
            if self._engine.marginals.tables is not tables:
                self._rows = None
            return scores
