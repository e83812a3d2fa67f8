"""Finds the state that a shared worker begins from, and founds the app if there is none."""

import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict

from stream_nb.archive import State
from stream_nb.contracts import Positions
from stream_nb.decoding.decoder import Decoder
from stream_nb.errors import StreamNbError
from stream_nb.pipeline.start_check import StartCheck
from stream_nb.settings import Settings
from stream_nb.sharing.follower import Cursor
from stream_nb.sharing.ports import Log
from stream_nb.sharing.replica import Replica
from stream_nb.sharing.snapshots import find_snapshot, write_snapshot
from stream_nb.wiring.kafka import Connections
from stream_nb.wiring.resuming import difference, resume, setup_of
from stream_nb.wiring.stages import DECISION_ARGUMENTS, new_engine, roles_of
from stream_nb_connectors.kafka.address import Address
from stream_nb_connectors.kafka.cluster import Cluster
from stream_nb_connectors.kafka.learn_log import log_topic
from stream_nb_connectors.kafka.source import KafkaSource


def shared_setup(settings: Settings) -> State:
    """Return a checkpoint's settings, and under `shared_settings` all that workers must agree on."""
    setup = setup_of(settings)
    ends = {"SOURCE": settings.sources[0], "--labels": settings.labels, "--output": settings.output}
    options = "time_format", "max_waiting", "label_timeout", "expired_label"
    agreed = {
        **setup["model_settings"],
        **setup["field_settings"],
        **{option: url and Address.parse(url).topic for option, url in ends.items()},
        **{f"--{name.replace('_', '-')}": getattr(settings, name) for name in options},
        **{f"--set {name}": settings.set.get(name) for name in DECISION_ARGUMENTS},
    }
    return setup | {"shared": True, "shared_settings": json.loads(json.dumps(agreed))}


def start_checks(settings: Settings) -> dict[str, StartCheck]:
    return {role: StartCheck(roles_of(settings), role) for role in settings.inputs if settings.start_check}


class Joining:
    """Made before the log's topic is, so that a worker that may not found the app leaves nothing behind."""

    def __init__(self, app: Connections, cluster: Cluster, saved: State | None) -> None:
        self._app, self._settings, self._cluster = app, app.settings, cluster
        self._saved = saved if saved and saved["turn"] else None
        # Read before the log is, since another worker may found the app and commit in between.
        self._offsets = {partition: mark[0] for partition, mark in cluster.group_offsets(app.app_id).items()}
        self._first = None if cluster.find(log_topic(app.app_id)) else self._first_state()

    def state(self, log: Log, waiting: Callable[[], None]) -> State:
        """Return the checkpoint if the log follows on from it, or else a snapshot."""
        saved = self._saved
        is_cache = saved and saved.get("cursor", {}).get("log") == log.id
        state = saved if saved and is_cache and saved["cursor"]["needs"] >= log.start() else None
        state = state or self._snapshot(log, waiting)
        if changed := difference(state["shared_settings"], shared_setup(self._settings)["shared_settings"]):
            raise StreamNbError(
                f"the workers of app {self._app.app_id!r} run with {changed}: give this one the same "
                "settings, or another --app-id"
            )
        if saved and not is_cache and saved["positions"] != state["positions"]:
            raise StreamNbError(
                f"{self._settings.state_folder} holds another app's model: give this worker a new --state"
            )
        return state

    def _snapshot(self, log: Log, waiting: Callable[[], None]) -> State:
        """Workers that start together may each write a first snapshot. All take the earliest."""
        while not (state := find_snapshot(log, waiting)):
            if log.start():
                raise StreamNbError(f"topic {log.name!r} has lost its snapshots: choose another --app-id")
            first = self._first or self._first_state()
            write_snapshot(log, first | {"cursor": asdict(Cursor(log.id))}, needs=0)
        return state

    def _first_state(self) -> State:
        """Return the state that a new app begins with: a lone worker's checkpoint, or an empty one."""
        settings, saved = self._settings, self._saved
        if saved and "shared" not in saved and saved["inputs"] == setup_of(settings)["inputs"]:
            engine, start = resume(settings, saved)
        else:
            engine, start = new_engine(settings), {"positions": self._openings()}
        positions = start["positions"].values()
        reached = {
            (at["topic"], number): offset for at in positions for number, offset in enumerate(at["next"])
        }
        if self._offsets and self._offsets != reached:
            raise StreamNbError(
                f"app {self._app.app_id!r} has run before and has no learn log: stop its lone worker cleanly "
                "and start the first shared one with the same --state, or choose another --app-id"
            )
        return shared_setup(settings) | Replica(engine, roles_of(settings), start).state()

    def _openings(self) -> Positions:
        """Look at the first records before the settings are fixed, so that a mistyped field can be mended."""
        decoder, checks, positions = Decoder(roles_of(self._settings)), start_checks(self._settings), {}
        for role, address in self._app.inputs.items():
            with closing(KafkaSource(self._cluster, address.topic, None, until_end=True)) as source:
                positions[role] = source.position
                first = next((batch for batch in iter(source.read, None) if len(batch.ids)), None)
                if first and checks:
                    checks[role].inspect(decoder.events(first) if role == "events" else decoder.labels(first))
        return positions
