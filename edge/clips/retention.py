"""Removes the oldest recordings and history. Only files that the database names are ever touched."""

import logging
import shutil

from edge.clips.files import ClipFiles
from edge.settings.device import Storage
from edge.store.database import Database
from edge.store.refinements import RefineQueue

log = logging.getLogger(__name__)

BYTES_PER_MB = 1e6
SECONDS_PER_DAY = 86400
BATCH = 200
"""Rows read at a time, so that memory does not depend on how many are stored."""


class Retention:
    def __init__(self, database: Database, refinements: RefineQueue, limits: Storage) -> None:
        self._database = database
        self._refinements = refinements
        self._limits = limits

    def enforce(self) -> None:
        self._database.flush()
        try:
            self._remove_recordings()
        except OSError as error:
            if not self._database.problem:
                log.warning("old clips cannot be removed (%s); check the disk", error.strerror)
        self._remove_history()

    def _remove_recordings(self) -> None:
        database, limits, folder = self._database, self._limits, self._database.history.clips
        totals = database.read(
            "SELECT total(bytes), (SELECT max(rowid) FROM recordings WHERE NOT open) FROM recordings"
        )
        used_bytes, newest = totals[0] if totals else (0, None)
        oldest_kept_s = database.clock.now_s() - limits.keep_days * SECONDS_PER_DAY
        sql = (
            "SELECT rowid, event_id, stem, steady_s, bytes FROM recordings "
            "WHERE NOT open AND rowid > ? ORDER BY rowid LIMIT ?"
        )
        row = 0
        while batch := database.read(sql, row, BATCH):
            for row, event_id, stem, steady_s, size in batch:
                crowded = (
                    used_bytes > limits.quota_mb * BYTES_PER_MB
                    or shutil.disk_usage(folder).free < limits.min_free_mb * BYTES_PER_MB
                )
                # The newest clip has only just been announced, so only age removes it.
                if steady_s >= oldest_kept_s and (not crowded or row == newest):
                    return
                self._refinements.finish(event_id, "unsure", "the clip was removed before it could be examined")
                ClipFiles(folder, stem).remove()
                used_bytes -= size
                database.write(("DELETE FROM recordings WHERE event_id = ?", [event_id]))
            database.flush()

    def _remove_history(self) -> None:
        database = self._database
        oldest_kept_s = database.clock.now_s() - self._limits.history_days * SECONDS_PER_DAY
        sql = (
            "SELECT id FROM (SELECT id, steady_s FROM events "
            "WHERE NOT open AND id NOT IN (SELECT event_id FROM recordings) ORDER BY number LIMIT ?) WHERE steady_s < ?"
        )
        while not database.problem and (batch := database.read(sql, BATCH, oldest_kept_s)):
            for event in batch:
                parts = [
                    (f"DELETE FROM {table} WHERE event_id = ?", event) for table in ("messages", "places", "paths")
                ]
                database.write(("DELETE FROM events WHERE id = ?", event), *parts)
            database.flush()
