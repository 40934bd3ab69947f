"""Messages that wait for the broker: held in memory, and mirrored in the database for the next start."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from edge.messages import Message, Update, decode, encode
from edge.store.database import Database, Statement

log = logging.getLogger(__name__)

DISK_PATIENCE_S = 1.0
"""A message is saved before it is sent, unless the disk takes longer than this."""
RECEIPTS_PER_WRITE = 100


class Entry(NamedTuple):
    seq: int
    steady_s: float
    expendable: bool
    body: bytes


class Outbox:
    def __init__(self, database: Database, max_bytes: float) -> None:
        self.on_ready: Callable[[], None] = lambda: None
        self.shed = 0
        """Messages dropped because the outbox was full."""
        self._database = database
        self._max_bytes = max_bytes
        self._lock = threading.Lock()
        entries = [Entry(*row) for row in database.read("SELECT * FROM outbox ORDER BY seq")]
        self._updates = deque(entry for entry in entries if entry.expendable)
        self._others = deque(entry for entry in entries if not entry.expendable)
        self._bytes = sum(len(entry.body) for entry in entries)
        self._saved_seq = entries[-1].seq if entries else 0
        self._first_seq = entries[0].seq if entries else database.last_seq  # spares rows that could not be read
        self._receipts = 0

    def __len__(self) -> int:
        return len(self._updates) + len(self._others)

    def add(self, message: Message, body: bytes, age_s: float) -> list[Statement]:
        """Returns what to write along with the message. Call `saved` afterwards."""
        entry = Entry(message.seq, self._database.clock.now_s() - age_s, isinstance(message, Update), body)
        statements: list[Statement] = [("REPLACE INTO outbox VALUES (?, ?, ?, ?)", entry)]
        with self._lock:
            (self._updates if entry.expendable else self._others).append(entry)
            self._bytes += len(body)
            while self._bytes > self._max_bytes and len(self) > 1:
                dropped = (self._updates or self._others).popleft()
                self._bytes -= len(dropped.body)
                self.shed += 1
                statements.append(("DELETE FROM outbox WHERE seq = ?", [dropped.seq]))
        if len(statements) > 1:
            log.warning("the outbox is full: dropping updates first, then the oldest messages; check the broker")
        self.on_ready()
        return statements

    def saved(self, seq: int) -> None:
        self._saved_seq = seq
        self.on_ready()

    def next(self) -> tuple[int, bytes] | None:
        """The oldest message's number and payload, if it may be sent now."""
        with self._lock:
            entry = min((queue[0] for queue in (self._updates, self._others) if queue), default=None)
        if entry is None:
            return None
        delay_s = max(0.0, self._database.clock.now_s() - entry.steady_s)
        if entry.seq > self._saved_seq and delay_s < DISK_PATIENCE_S:
            return None
        return entry.seq, encode(replace(decode(entry.body), delay_s=round(delay_s, 3)))

    def delivered(self, seq: int) -> None:
        with self._lock:
            for queue in (self._updates, self._others):
                if queue and queue[0].seq == seq:
                    self._bytes -= len(queue.popleft().body)
        self._receipts += 1
        if not self or self._receipts % RECEIPTS_PER_WRITE == 0:
            self._database.write(("DELETE FROM outbox WHERE seq BETWEEN ? AND ?", [self._first_seq, seq]))
