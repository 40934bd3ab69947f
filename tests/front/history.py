"""A history filled without a daemon."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

from edge.messages import rfc3339
from edge.store.schema import FILE_NAME, TABLES

FIRST_EVENT = datetime(2027, 1, 1, tzinfo=UTC)


def fill_history(folder, count):
    """One event a minute. Every third is confirmed, and every tenth entered the zone `porch`."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = range(1, count + 1)
    with closing(sqlite3.connect(folder / FILE_NAME)) as database, database:
        database.executescript(TABLES)
        database.executemany(
            "INSERT INTO events (number, id, kind, time, steady_s, open, duration_s, reason, verdict)"
            " VALUES (?, ?, 'motion', ?, 0, 0, 4.5, 'moved', ?)",
            (
                (n, f"event{n}", rfc3339(FIRST_EVENT + timedelta(minutes=n)), "rejected" if n % 3 else "confirmed")
                for n in numbers
            ),
        )
        database.executemany("INSERT INTO places VALUES (?, 'porch')", ([f"event{n}"] for n in numbers[9::10]))
