"""Numbers each message, and files it in the history and the outbox in one transaction."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from core.results import Event
from edge import messages
from edge.messages import Composer, Message
from edge.store.database import Database, Statement
from edge.store.outbox import Outbox


class Journal:
    """Any thread may call it, and none waits for the disk or the broker."""

    def __init__(
        self, database: Database, outbox: Outbox | None, camera: str, on_saved: Callable[[Message], None]
    ) -> None:
        self.database = database
        self.composer = Composer(camera, first_seq=database.last_seq + 1, from_file=False)
        self._outbox = outbox
        self._on_saved = on_saved
        self._lock = threading.Lock()

    def detected(self, event: Event, also: Callable[[str], Sequence[Statement]] = lambda _: ()) -> Message:
        """`also` gives, for the event's id, what to write in the same transaction."""
        with self._lock:
            message = self.composer.from_event(event)
            self._file(message, also(message.id), 0.0)
        return message

    def announce(self, kind: type[Message], event_id: str, *also: Statement, age_s: float = 0.0, **fields: Any) -> None:
        with self._lock:
            self._file(self.composer.compose(kind, event_id, age_s=age_s, **fields), also, age_s)

    def close_interrupted(self) -> str | None:
        """End what a crash left open. Returns the id of a camera outage that is still open."""
        outage = None
        for event_id, kind, steady_s, duration_s in self.database.read(
            "SELECT id, kind, steady_s, duration_s FROM events WHERE open ORDER BY number"
        ):
            if kind == "motion":
                age_s = max(0.0, self.database.clock.now_s() - steady_s - duration_s)
                reason = "interrupted by a crash or a power cut"
                self.announce(messages.End, event_id, age_s=age_s, duration_s=duration_s, reason=reason)
            elif kind == "tamper":
                self.announce(
                    messages.Tamper, event_id, state="clear", reason="restarted; this view is taken as normal"
                )
            else:
                outage = event_id
        return outage

    def _file(self, message: Message, also: Sequence[Statement], age_s: float) -> None:
        def saved() -> None:
            if self._outbox is not None:
                self._outbox.saved(message.seq)
            self._on_saved(message)

        body = messages.encode(message)
        self.database.last_seq = message.seq
        statements = [*_history(message, self.database.clock.now_s()), *also]
        if not isinstance(message, messages.Update):
            statements.append(("REPLACE INTO messages VALUES (?, ?, ?)", (message.seq, message.id, body)))
        if self._outbox is not None:
            statements += self._outbox.add(message, body, age_s)
        self.database.write(*statements, then=saved)


def _history(message: Message, now_s: float) -> list[Statement]:
    """How a message changes its event's entry."""

    def opening(kind: str, reason: str) -> list[Statement]:
        sql = "INSERT OR IGNORE INTO events (number, id, kind, time, steady_s, reason) VALUES (?, ?, ?, ?, ?, ?)"
        return [(sql, (message.seq, message.id, kind, message.time, now_s, reason))]

    def setting(columns: str, *values: object) -> list[Statement]:
        return [(f"UPDATE events SET {columns} WHERE id = ?", (*values, message.id))]

    match message:
        case messages.Start(reason=reason):
            return opening("motion", reason)
        case messages.Update():
            return setting("duration_s = round(? - steady_s, 3)", now_s)
        case messages.End(duration_s=duration_s):
            return setting("open = 0, duration_s = ?", duration_s)
        case messages.Tamper(state="clear") | messages.CameraBack():
            return setting("open = 0, duration_s = round(? - steady_s, 3)", now_s)
        case messages.Tamper(state=state, reason=reason):
            return opening("tamper", reason or state)
        case messages.CameraLost(reason=reason):
            return opening("camera_lost", reason)
        case messages.ZoneEnter(zone=name) | messages.LineCross(line=name):
            return [("INSERT OR IGNORE INTO places VALUES (?, ?)", (message.id, name))]
        case messages.Verdict(verdict=verdict, reason=reason):
            return setting("verdict = ?, verdict_reason = ?", verdict, reason)
    return []
