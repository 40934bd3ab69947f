"""The one thread that writes SQLite. Nobody waits for it, and a failing disk only postpones its writes."""

import logging
import os
import queue
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from edge.errors import Failure
from edge.store.clock import Reading, SteadyClock
from edge.store.history import History
from edge.store.schema import FILE_NAME, TABLES, has_tables

log = logging.getLogger(__name__)

Statement = tuple[str, Sequence[object]]

MAX_UNSAVED = 5000
"""Changes held in memory while the disk fails or hangs. Beyond this the oldest are forgotten."""
RETRY_S = 10.0
FLUSH_S = 10.0
RESERVED_SEQS = 10_000
"""Numbers set aside at each write, for messages that go out without reaching the disk."""
CACHE_KIB = 256
CHECKPOINT_PAGES = 256
DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Database:
    def __init__(self, folder: Path) -> None:
        self.history = History(folder)
        self.problem: str | None = None
        self._path = folder / FILE_NAME
        self._connection: sqlite3.Connection | None = None
        self._changes: deque[Sequence[Statement]] = deque(maxlen=MAX_UNSAVED)
        self._unsaved: deque[Sequence[Statement]] = deque(maxlen=MAX_UNSAVED)
        self._requests: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._attempt(self._connect)
        unused_seq, *reading = next(iter(self.read("SELECT * FROM anchor")), (1, 1))[1:]
        self.clock = SteadyClock(Reading(*reading) if reading else None)
        # The date keeps numbers rising when the database was lost, or could not be written in the last run.
        self.last_seq: int = max(unused_seq, round(time.time() * 1000))
        self._attempt(self._commit)
        self.thread = threading.Thread(target=self._serve, name="database", daemon=True)
        self.thread.start()

    def write(self, *statements: Statement, then: Callable[[], None] = lambda: None) -> None:
        """Apply the statements together. `then` runs on the writing thread once that is done, or has failed."""
        self._changes.append(statements)
        self._requests.put(then)

    def read(self, sql: str, *values: object) -> list[Any]:
        """The rows saved so far; none if the disk fails."""
        try:
            return self.history.query(sql, *values)
        except Failure as failure:
            if not self.problem:
                log.warning("%s", failure)
            return []

    def flush(self) -> None:
        """Wait until earlier writes are done or have failed."""
        done = threading.Event()
        self._requests.put(done.set)
        done.wait(FLUSH_S)

    def close(self) -> None:
        self._requests.put(None)
        self.thread.join(FLUSH_S)

    def _serve(self) -> None:
        while True:
            requests = []
            with suppress(queue.Empty):
                requests.append(self._requests.get(timeout=RETRY_S))
                while True:
                    requests.append(self._requests.get_nowait())
            while self._changes:
                self._unsaved.append(self._changes.popleft())
            if self._unsaved or self.clock.date_stepped():
                self._attempt(self._commit)
            for then in filter(None, requests):
                then()
            if None in requests:
                self._disconnect()
                return

    def _attempt(self, step: Callable[[], object]) -> None:
        try:
            try:
                step()
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF not in DAMAGED:
                    raise
                self._set_aside()
                step()
        except (sqlite3.Error, OSError) as error:
            self._disconnect()
            if not self.problem:
                log.warning("%s cannot be written (%s); alerts go on from memory; check the disk", self._path, error)
            self.problem = f"the database cannot be written ({error})"

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if not self._path.exists():  # closing any descriptor of an open database would drop SQLite's locks
                os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
            connection = self._connection = sqlite3.connect(self._path, check_same_thread=False)
            exists = has_tables(connection, self._path)
            connection.executescript(
                f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -{CACHE_KIB};"
                f"PRAGMA wal_autocheckpoint = {CHECKPOINT_PAGES}; PRAGMA temp_store = MEMORY;"
            )
            if not exists:
                connection.executescript(TABLES)
        return self._connection

    def _commit(self) -> None:
        anchor = (self.last_seq + RESERVED_SEQS, *self.clock.reading())
        with self._connect() as connection:
            connection.execute("REPLACE INTO anchor VALUES (1, ?, ?, ?, ?, ?)", anchor)
            for statement in chain.from_iterable(self._unsaved):
                connection.execute(*statement)
        self._unsaved.clear()
        if self.problem:
            log.info("the database can be written again")
        self.problem = None

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None

    def _set_aside(self) -> None:
        self._disconnect()
        kept = self._path.with_name(f"damaged-{int(time.time())}-{FILE_NAME}")
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{self._path}{suffix}").rename(f"{kept}{suffix}")
        log.error("the database is damaged and was moved to %s; its clips stay until you delete them", kept)
