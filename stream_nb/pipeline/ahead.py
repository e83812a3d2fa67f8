"""Reading on a second thread while the learner works."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait

ITEMS_AHEAD = 2
PATIENCE_SECONDS = 0.2


def read_ahead[Item](items: Iterator[Item]) -> Generator[Item | None]:
    """Yield the items, and None whenever the next is slow to come. Close this before what it reads."""
    reader = ThreadPoolExecutor(1)
    try:
        coming = [reader.submit(next, items, None) for _ in range(ITEMS_AHEAD)]
        while True:
            while not wait(coming[:1], PATIENCE_SECONDS).done:
                yield None
            if (item := coming.pop(0).result()) is None:
                return
            coming.append(reader.submit(next, items, None))
            yield item
    finally:
        reader.shutdown(cancel_futures=True)
