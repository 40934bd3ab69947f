"""Read-only queries. Any thread or process may make them, whether or not the daemon runs."""

import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from edge.errors import Failure
from edge.messages import rfc3339
from edge.store.schema import CLIPS_FOLDER, FILE_NAME, has_tables

Paths = dict[int, list[tuple[float, float, float]]]
"""For each object, where the middle of its box went: seconds since the start message, x and y."""


class StoredEvent(msgspec.Struct, frozen=True):
    number: int
    """Rises from event to event whatever the clock does; the cursor for paging."""
    id: str
    kind: Literal["motion", "tamper", "camera_lost"]
    time: str
    open: bool
    duration_s: float
    reason: str
    verdict: str | None
    verdict_reason: str | None
    clip: str | None
    """This, `snapshot` and `cutout` are file names in `History.clips`, or None if there is none or no longer one."""
    snapshot: str | None
    cutout: str | None
    clip_s: float | None
    pre_roll_s: float | None
    places: list[str]
    """The zones entered and lines crossed."""


SELECT_EVENTS = """
SELECT number, id, kind, time, events.open, events.duration_s, reason, verdict, verdict_reason,
    clip, snapshot, cutout, recordings.duration_s, pre_roll_s,
    (SELECT json_group_array(name) FROM places WHERE places.event_id = id)
FROM events LEFT JOIN recordings ON recordings.event_id = id
"""


class History:
    def __init__(self, folder: Path) -> None:
        self.clips = folder / CLIPS_FOLDER
        self._path = folder.absolute() / FILE_NAME

    def events(
        self,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        zone: str | None = None,
        verdict: str | None = None,
        before: int | None = None,
        limit: int = 50,
    ) -> list[StoredEvent]:
        """Newest first. `zone` names a zone or a line, and `before` is the last `number` of the previous page."""
        filters = {
            "time >= ?": since and rfc3339(since),
            "time <= ?": until and rfc3339(until),
            "EXISTS (SELECT 1 FROM places WHERE places.event_id = id AND name = ?)": zone,
            "verdict = ?": verdict,
            "number < ?": before,
        }
        given = {test: value for test, value in filters.items() if value is not None}
        return self._select(f"{' AND '.join(given) or 1} ORDER BY number DESC LIMIT ?", *given.values(), limit)

    def event(self, event_id: str) -> StoredEvent | None:
        return next(iter(self._select("id = ?", event_id)), None)

    def paths(self, event_id: str) -> Paths:
        rows = self.query("SELECT points FROM paths WHERE event_id = ?", event_id)
        return msgspec.json.decode(rows[0][0], type=Paths) if rows else {}

    def messages(self, event_id: str) -> list[bytes]:
        """An event's messages as JSON, in order, apart from its updates."""
        return [body for (body,) in self.query("SELECT body FROM messages WHERE event_id = ? ORDER BY seq", event_id)]

    def query(self, sql: str, *values: object) -> list[Any]:
        """No rows if there is no database yet."""
        try:
            if not self._path.exists():
                return []
            try:
                return self._query("mode=ro", sql, values)
            except sqlite3.OperationalError:  # a read-only or full disk has no room for the write-ahead log's index
                return self._query("immutable=1", sql, values)
        except (sqlite3.Error, OSError) as error:
            raise Failure(f"{self._path} cannot be read ({error}); check the disk and the permissions") from None

    def _query(self, how: str, sql: str, values: tuple[object, ...]) -> list[Any]:
        with closing(sqlite3.connect(f"{self._path.as_uri()}?{how}", uri=True)) as connection:
            return connection.execute(sql, values).fetchall() if has_tables(connection, self._path) else []

    def _select(self, condition: str, *values: object) -> list[StoredEvent]:
        rows = self.query(f"{SELECT_EVENTS} WHERE {condition}", *values)
        return msgspec.convert(
            [
                dict(zip(StoredEvent.__struct_fields__, (*row[:-1], msgspec.json.decode(row[-1])), strict=True))
                for row in rows
            ],
            list[StoredEvent],
            strict=False,
        )
