"""Clips that wait for a second opinion: held in memory, and mirrored in the database for the next start."""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from edge.clips.files import ClipFiles, write_durably
from edge.messages import RefinedBox, Verdict
from edge.store.database import Statement
from edge.store.journal import Journal

log = logging.getLogger(__name__)


class Job(Struct):
    event_id: str
    files: ClipFiles
    """`files.clip` is the MP4. Retention may have removed it."""
    duration_s: float
    pre_roll_s: float | None
    """Time into the clip of the first sighting; None after a crash."""
    attempts: int = 0


class RefineQueue:
    """Any thread may call it. A job stays queued, across restarts too, until `finish`."""

    def __init__(self, journal: Journal) -> None:
        self.on_added: Callable[[], None] = lambda: None
        self._journal = journal
        self._database = journal.database
        self._lock = threading.Lock()
        rows = self._database.read(
            "SELECT event_id, stem, duration_s, pre_roll_s, attempts FROM refinements JOIN recordings USING (event_id) "
            "ORDER BY refinements.rowid"
        )
        clips = self._database.history.clips
        self._jobs = {event_id: Job(event_id, ClipFiles(clips, stem), *rest) for event_id, stem, *rest in rows}

    def __len__(self) -> int:
        return len(self._jobs)

    def waiting(self) -> list[Job]:
        """Newest first."""
        with self._lock:
            return list(reversed(self._jobs.values()))

    def add(self, job: Job, announce: Callable[[Statement], None]) -> None:
        """`announce` publishes the clip, and writes the statement in the same transaction."""
        announce(("INSERT OR IGNORE INTO refinements (event_id) VALUES (?)", [job.event_id]))
        with self._lock:
            self._jobs[job.event_id] = job
        self.on_added()

    def count_attempt(self, job: Job, change: int = 1) -> None:
        """Waits for the disk, so that a clip that brings the device down is not retried for ever."""
        job.attempts += change
        self._database.write(("UPDATE refinements SET attempts = ? WHERE event_id = ?", (job.attempts, job.event_id)))
        self._database.flush()

    def finish(
        self,
        event_id: str,
        verdict: Literal["confirmed", "rejected", "unsure"],
        reason: str,
        boxes: Sequence[RefinedBox] = (),
        cutout_png: bytes | None = None,
    ) -> None:
        """Publish and store the verdict. Does nothing if the job already has one."""
        with self._lock:
            job = self._jobs.get(event_id)
            if job is None:
                return
            statements: list[Statement] = [("DELETE FROM refinements WHERE event_id = ?", [event_id])]
            cutout = None
            try:
                if cutout_png and job.files.clip.exists():
                    write_durably(job.files.cutout, cutout_png)
                    cutout = str(job.files.cutout)
                    sql = "UPDATE recordings SET cutout = ?, bytes = ? WHERE event_id = ?"
                    statements.append((sql, (job.files.cutout.name, job.files.size(), event_id)))
            except OSError as error:
                log.warning("a cut-out could not be saved (%s); check the disk", error.strerror)
            self._journal.announce(
                Verdict, event_id, *statements, verdict=verdict, reason=reason, boxes=tuple(boxes), cutout=cutout
            )
            del self._jobs[event_id]
