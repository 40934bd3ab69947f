"""Puts each event's clip and snapshot on disk, and announces them. Runs on the recorder's thread."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import av

from edge.clips.files import ClipFiles, write_durably
from edge.clips.retention import Retention
from edge.clips.writer import ClipWriter, playable_s, salvage
from edge.messages import Clip
from edge.settings.device import Storage
from edge.sources.jpeg import Snapshot
from edge.sources.media import cause
from edge.sources.packets import Packet
from edge.store.database import Statement
from edge.store.journal import Journal
from edge.store.refinements import Job, RefineQueue

log = logging.getLogger(__name__)


class Archive:
    def __init__(self, journal: Journal, refinements: RefineQueue, limits: Storage, *, refine: bool) -> None:
        self.problem: str | None = None
        self.retention = Retention(journal.database, refinements, limits)
        self._journal = journal
        self._database = journal.database
        self._folder = journal.database.history.clips
        self._refinements = refinements if refine else None
        self._interrupted = self._database.read("SELECT event_id, stem, steady_s FROM recordings WHERE open")
        self._writer: ClipWriter | None = None
        self._failed = False
        self._stems: dict[str, str] = {}

    def claim(self, event_id: str) -> list[Statement]:
        """Name an event's files, from any thread. Written first, the statement marks them as ours to remove."""
        stem = self._stems[event_id] = f"{time.strftime('%Y%m%d-%H%M%S')}-{event_id}"
        sql = "INSERT OR IGNORE INTO recordings (event_id, stem, steady_s) VALUES (?, ?, ?)"
        return [(sql, (event_id, stem, self._database.clock.now_s()))]

    def recover(self) -> None:
        """Announce the clips that a crash cut short."""
        for event_id, stem, steady_s in self._interrupted:
            files = ClipFiles(self._folder, stem)
            with self._tolerating_disk():
                salvage(files.clip)
                self._announce(event_id, files, None, recovered=True, age_s=self._database.clock.now_s() - steady_s)
        self.retention.enforce()

    def begin(self, event_id: str, first_seen_s: float, snapshot: Snapshot) -> None:
        files = ClipFiles(self._folder, self._stems.pop(event_id))
        self._event_id, self._files, self._first_seen_s, self._snapshot = event_id, files, first_seen_s, snapshot
        self._failed = False
        self.retention.enforce()  # also waits for the claim to be written
        with self._tolerating_disk():
            self._folder.mkdir(0o700, exist_ok=True)
            write_durably(files.snapshot, snapshot.jpeg())

    def write(self, packet: Packet) -> None:
        if not self._failed:
            with self._tolerating_disk():
                self._writer = self._writer or ClipWriter(self._files.clip, packet, self._snapshot.turns)
                self._writer.write(packet)

    def finish(self, snapshot: Snapshot) -> None:
        writer, self._writer = self._writer, None
        if writer and not self._failed:
            with self._tolerating_disk():
                writer.finish()
        cut_short = self._failed
        if writer and cut_short:
            writer.abandon()
            with self._tolerating_disk():
                salvage(self._files.clip)
        if snapshot is not self._snapshot:
            with self._tolerating_disk():
                write_durably(self._files.snapshot, snapshot.jpeg())
        if not self._failed:
            self.problem = None
        pre_roll_s = round(max(0.0, self._first_seen_s - writer.start_s), 3) if writer else None
        self._announce(self._event_id, self._files, pre_roll_s, recovered=cut_short)
        self.retention.enforce()

    def _announce(
        self, event_id: str, files: ClipFiles, pre_roll_s: float | None, *, recovered: bool, age_s: float = 0.0
    ) -> None:
        duration_s = playable_s(files.clip)
        snapshot = files.snapshot if os.access(files.snapshot, os.R_OK) else None
        closing = (
            "UPDATE recordings SET open = 0, bytes = ?, clip = ?, snapshot = ?, duration_s = ?, pre_roll_s = ? "
            "WHERE event_id = ?",
            (
                files.size(),
                duration_s and files.clip.name,
                snapshot and snapshot.name,
                duration_s,
                pre_roll_s,
                event_id,
            ),
        )
        if duration_s is None:
            self._database.write(closing)
            return
        announce = partial(
            self._journal.announce,
            Clip,
            event_id,
            closing,
            age_s=max(0.0, age_s - duration_s),
            path=str(files.clip),
            snapshot=snapshot and str(snapshot),
            duration_s=round(duration_s, 3),
            pre_roll_s=pre_roll_s,
            recovered=recovered,
        )
        if self._refinements is None:
            announce()
        else:
            self._refinements.add(Job(event_id, files, duration_s, pre_roll_s), announce)

    @contextmanager
    def _tolerating_disk(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            if not (self.problem or self._database.problem):
                log.warning("%s cannot be written (%s); alerts go on; check the disk", self._folder, cause(error))
            self.problem = f"clips cannot be written ({cause(error)})"
            self._failed = True
