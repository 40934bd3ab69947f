"""The database's format."""

import sqlite3
from pathlib import Path

from edge.errors import Failure

FILE_NAME = "events.db"
CLIPS_FOLDER = "clips"
FORMAT_VERSION = 1

# Columns named steady_s are on the clock of edge.store.clock.
TABLES = f"""
BEGIN;
CREATE TABLE anchor (
    only INTEGER PRIMARY KEY CHECK (only = 1),
    unused_seq INTEGER NOT NULL,
    steady_s REAL NOT NULL,
    wall_s REAL NOT NULL,
    boot_id TEXT NOT NULL,
    boot_s REAL NOT NULL
);
CREATE TABLE events (
    number INTEGER PRIMARY KEY,  -- the seq of its first message
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    time TEXT NOT NULL,
    steady_s REAL NOT NULL,
    open INTEGER NOT NULL DEFAULT 1,
    duration_s REAL NOT NULL DEFAULT 0,
    reason TEXT NOT NULL,
    verdict TEXT,
    verdict_reason TEXT
);
CREATE INDEX open_events ON events (number) WHERE open;
CREATE TABLE places (
    event_id TEXT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (event_id, name)
) WITHOUT ROWID;
CREATE INDEX places_by_name ON places (name);
CREATE TABLE paths (event_id TEXT PRIMARY KEY, points BLOB NOT NULL);
CREATE TABLE messages (seq INTEGER PRIMARY KEY, event_id TEXT NOT NULL, body BLOB NOT NULL);
CREATE INDEX messages_by_event ON messages (event_id);
CREATE TABLE outbox (
    seq INTEGER PRIMARY KEY,
    steady_s REAL NOT NULL,
    expendable INTEGER NOT NULL,
    body BLOB NOT NULL
);
CREATE TABLE recordings (
    event_id TEXT NOT NULL UNIQUE,
    stem TEXT NOT NULL,  -- how the names of its files begin
    steady_s REAL NOT NULL,
    open INTEGER NOT NULL DEFAULT 1,
    bytes INTEGER NOT NULL DEFAULT 0,
    clip TEXT,
    snapshot TEXT,
    cutout TEXT,
    duration_s REAL,
    pre_roll_s REAL
);
CREATE TABLE refinements (event_id TEXT NOT NULL UNIQUE, attempts INTEGER NOT NULL DEFAULT 0);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def has_tables(connection: sqlite3.Connection, path: Path) -> bool:
    """False for a new file. Refuses one from a later release, which this one could damage."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise Failure(f"{path} was written by a newer Stillwatch; upgrade, or choose another state folder")
    return bool(version)
