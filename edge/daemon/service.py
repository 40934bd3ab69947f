"""Joins the daemon's pieces, and runs the frame loop until it is stopped or its recording ends."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

import msgspec

from edge.clips.archive import Archive
from edge.clips.recorder import Recorder
from edge.daemon import status, systemd
from edge.daemon.camera import CameraKeeper
from edge.daemon.controls import Controls
from edge.daemon.folder import claimed
from edge.daemon.live import LiveView
from edge.daemon.spells import Spells
from edge.daemon.watcher import Watcher
from edge.errors import Failure
from edge.messages import Message
from edge.mqtt.broker import Broker
from edge.mqtt.home_assistant import Discovery
from edge.mqtt.link import Link
from edge.mqtt.state import StateTopics
from edge.refiner.supervisor import Refiner
from edge.settings import Settings
from edge.sources.main_stream import MainStream
from edge.sources.source import Source
from edge.store.database import Database
from edge.store.journal import Journal
from edge.store.outbox import Outbox
from edge.store.refinements import RefineQueue

log = logging.getLogger(__name__)

TICK_S = 1.0


class Daemon:
    """Other threads may use `controls`, `live`, `history`, `link` (None without a broker), `status` and `stop`."""

    def __init__(self, settings: Settings, source: Source, on_message: Callable[[Message], None]) -> None:
        """`on_message` gets every message once it is stored, on the database's thread."""
        broker = Broker(settings.mqtt) if settings.mqtt.url else None
        self.stopped = False
        self.controls = Controls(settings)
        self.live = LiveView()
        self._folder = settings.state_folder
        with ExitStack() as cleanup:
            cleanup.enter_context(claimed(self._folder))
            self._database = cleanup.enter_context(closing(Database(self._folder)))
            self._cleanup = cleanup.pop_all()
        self.history = self._database.history
        self._outbox = Outbox(self._database, settings.mqtt.outbox_mb * 1e6)
        self._journal = Journal(self._database, self._outbox if broker else None, settings.camera.name, on_message)
        self._refinements = RefineQueue(self._journal)
        self._archive = Archive(self._journal, self._refinements, settings.storage, refine=settings.refine.enabled)
        self._refiner = Refiner(self._refinements, lambda: self.controls.settings) if settings.refine.enabled else None
        self._recorder = Recorder(self._archive, settings.clips)
        self.link = Link(broker, self._outbox, settings.mqtt, settings.camera.name) if broker else None
        self._spells = Spells(self._journal, self._recorder if settings.clips.enabled else None, self.link)
        self._watcher = Watcher(settings, self._spells, self.live)
        self._camera = CameraKeeper(source, self._journal, settings.camera.frozen_s, self._journal.close_interrupted())
        self._main_stream: MainStream | None = None
        self._meter = status.Meter()
        self._dropped = 0
        if self.link:
            self._wire_topics(self.link)

    def stop(self) -> None:
        """Safe in a signal handler."""
        self.stopped = True

    def run(self) -> None:
        """Call once. However it ends, the open event and clip are finished and the broker gets what it will take."""
        settings = self.controls.settings
        with self._cleanup as cleanup:
            if link := self.link:
                link.start(wait=not self._camera.source.live)
                cleanup.callback(lambda: link.close(hurry=self.stopped))
            cleanup.callback(self._database.flush)
            if refiner := self._refiner:
                refiner.thread.start()
                cleanup.callback(refiner.close)
                cleanup.callback(refiner.drain, lambda: self.stopped)
            self._recorder.thread.start()
            cleanup.callback(self._recorder.close)
            if settings.camera.record_source and settings.clips.enabled:
                self._main_stream = MainStream(settings.camera, self._recorder.add_main)
                cleanup.callback(self._main_stream.close)
            systemd.notify("READY=1")
            cleanup.callback(systemd.notify, "STOPPING=1")
            try:
                self._watch()
            except BaseException:
                self.stop()  # so that nothing lingers over its backlog
                raise

    def status(self) -> status.Status:
        settings, watcher, link = self._watcher.settings, self._watcher, self.link
        parts = (self._camera, self._main_stream, link, self._database, self._archive, self._refiner)
        crossings = self._spells.crossings
        return status.Status(
            camera=settings.camera.name,
            camera_state=self._camera.state,
            problems=[problem for part in parts if part and (problem := part.problem)],
            armed=settings.camera.armed,
            motion=watcher.motion,
            tampered=watcher.tampered,
            zones=watcher.occupancy,
            lines={line.name: {"left": 0, "right": 0} | crossings.get(line.name, {}) for line in settings.lines},
            size=watcher.size,
            fps=self._meter.fps,
            frames=watcher.frames,
            dropped_frames=self._camera.source.dropped,
            cpu_percent=self._meter.cpu_percent,
            memory_mb=status.memory_mb(),
            temperature_c=status.temperature_c(),
            disk_free_mb=status.disk_free_mb(self._folder),
            broker="none" if link is None else "connected" if link.connected else "disconnected",
            outbox=len(self._outbox),
            shed_messages=self._outbox.shed,
            refine_queue=len(self._refinements),
            uptime_s=round(time.monotonic() - self._meter.started_s),
        )

    def _wire_topics(self, link: Link) -> None:
        topics, watcher, shown = StateTopics(link, self.controls.change), self._watcher, None

        def show() -> None:
            nonlocal shown
            topics.show(watcher.settings, watcher.motion, watcher.occupancy)
            news = (watcher.settings, watcher.motion, watcher.tampered, self._spells.crossings, self._camera.state)
            if news != shown:
                shown = news
                link.refresh_status()

        discovery = Discovery(link, self.controls.settings)
        self.controls.listeners.append(discovery.show_settings)
        link.status = lambda: msgspec.json.encode(self.status())
        watcher.on_change = self._camera.on_change = show
        show()

    def _watch(self) -> None:
        watcher, controls, source = self._watcher, self.controls, self._camera.source
        record = self._recorder.add_analysed if controls.settings.clips.enabled else None
        tick_due_s = 0.0
        with closing(self._camera.frames(record, watcher.restart)) as frames:
            try:
                for frame in frames:
                    if self.stopped:
                        break
                    if (settings := controls.settings) is not watcher.settings:
                        if settings.camera.armed and not watcher.settings.camera.armed:
                            self._recorder.forget()  # nothing seen while disarmed belongs in a clip
                        watcher.configure(settings)
                    if frame is not None:
                        self._journal.composer.from_file = self._recorder.lossless = not source.live
                        watcher.analyse(frame)
                    if (now_s := time.monotonic()) >= tick_due_s:
                        tick_due_s = now_s + TICK_S
                        self._tick()
            finally:
                watcher.finish()

    def _tick(self) -> None:
        """Runs in the frame loop, so that the watchdog is fed only while that turns."""
        for part in (self._database, self._recorder, self.link, self._main_stream, self._refiner):
            if part and not part.thread.is_alive():
                raise Failure(f"the {part.thread.name} thread failed; please report the error above")
        systemd.notify("WATCHDOG=1")
        self._meter.update(self._watcher.frames)
        if (dropped := self._camera.source.dropped) > self._dropped:
            log.warning("%d frames dropped so far, as the device is overloaded; lower the frame rate or size", dropped)
            self._dropped = dropped
