"""Running a batch a page at a time, with the kernel's blending half on a second core."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from queue import Queue
from threading import Thread
from typing import Any

import numpy as np

from stream_nb.learners.adaptive.tables import BLENDING, COUNTING, Own, Page, aligned, page_layout
from stream_nb.learners.batch import Cells, Event, Job
from stream_nb.learners.counting import Tables

PAGE_BYTES = 2**20
PAGES_AHEAD = 8


class _Follower:
    """Makes calls in order on another thread. Unlike an executor, it works after the main thread ends."""

    def __init__(self) -> None:
        self._calls: Queue[Callable[[], object] | None] = Queue(PAGES_AHEAD)
        self._thread = Thread(target=self._follow)
        self._failures: list[Exception] = []
        self._thread.start()

    def put(self, call: Callable[[], object]) -> None:
        self._calls.put(call)

    def close(self) -> None:
        self._calls.put(None)

    def wait(self) -> None:
        self._thread.join()
        if self._failures:
            raise self._failures[0]

    def _follow(self) -> None:
        for call in iter(self._calls.get, None):
            try:
                call()
            except Exception as error:
                self._failures.append(error)


def _with_new_page(own: Own, steps: int) -> Own:
    most = max(PAGE_BYTES // (own.page.places.nbytes + own.page.opinions.nbytes), 1)
    layout = page_layout(len(own.counting.features), len(own.counting.priors), min(steps, most))
    marks, *notes = layout.values()
    arrays: list[Any] = [np.empty(shape, dtype) for dtype, shape in notes]
    return own._replace(page=Page(aligned(*marks), *arrays))


class Relay:
    """Lets the blending of one batch go on while the next is counted."""

    def __init__(self) -> None:
        self.wait: Callable[[], None] = lambda: None
        """Waits until all steps so far are blended. Each batch may replace it."""

    def run(
        self,
        kernel: Callable[..., int],
        tables: Tables,
        own: Own,
        cells: Cells,
        job: Job,
        event: Event,
        start: int,
        resumed: bool,
    ) -> int:
        """Run the steps from `start` as any kernel does. If it reaches the end, the blending may go on."""
        # A small array may share a cache line with one that the other core writes, which halves the speed.
        job = job._replace(classes=aligned(job.classes.dtype, job.classes.shape, job.classes))
        follower, end, unblended = None, len(job.row), None
        # One page is being written and one read, besides those that wait.
        pages = cycle(map(partial(_with_new_page, own), [end - start] * (PAGES_AHEAD + 2)))
        try:
            while start < end:
                paged = next(pages)
                marks = paged.page.marks[0]
                marks["half"], marks["steps"] = COUNTING, 0
                unblended = partial(kernel, tables, paged, cells, job, event, start, resumed)
                reached = unblended()
                if reached < start + marks["steps"] or (reached == end and not follower):
                    break
                marks["half"] = BLENDING
                if not follower:
                    follower = _Follower()
                    follower.put(self.wait)
                follower.put(unblended)
                start, resumed, unblended = reached, False, None
        finally:  # After Ctrl-C too, both halves have then learned the same events.
            if follower:
                follower.close()
                self.wait = follower.wait
            if start < end:
                self.wait()
            if unblended:
                marks["half"] = BLENDING
                unblended()
        return reached
