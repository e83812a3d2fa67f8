"""The turns since the checkpoint before last, so that a restart reads them in the same order."""

import json
from contextlib import suppress
from pathlib import Path

from stream_nb.contracts import Ledger
from stream_nb.pipeline.feed import Route


class Journal:
    """A line for each turn, written just before its commit, and after it an empty one for the next turn.

    It is not synced: a power cut can cost the order of the last turns, but no event.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._routes: dict[int, Route | None] = {}
        with (
            suppress(FileNotFoundError, ValueError),
            path.open("rb") as file,
        ):  # A kill can tear the last line.
            self._routes.update(map(json.loads, file))

    def append(self, turn: int, route: Route | None) -> None:
        self._routes[turn] = route
        with self._path.open("a", encoding="ascii") as file:
            file.write(json.dumps([turn, route]) + "\n")

    def confirm(self, turn: int) -> None:
        """Note that a turn was committed: Kafka forgets that once a group has been away for a week."""
        self.append(turn + 1, None)

    def published_after(self, turn: int, ledger: Ledger) -> list[Route]:
        """Return the routes after `turn` whose output was published, and forget the later ones."""
        routes: list[Route] = []
        while route := self._routes.get(turn + len(routes) + 1):
            routes.append(route)
        # Only the last can be unpublished, since each is written after the commit of the one before.
        is_confirmed = turn + len(routes) + 1 in self._routes
        if routes and not is_confirmed and not ledger.has_committed(routes[-1]["positions"]):
            routes.pop()
        self.keep(range(turn + len(routes) + 1))
        self.confirm(turn + len(routes))
        return routes

    def keep(self, turns: range) -> None:
        self._routes = {turn: route for turn, route in self._routes.items() if turn in turns}
        draft = self._path.with_suffix(".draft")
        draft.write_text(
            "".join(json.dumps(entry) + "\n" for entry in self._routes.items()), encoding="ascii"
        )
        draft.replace(self._path)
